"""A reader that follows docs/internals/protocol.md, and uses nothing of the library, gets the library's rows."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256
from zlib import crc32

import pytest
import zstandard

from deltasync import Client
from tests.compat.stores import HERE, load, restored
from tests.docs.blocks import read
from tests.support.aws import client

STREAM = "default"


class EmbeddedStore:
    def __init__(self, folder):
        self.folder = folder

    def item(self, key):
        with closing(sqlite3.connect(self.folder / "log.sqlite")) as db:
            query = "SELECT item FROM items WHERE partition = ? AND key = ?"
            item = json.loads(db.execute(query, (STREAM, key)).fetchone()[0])
        checksum = item.pop("#crc")
        assert checksum == crc32(f"{key} {json.dumps(item)}".encode())
        return item

    def object(self, ref):
        return (self.folder / "streams" / STREAM / ref).read_bytes()


class DeployedStore:
    def __init__(self, stack_name):
        (stack,) = client("cloudformation").describe_stacks(StackName=stack_name)["Stacks"]
        self.outputs = {entry["OutputKey"]: entry["OutputValue"] for entry in stack["Outputs"]}

    def item(self, key):
        reply = client("dynamodb").get_item(
            TableName=self.outputs["TableName"],
            Key={"_pk": {"S": STREAM}, "_sk": {"S": key}},
            ConsistentRead=True,
        )
        attributes = reply["Item"].items()
        return {name: int(value["N"]) if "N" in value else value["S"] for name, value in attributes}

    def object(self, ref):
        key = f"streams/{STREAM}/{ref}"
        return client("s3").get_object(Bucket=self.outputs["BucketName"], Key=key)["Body"].read()


def content_of(store, ref):
    data = store.object(ref)
    assert sha256(data).hexdigest() == ref.split("/")[2]
    return zstandard.decompress(data)


def commit_at(store, cursor):
    return store.item(f"commit#{cursor:012d}")


def manifest_at(store, cursor):
    return json.loads(content_of(store, commit_at(store, cursor)["manifest"]))


def rows_of(store, cursor, part_ref, first_seq):
    commit = commit_at(store, cursor)
    for seq, line in enumerate(content_of(store, part_ref).split(b"\n"), first_seq):
        row = {"title": None, "anchor": None, "text": None, "replaces": None, "headings": []}
        row |= json.loads(line)
        row.pop("since", None)
        if "record" in row:
            row["record"] = json.loads(row["record"] or row["text"])
        if "changes" in row:
            row["changes"] = json.loads(row["changes"])
        yield row | {
            "cursor": commit["cursor"],
            "runId": commit["run_id"],
            "manifestId": commit["manifest"].split("/")[2],
            "seq": seq,
            "committed": True,
            "deleted": row["event"] in ("SUPERSEDED", "REMOVED"),
        }


def changes(store):
    for cursor in range(1, store.item("head")["cursor"] + 1):
        first_seq = 0
        for ref, count in manifest_at(store, cursor)["parts"]:
            yield from rows_of(store, cursor, ref, first_seq)
            first_seq += count


def table(store, segments):
    entries = {}
    for segment in segments:
        blocks = [segment["ref"]]
        if segment["blocks"] > 1:
            blocks = [ref for _, ref in json.loads(content_of(store, segment["ref"]))]
        for ref in blocks:
            entries.update(json.loads(content_of(store, ref)))
    return {key: value for key, value in entries.items() if value is not None}


def snapshot(store, at):
    for key, (ref, first_seq, mask) in table(store, manifest_at(store, at)["live"]).items():
        rows = rows_of(store, int(key.split(".")[0]), ref, first_seq)
        yield from (row for line, row in enumerate(rows) if int(mask, 16) >> line & 1)


@pytest.mark.parametrize("back_end", ["embedded", "aws"])
def test_the_page_is_enough_to_read_a_released_store(back_end, tmp_path):
    kept = HERE / "format-1" / back_end
    expected = load(kept / "expected.json")
    with restored(kept, tmp_path / "store") as (_, (_, place)):
        store = EmbeddedStore(place) if back_end == "embedded" else DeployedStore(place)
        assert list(changes(store)) == expected["rows"]
        for at, chunk_ids in enumerate(expected["snapshots"], 1):
            assert sorted(row["chunkId"] for row in snapshot(store, at)) == chunk_ids


def test_the_page_is_enough_to_read_the_files_of_a_commit(site, tmp_path):
    with Client(tmp_path, allow_named_hosts=True) as library:
        library.sync(site.put("/p", "<p>One.</p>"))
        (expected,) = library.provenance()
    store = EmbeddedStore(tmp_path)
    ((ref, count),) = manifest_at(store, 1)["files"]
    stored = json.loads(content_of(store, ref))
    assert (count, stored | {"cursor": 1, "page": None}) == (1, expected.to_json())


def test_the_page_names_every_stored_attribute():
    page = read("docs/internals/protocol.md")
    items = load(HERE / "format-1/aws/items.json")
    names = {name for item in items if item["_pk"]["S"] == STREAM for name in item}
    assert [name for name in names if f"`{name}`" not in page] == []
