"""The kept stores: putting one in place, and what a reader sees in it."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from zlib import crc32

import httpx

from deltasync.log.dead_letters import DeadLetters
from deltasync.log.read.reader import Reader
from deltasync.log.runs import recent_runs
from deltasync.ops.schedules.store import Schedules
from deltasync.storage.local.store import open_local
from tests.support.aws import client
from tests.support.aws_stack import deployed
from tests.support.aws_template import Template
from tests.support.engine import Engine

HERE = Path(__file__).parent
ORIGIN = "https://docs.example.org"


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def save(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def engine_on(store, web, etags=True):
    """`web` maps a path to its text, or to a status."""

    def answer(request):
        body = web.get(request.url.path, 404)
        if isinstance(body, int):
            return httpx.Response(body)
        headers = {"ETag": f'"{crc32(body.encode())}"'} if etags else {}
        if etags and request.headers.get("If-None-Match") == headers["ETag"]:
            return httpx.Response(304, headers=headers)
        kind = "text/markdown" if request.url.path.endswith(".md") else "text/html"
        return httpx.Response(200, headers=headers | {"Content-Type": kind}, content=body.encode())

    engine = Engine(store)
    engine.env = replace(engine.env, transport=httpx.MockTransport(answer))
    return engine


def contents(store):
    reader, schedules = Reader(store, "default"), Schedules(store)
    return {
        "rows": [row.to_json() for row in reader.changes(0)],
        "snapshots": [
            sorted(row.chunk_id for row in reader.snapshot(at))
            for at in range(1, reader.cursor() + 1)
        ],
        "runs": [run.result.to_json() for run in recent_runs(store, "default")],
        "letters": [letter.to_json() for letter in DeadLetters(store, "default").all()],
        "schedules": [
            asdict(one) | {"asks": schedules.request_of(one).as_given()} for one in schedules.all()
        ],
    }


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def raw_aws():
    """The items and the objects, as AWS holds them."""
    table, bucket = Template().name("Table"), Template().name("Bucket")
    keys = [entry["Key"] for entry in client("s3").list_objects_v2(Bucket=bucket)["Contents"]]
    objects = {key: client("s3").get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}
    return client("dynamodb").scan(TableName=table)["Items"], objects


@contextmanager
def restored(kept, scratch):
    """Yields the store, and the flags that take a command to it."""
    if kept.name == "embedded":
        with open_local(shutil.copytree(kept / "store", scratch)) as store:
            yield store, ("--store", scratch)
        return
    with deployed() as stack:
        for item in load(kept / "items.json"):
            client("dynamodb").put_item(TableName=Template().name("Table"), Item=item)
        for key, data in files_in(kept / "bucket").items():
            client("s3").put_object(Bucket=Template().name("Bucket"), Key=key, Body=data)
        yield stack.store, ("--stack", stack.name)
