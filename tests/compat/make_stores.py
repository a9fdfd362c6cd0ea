"""`python -m tests.compat.make_stores` keeps a store of the present format for each back end, once."""

import sys

from deltasync.log.head import FORMAT
from deltasync.ops.collect import collect
from deltasync.ops.schedules.store import Schedule, Schedules
from deltasync.storage.local.store import open_local
from tests.compat.stores import HERE, ORIGIN, contents, engine_on, raw_aws, save
from tests.support.aws import aws_store
from tests.support.records import keyed
from tests.support.site import page

SOURCES = [
    f"{ORIGIN}/pricing",
    f"{ORIGIN}/notes.md",
    {"name": "docs", "url": f"{ORIGIN}/docs/", "discover": "crawl"},
    keyed(f"{ORIGIN}/stock.csv", "stock", status=["state"]),
    keyed(f"{ORIGIN}/depots.xml", "depots"),
]
LINKS = '<a href="install">Install</a> <a href="use">Use</a> <a href="old">Old</a>'
MOVING = "Keep the store on a local disk, and copy the whole folder to back it up."
FIRST = {
    "/pricing": page(Free="One site.", Team="Ten sites for 20 €."),
    "/notes.md": "# Notes\n\nThe first release.\n",
    "/docs/": page(Manual=f"Start with these pages. {LINKS}"),
    "/docs/install": page(Install="Run make.", Backups=MOVING),
    "/docs/use": page(Use="Call it daily."),
    "/docs/old": page(Legacy="This page will go."),
    "/stock.csv": "id,name,state\n1,Tea,in\n2,Café,in\n3,Milk,in\n4,Salt,in\n",
    "/depots.xml": f"<depots>{''.join(f'<depot><id>{n}</id><bay>a</bay></depot>' for n in range(12))}</depots>",
}
EDITS = {
    "/pricing": page(Free="One site.", Team="Ten sites for 25 €."),
    "/docs/install": page(Install="Run make."),
    "/docs/use": page(Use="Call it daily.", Backups=MOVING),
    "/docs/old": 404,
    "/stock.csv": "id,name,state\n1,Green tea,in\n2,Café,out\n4,Salt,in\n5,Rice,in\n",
}
TROUBLE = {
    "/pricing": 503,
    "/notes.md": "# Notes\n\nThe first release.\n\n## Later\n\nThe second.\n",
    "/depots.xml": "<depots><depot><id>0</id><bay>a</bay></depot></depots>",
}


def fill(store, folder):
    web = dict(FIRST)
    engine = engine_on(store, web)
    engine.sync(*SOURCES, idempotencyKey="first")
    for change in (EDITS, TROUBLE):
        web |= change
        last = engine.sync(*SOURCES)
    assert last.holds and engine.letters()
    schedules = Schedules(store)
    request = schedules.keep_request("daily", engine.request(*SOURCES))
    schedules.put(
        Schedule("daily", "default", "rate(1 day)", request, len(SOURCES), store.clock.now_ms())
    )
    collect(store, "default")
    save(folder / "expected.json", contents(store))
    keyed_request = engine.request(*SOURCES, idempotencyKey="first").as_given()
    save(
        folder / "world.json",
        {"madeAtS": int(store.clock.now()), "web": web, "keyedRequest": keyed_request},
    )


def main():
    if (folder := HERE / f"format-{FORMAT}").exists():
        sys.exit(f"{folder} stands for the stores that users have, and is never made again")
    embedded, aws = folder / "embedded", folder / "aws"
    for path in (embedded / "store", aws):
        path.mkdir(parents=True)
    with open_local(embedded / "store") as store:
        fill(store, embedded)
    with aws_store() as store:
        fill(store, aws)
        items, objects = raw_aws()
    save(aws / "items.json", items)
    for key, data in objects.items():
        (aws / "bucket" / key).parent.mkdir(parents=True, exist_ok=True)
        (aws / "bucket" / key).write_bytes(data)


if __name__ == "__main__":
    main()
