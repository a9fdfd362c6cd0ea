"""The managed policies allow what the commands do, and a writer cannot write."""

import pytest

from deltasync.cli.main import main
from tests.support.aws import client

READER, WRITER, OPERATOR = (
    ["ReaderPolicy", "WriterPolicy", "OperatorPolicy"][:count] for count in (1, 2, 3)
)


@pytest.fixture
def refused(stack):
    """Runs a command, and gives the actions in it that these policies do not allow."""

    def call(policies, *words):
        stack.wire.calls.clear()
        assert main([*words, "--stack", stack.name]) in (0, 3)
        return stack.refused_to(policies)

    return call


def test_each_command_needs_no_more_than_its_policy(
    stack, site, urls, tmp_path, refused, monkeypatch
):
    monkeypatch.setattr("deltasync.clock.Clock.backoff_s", lambda *_, **__: 0)
    client("scheduler").create_schedule_group(Name=stack.outputs["ScheduleGroupName"])
    (file := tmp_path / "sources.txt").write_text("\n".join([*urls, site.put("/down", status=503)]))
    given = ("-f", str(file), "--max-cost-usd", "1")
    assert refused(WRITER, "sync", *given) == set()
    for _ in range(2):
        assert refused(OPERATOR, "schedule", "add", "docs", "--every", "1h", *given) == set()
    for words in ("changes", "snapshot", "health", "status", "runs", "dlq list", "schedule list"):
        assert refused(READER, *words.split()) == set()
    for words in ("dlq replay --max-cost-usd 1", "dlq drop --all", "schedule remove docs", "gc"):
        assert refused(OPERATOR, *words.split()) == set()
    assert refused(READER, "forget", urls[0]) == {"lambda:InvokeFunction"}
    assert refused(WRITER, "gc") == {"s3:DeleteObject"}
