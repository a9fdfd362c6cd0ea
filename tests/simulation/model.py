"""The invariants of docs/internals/protocol.md, checked after every write. It uses nothing of the library: it reads the
store as that page describes it."""

import json
from decimal import Decimal
from hashlib import sha256

from deltasync.model.result import Result
from tests.simulation.stored import BILLED, DELETED, PREFIX, Stored, require, unit_of


class Model:
    def __init__(self, objects, world, tally):
        self._stored = Stored(objects)
        self._world = world
        self._tally = tally
        self.head = {"cursor": 0, "epoch": 1}
        self.runs, self.requests = {}, {}  # by run id: its item, and what it was asked
        self.lives = [{}]  # at each cursor, the live rows by id
        self._published = set()
        self._forgotten_ms = {}
        self._keys = set()
        self._lists = {}  # that receipts share, by name
        self._before = {}  # the versions before the last commit

    def receipt(self, run_id):
        run = self.runs[run_id]
        if "receipt" not in run:
            return None
        lists = self._lists[run["lists"]] if "lists" in run else {}
        return Result.model_validate(json.loads(run["receipt"]) | lists).to_json()

    def versions(self):
        units = {}
        for row in self.lives[-1].values():
            units.setdefault(unit_of(row), set()).add((row["sectionPath"], row["text"]))
        return units

    def on_put(self, key, data):
        require(key.endswith(sha256(data).hexdigest()), 5, f"{key} is not named by its hash")

    def on_delete(self, keys):
        needed = self._published | self._state_refs()
        for ref in (key.removeprefix(PREFIX) for key in keys):
            require(ref not in needed, 5, f"{ref} was deleted while the log or the state needs it")
            require(
                "receipt" in self.runs.get(ref.split("/")[1], ["receipt"]),
                6,
                f"{ref} of a live run was deleted",
            )
        self._tally["collected"] += len(keys)

    def on_transaction(self, actor, changes):
        was, closed, record = self.head, None, None
        for key, (before, after) in changes.items():
            if key == "head":
                require(after, 2, "the head was deleted")
                self.head = after
            elif key.startswith("commit#"):
                require(before is None and after, 1, f"{key} was rewritten")
                record = after
            elif key.startswith("lists#"):
                self._lists[key.removeprefix("lists#")] = json.loads(after["page"])
            elif key.startswith("run#"):
                require(
                    after and (not before or "receipt" not in before),
                    6,
                    f"{key} changed after its receipt",
                )
                self.runs[after["run_id"]] = after
                self.requests.setdefault(after["run_id"], actor.request)
                closed = after["run_id"] if "receipt" in after else None
        self._check_lease(was, closed)
        self._check_commit_point(was, closed, record)
        if closed:
            self._check_run(closed, self._read_commit(record) if record else [])

    def _check_lease(self, was, closed):
        holder, before = self.head.get("holder"), was.get("holder")
        stolen = self.head["epoch"] - was["epoch"]
        require(
            stolen == 0 or (stolen == 1 and before and closed == before),
            2,
            "the epoch moved without a theft",
        )
        require(before in (None, holder, closed), 2, f"{before} lost the lease without a receipt")
        require(
            not holder or "receipt" not in self.runs[holder],
            6,
            f"{holder} holds the lease after its receipt",
        )
        self._tally["theft"] += stolen

    def _check_commit_point(self, was, closed, record):
        moved = self.head["cursor"] - was["cursor"]
        require(
            moved == bool(record) and (not record or record["cursor"] == self.head["cursor"]),
            1,
            "a cursor gap",
        )
        if record or self.head.get("state") != was.get("state"):
            require(
                closed and closed == was.get("holder"), 1, f"{closed} committed without the lease"
            )
            run = self.runs[closed]
            require(run["epoch"] == was["epoch"], 1, f"{closed} committed in another epoch")
            require(
                run.get("base_state") == was.get("state"),
                1,
                f"{closed} committed over another state",
            )
            self._state_refs()
        if closed:
            committed = self.receipt(closed)["outcome"] == "committed"
            require(committed == bool(record), 6, f"the receipt of {closed} is not what happened")

    def _read_commit(self, record):
        manifest, live = self._stored.json(record["manifest"]), dict(self.lives[-1])
        rows = self._stored.rows(manifest)
        self._published |= {
            record["manifest"],
            *(ref for ref, _ in manifest["parts"]),
            *self._table(manifest["live"])[0],
        }
        require(
            len({row["chunkId"] for row in rows}) == len(rows) == record["rows"],
            8,
            "an id is doubled",
        )
        for row in rows:
            spelled = "\0".join(row[name] for name in ("sourceUrl", "sectionPath", "contentHash"))
            require(
                row["chunkId"] == sha256(spelled.encode()).hexdigest(),
                8,
                "an id is not the hash of its parts",
            )
            if row["event"] in DELETED:
                require(live.pop(row["chunkId"], None), 8, "a chunk left that was not there")
            else:
                require(
                    live.setdefault(row["chunkId"], row) is row, 8, "a chunk was delivered again"
                )
        self._before = self.versions()
        self.lives.append(live)
        return rows

    def _check_run(self, run_id, rows):
        request, result = self.requests[run_id], self.receipt(run_id)
        self._tally[result["outcome"]] += 1
        done = result["outcome"] in ("committed", "unchanged")
        if request.idempotency_key and result["outcome"] not in ("busy", "failed"):
            require(
                request.idempotency_key not in self._keys, 6, "one idempotency key gave two runs"
            )
            self._keys.add(request.idempotency_key)
        require(not (rows and request.dry_run), 3, "a dry run committed")
        if request.op == "forget":
            self._check_forget(run_id, rows, done and not result["held"])
        elif not request.dry_run and (
            done or (result["outcome"] == "failed" and result["failures"])
        ):
            self._check_forgotten(request, rows)
            if done:
                self._check_content(run_id, rows, result)
                self._check_limits(request, rows, result)

    def _check_forgotten(self, request, rows):
        """A sync sets its sources up again, even if they fail. The replay of an older request does not."""
        for name in (source.label for source in request.sources):
            if (
                request.as_of
                and self._forgotten_ms.get(name, 0) > request.as_of.timestamp() * 1000 + 1
            ):
                require(
                    all(row["source"] != name for row in rows), 6, f"a replay brought {name} back"
                )
            else:
                self._forgotten_ms.pop(name, None)

    def _check_forget(self, run_id, rows, applied):
        request = self.requests[run_id]
        names = [source.label for source in request.sources]
        require(
            all(row["event"] == "REMOVED" and row["source"] in names for row in rows),
            7,
            "forget took too much",
        )
        for name in names if applied else ():
            require(
                not set(self._world.units(name)) & set(self.versions()),
                8,
                f"{name} was not forgotten",
            )
            self._forgotten_ms[name] = (
                request.as_of.timestamp() * 1000
                if request.as_of
                else self.runs[run_id]["accepted_ms"]
            )

    def _check_content(self, run_id, rows, result):
        """Each page and record is as it was, or as this run saw it. A run with no trouble leaves nothing as it was."""
        request, now, touched = self.requests[run_id], self.versions(), set(map(unit_of, rows))
        troubled = {entry["source"] for entry in result["failures"] + result["held"]}
        grouped = (
            {"page", "site"}
            if any(hold["reason"] == "budget" for hold in result["held"])
            else set()
        )
        for name in (source.label for source in request.sources):
            for unit in self._world.units(name):
                version, shown = frozenset(now.get(unit, ())), self._shown(run_id, unit)
                require(
                    unit not in touched or version in shown,
                    7,
                    f"{unit} became what {run_id} never saw",
                )
                settled = name not in troubled | grouped and (
                    not request.only or unit in request.only
                )
                require(
                    not settled or version in shown,
                    3,
                    f"{run_id} reported no trouble, and left {unit} stale",
                )
                touched.discard(unit)
        require(not touched, 7, f"{run_id} changed a source that it was not asked for")

    def _check_limits(self, request, rows, result):
        cost = request.base_cost_usd + request.cost_per_chunk_usd * sum(
            row["event"] in BILLED for row in rows
        )
        require(Decimal(result["costUsd"]) == cost <= request.max_cost_usd, 9, f"a run cost {cost}")
        if request.force or not rows:
            return
        now, moved = self.versions(), {unit_of(row) for row in rows if row["event"] == "SUPERSEDED"}
        for name in ("site", "data"):
            had = [unit for unit in self._world.units(name) if unit in self._before]
            gone = sum(unit not in now and unit not in moved for unit in had)
            require(
                gone < request.guards.min_removals or gone <= len(had) / 4,
                7,
                f"{name} lost {gone} unforced",
            )

    def _shown(self, run_id, unit):
        resumed = self.requests[run_id].resume
        return self._world.shown[run_id][unit] | (self._shown(resumed, unit) if resumed else set())

    def _state_refs(self):
        """Reads the whole state, so it also fails if any of it is missing."""
        if not (ref := self.head.get("state")):
            return set()
        refs = {ref}
        for name, segments in self._stored.json(ref).items():
            blocks, entries = self._table(segments)
            refs |= blocks
            for source in entries.values() if name == "sources" else ():
                refs = refs.union(
                    *(self._table(table)[0] for table in source.get("tables", {}).values())
                )
        return refs

    def _table(self, segments):
        refs, entries = set(), {}
        for segment in segments:
            blocks = (
                [ref for _, ref in self._stored.json(segment["ref"])]
                if segment["blocks"] > 1
                else [segment["ref"]]
            )
            refs |= {segment["ref"], *blocks}
            for ref in blocks:
                entries.update(self._stored.json(ref))
        return refs, entries
