"""Announcements, and webhooks."""

import base64
import json

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from deltasync.clock import timestamp
from deltasync.ops.dead_letters.manage import find
from tests.support.aws import client
from tests.support.aws_events import message, pump
from tests.support.aws_stack import deployed
from tests.support.aws_wire import error, reply

OLD, NEW, OTHER = (f"whsec_{base64.b64encode(bytes([n]) * 32).decode()}" for n in range(3))
DETAIL = {
    "stack": "sentinel",
    "stream": "news",
    "cursor": 7,
    "manifestId": "ab",
    "committedAt": timestamp(0),
}
ANNOUNCED = {"source": "deltasync", "detail-type": "Commit", "detail": DETAIL}


def changes(stack):
    """Every item, as the table's stream gives it when it is inserted."""
    items = client("dynamodb").scan(TableName=stack.outputs["TableName"])["Items"]
    return [
        {
            "eventName": "INSERT",
            "dynamodb": {"Keys": item, "NewImage": item, "SequenceNumber": item["_sk"]["S"]},
        }
        for item in items
    ]


def announced(stack):
    calls = (call for call in stack.requests() if call.operation == "PutEvents")
    return [[json.loads(entry["Detail"]) for entry in call.json["Entries"]] for call in calls]


def test_a_commit_is_announced_and_nothing_else_is(stack, urls):
    result = stack.sync(urls)
    stack.sync(urls)
    assert stack.invoke("Outbox", {"Records": changes(stack)}) == {"batchItemFailures": []}
    ((detail,),) = announced(stack)
    shared = ("stream", "cursor", "manifestId", "runId", "epoch", "counts")
    assert [detail[name] for name in shared] == [result[name] for name in shared]
    (pattern,) = stack.template.properties("OutboxSource")["FilterCriteria"]["Filters"]
    assert json.loads(pattern["Pattern"])["dynamodb"]["Keys"] == {
        "_sk": {"S": [{"prefix": "commit#"}]}
    }


def test_refused_entries_are_sent_again_and_a_fault_names_the_record_to_go_on_from(stack, urls):
    stack.sync(urls)
    (change,) = (
        c["dynamodb"]
        for c in changes(stack)
        if c["dynamodb"]["SequenceNumber"].startswith("commit#")
    )
    copies = (
        change | {"SequenceNumber": f"{n}", "NewImage": change["NewImage"] | {"cursor": {"N": n}}}
        for n in range(25)
    )
    fates = [{"EventId": "e"}] * 9
    fates.insert(3, {"ErrorCode": "InternalFailure"})
    stack.wire.before("PutEvents", reply(200, {"FailedEntryCount": 1, "Entries": fates}))
    stack.wire.before(
        "PutEvents",
        error("AccessDeniedException"),
        when=lambda call: len(call.json["Entries"]) == 10,
    )
    answer = stack.invoke(
        "Outbox", {"Records": [{"eventName": "INSERT", "dynamodb": copy} for copy in copies]}
    )
    assert answer == {"batchItemFailures": [{"itemIdentifier": "10"}]}
    assert [detail["cursor"] for detail in announced(stack)[1]] == [3]


def test_a_batch_that_lambda_gave_up_on_is_announced_from_the_log(stack, urls):
    stack.sync(urls[:1])
    stack.clock.skipped_s += 3600
    stack.sync(urls), stack.sync(urls, stream="news")
    batch = {
        f"approximateArrivalOf{end}Record": timestamp(stack.clock.now_ms())
        for end in ("First", "Last")
    }
    assert stack.invoke("Replay", {"Records": [message({"DDBStreamBatchInfo": batch})]}) == {
        "batchItemFailures": []
    }
    assert [(detail["stream"], detail["cursor"]) for detail in announced(stack)[0]] == [
        ("default", 2),
        ("news", 1),
    ]


@pytest.fixture
def hook(site, monkeypatch):
    """A stack whose webhook first redirects, then fails, then works. Gives the stack and what was posted."""
    posts, statuses = [], [307, 500, 204]

    def receive(got):
        posts.append((got.rfile.read(int(got.headers["Content-Length"])), dict(got.headers)))
        return statuses.pop(0), {"Location": "/hook"}, b""

    monkeypatch.setattr(
        "tests.support.site._Handler.do_POST", lambda self: self.do_GET(), raising=False
    )
    site.pages["/hook"] = receive
    with deployed({"WebhookUrl": site.url("/hook")}) as stack:
        client("sqs").create_queue(QueueName="Webhooks")
        yield stack, posts


def test_a_webhook_is_signed_with_each_key_and_retried_under_one_id(hook):
    stack, posts = hook
    client("secretsmanager").create_secret(
        Name="deltasync-webhook/sentinel", SecretString=f"{OLD} {NEW}\n"
    )
    answers = [
        stack.invoke("Webhook", {"Records": [message(ANNOUNCED, receives)]})
        for receives in (1, 13, 14)
    ]
    assert [len(answer["batchItemFailures"]) for answer in answers] == [1, 1, 0]
    waits = [call.json["Entries"][0] for call in stack.requests() if call.service == "sqs"]
    assert [wait["VisibilityTimeout"] for wait in waits] == [30, 4 * 3600]
    assert len({headers["webhook-id"] for _, headers in posts}) == 1
    assert [Webhook(key).verify(*posts[-1])["data"] for key in (OLD, NEW)] == [DETAIL] * 2
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER).verify(*posts[-1])


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "not base64!"])
def test_nothing_is_posted_without_a_sound_secret(hook, secret):
    stack, posts = hook
    if secret:
        client("ssm").put_parameter(
            Name="/deltasync-webhook/sentinel", Value=secret, Type="SecureString"
        )
    assert (
        len(stack.invoke("Webhook", {"Records": [message(ANNOUNCED)]})["batchItemFailures"]),
        posts,
    ) == (1, [])


def test_a_dead_webhook_leaves_one_parked_letter_a_stream(stack):
    lost = [message(ANNOUNCED | {"detail": DETAIL | {"cursor": cursor}}) for cursor in (7, 8)]
    stack.invoke("Replay", {"Records": lost})
    assert pump(stack) == 0
    assert [(one.reason, bool(one.parked)) for one in find(stack.store, ["news"])] == [
        ("webhook_undelivered", True)
    ]
