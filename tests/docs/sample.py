"""What stands in for example.org, and the files that the docs assume."""

from tests.support.site import page

SOURCE_FILES = ("sources.yaml", "docs.yaml", "prices.yaml")
SDN_PATH = "/api/PublicationPreview/exports/SDN.CSV"


def publish(site):
    site.put("/", page(Kettle="A job queue for small teams."))
    site.put("/guide", page(Guide="For customers only."))
    site.put(
        "/docs/",
        page(
            Docs='Read <a href="install">how to start</a> and <a href="changelog/1">the news</a>.'
        ),
    )
    site.put("/docs/install", page(Install="Unpack the archive to install it."))
    site.put("/docs/changelog/1", page(News="It is out."))
    site.put(SDN_PATH, '41,"PETREL","vessel","SDGT] [SYRIA"' + ",-0- " * 8, kind="text/csv")
    site.put("/studies", {"items": [{"id": 1}], "nextPageToken": "two"})
    site.put("/studies?pageToken=two&pageSize=100", {"items": [{"id": 2}]})
    site.put("/firms", '<ul><li class="firm" data-id="7"><h3><a href="/7">Alder</a></h3></li></ul>')
    site.put("/search", {"hits": [{"id": 1}]})
    site.put("/oauth/token", {"access_token": "sample-token"})
    site.put("/hook", status=204)
    set_price(site, 20)
    set_programs(site, ["SYRIA", "SDGT"])


def set_price(site, dollars):
    content = page(Team=f"Ten queues for ${dollars}. Updated 3 days ago")
    return site.put("/pricing", f'<main>{content}<p class="promo">Buy now.</p></main>')


def set_programs(site, programs):
    vessel = {"imo": "9100001", "name": "Petrel", "programs": programs}
    site.put("/vessels.json", {"data": {"vessels": [vessel]}})
