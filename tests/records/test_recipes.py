"""Each source file of docs/recipes, against an imitation of its service."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from tests.support.records import zipped

RECIPES = Path(__file__).parents[2] / "docs" / "recipes"


class Recipe:
    def __init__(self, name, site, engine):
        request = yaml.safe_load((RECIPES / f"{name}.yaml").read_text(encoding="utf-8"))
        engine.request(**request)
        (source,) = request["sources"]
        url = urlsplit(source["url"])
        self.path, self._site, self._engine = url.path, site, engine
        self._source = source | {"url": site.url(f"{url.path}?{url.query}")}

    def publish(self, body, **how):
        self._site.put(self.path, body, **how)
        self.run = self._engine.sync(self._source)
        assert self.run.reasons == []
        return [
            (row.event, row.to_json().get("changes"))
            for row in self.run.rows
            if row.event != "SUPERSEDED"
        ]


@pytest.fixture
def recipe(site, engine):
    return lambda name: Recipe(name, site, engine)


def change(event, path, before, after, **more):
    return [(event, [{"path": path, "before": before, "after": after, **more}])]


def removed(index, item):
    return [{"kind": "removed", "index": index, "before": item, "after": None}]


def test_cisa_kev(recipe):
    def catalogue(version, use, cwes):
        entry = {"cveID": "CVE-2031-0001", "knownRansomwareCampaignUse": use, "cwes": cwes}
        return {"catalogVersion": version, "count": 1, "vulnerabilities": [entry]}

    kev = recipe("cisa-kev")
    assert kev.publish(catalogue("1", "Unknown", ["CWE-1", "CWE-2"])) == [("NEW", None)]
    expected = change("STATUS_CHANGE", "knownRansomwareCampaignUse", "Unknown", "Known")
    assert kev.publish(catalogue("2", "Known", ["CWE-2", "CWE-1"])) == expected


def test_ofac_sdn(recipe):
    def file(programs):
        firm = '36,"GULL; TERN, LTD.",-0- ,"CUBA"' + ",-0- " * 8
        return f'{firm}\r\n41,"PETREL","vessel","{programs}",-0- ,"9XY"{",-0- " * 6}\r\n\x1a'

    sdn = recipe("ofac-sdn")
    sdn.publish(file("SDGT] [SYRIA"))
    assert [(row.record["Program"], row.record["Remarks"]) for row in sdn.run.rows] == [
        (["CUBA"], None),
        (["SDGT", "SYRIA"], None),
    ]
    assert sdn.publish(file("SYRIA] [SDGT")) == []
    assert sdn.publish(file("SDGT")) == change(
        "STATUS_CHANGE", "Program", ["SDGT", "SYRIA"], ["SDGT"], items=removed(1, "SYRIA")
    )


def test_clinical_trials(recipe, site):
    def study(number, status, loaded):
        protocol = {
            "identificationModule": {"nctId": f"NCT0{number}"},
            "statusModule": {"overallStatus": status},
        }
        return {
            "protocolSection": protocol,
            "derivedSection": {"miscInfoModule": {"versionHolder": loaded}},
        }

    def publish(status, loaded):
        query = "query.cond=glioblastoma&pageToken=a%2Bb&pageSize=200&countTotal=true"
        site.put(f"{trials.path}?{query}", {"studies": [study(2, status, loaded)]})
        return trials.publish(
            {"totalCount": 2, "studies": [study(1, "COMPLETED", loaded)], "nextPageToken": "a+b"}
        )

    trials = recipe("clinical-trials")
    assert (len(publish("RECRUITING", 1)), publish("RECRUITING", 2)) == (2, [])
    path = "protocolSection.statusModule.overallStatus"
    assert publish("TERMINATED", 3) == change("STATUS_CHANGE", path, "RECRUITING", "TERMINATED")


def test_orange_book(recipe):
    def archive(*patents):
        key = "Appl_Type~Appl_No~Product_No"
        products = f"Ingredient~{key}~Type\nOAK; ELM~N~020001~001~RX\nASH~A~020001~001~OTC\n"
        patent = f"{key}~Patent_No\n" + "".join(f"N~020001~001~{number}\n" for number in patents)
        exclusivity = f"{key.upper()}~Code\nA~020001~001~NCE\n"
        return zipped(
            {"Products.txt": products, "patent.txt": patent, "exclusivity.txt": exclusivity}
        )

    book = recipe("orange-book")
    book.publish(archive("7", "8"))
    assert [row.record["exclusivities"] for row in book.run.rows] == [[], [{"Code": "NCE"}]]
    assert book.publish(archive("8", "7")) == []
    both = [{"Patent_No": "7"}, {"Patent_No": "8"}]
    assert book.publish(archive("8")) == change(
        "UPDATED", "patents", both, both[1:], items=removed(0, both[0])
    )


def test_openfda(recipe, site):
    def page(number):
        return {
            "meta": {"results": {"total": 2}},
            "results": [{"event_id": "7", "recall_number": f"D-{number}", "status": "Ongoing"}],
        }

    recalls, no_matches = recipe("openfda"), {"error": {"code": "NOT_FOUND"}}
    assert recalls.publish(no_matches, status=404) == []
    link = {
        "Link": f'<{site.put(f"{recalls.path}?limit=1000&search_after=1", page(2))}>; rel="next"'
    }
    assert recalls.publish(page(1), headers=link) == [("NEW", None)] * 2
    assert (recalls.publish(no_matches, status=404), recalls.run.holds) == ([], ["empty"])


def test_openfda_with_repeated_and_blank_numbers(recipe):
    def page(status):
        recalls = [("7", "D-1", "Vial"), ("7", "D-1", "Bag"), ("8", "", "Gel"), ("9", "", "Cream")]
        results = [
            {
                "event_id": event,
                "recall_number": number,
                "product_description": product,
                "recalling_firm": f"Firm {event}",
                "status": status if product == "Vial" else "Ongoing",
            }
            for event, number, product in recalls
        ]
        return {"meta": {"results": {"total": 4}}, "results": results}

    recalls = recipe("openfda")
    assert recalls.publish(page("Ongoing")) == [("NEW", None)] * 3
    ((event, (group,)),) = recalls.publish(page("Terminated"))
    (item,) = group["items"]
    assert (event, recalls.run.rows[0].label) == ("STATUS_CHANGE", "Firm 7")
    assert item["changes"] == [{"path": "status", "before": "Ongoing", "after": "Terminated"}]
