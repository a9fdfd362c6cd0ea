"""Alerts from a stack: by `notify --stack`, and by the stack's own webhook."""

import base64
import json

import pytest
from standardwebhooks import Webhook

from tests.support.aws import client
from tests.support.aws_events import message
from tests.support.aws_stack import deployed
from tests.support.command import cli

KEY = f"whsec_{base64.b64encode(bytes(32)).decode()}"


@pytest.fixture
def posts(site):
    received = []

    def receive(request):
        received.append((request.body, dict(request.headers)))
        return 204, {}, b""

    site.pages["/hook"] = receive
    return received


def test_notify_keeps_its_cursor_in_the_stack_and_writes_nothing_else(stack, site, urls, posts):
    def notify():
        stack.wire.calls.clear()
        assert cli("notify", site.url("/hook"), "--stack", stack.name).status == 0
        assert stack.refused_to(["ReaderPolicy", "NotifierPolicy"]) == set()
        return json.dumps([call.json for call in stack.wire.calls if is_write(call)])

    def is_write(call):
        return call.operation in ("UpdateItem", "DeleteItem", "TransactWriteItems")

    notify()
    stack.sync([*urls, site.put("/shut", status=403)])
    writes = notify()
    assert writes.count('"_pk": {"S": "#alerts"}') == writes.count('"_pk": {') > 0
    assert notify() == "[]"
    assert [json.loads(body)["title"] for body, _ in posts] == [
        "2 pages changed (stream default, cursor 1)",
        "1 source failing (stream default)",
    ]


def test_the_stacks_webhook_can_carry_the_same_digest(site, posts):
    with deployed({"WebhookUrl": site.url("/hook"), "WebhookDigest": "true"}) as stack:
        client("ssm").put_parameter(
            Name="/deltasync-webhook/sentinel", Value=KEY, Type="SecureString"
        )
        for price, path in [(5, "/a.json"), (6, "/a.json"), (6, "/moved.json")]:
            url = site.put(path, [{"id": 1, "price": price}])
            stack.sync([{"name": "prices", "url": url, "records": {"key": ["id"]}}])
        detail = {"stack": "sentinel", "stream": "default", "manifestId": "ab", "committedAt": "t"}
        records = [message({"detail": detail | {"cursor": cursor}}) for cursor in (2, 3)]
        assert stack.invoke("Webhook", {"Records": records}) == {"batchItemFailures": []}
        cli("notify", site.url("/hook"), "--stack", stack.name, "--after", "1")
        assert stack.denied() == set()

    from_stack, from_command = posts
    announced = Webhook(KEY).verify(*from_stack)
    assert (announced["type"], announced["data"]) == ("deltasync.commit", detail | {"cursor": 2})
    assert announced["text"] == json.loads(from_command[0])["text"]
    assert "price: 5 → 6" in announced["text"]
