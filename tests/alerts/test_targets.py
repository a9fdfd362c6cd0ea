"""Each kind of target. Slack, Teams and e-mail are fake transports under Apprise."""

import base64
import email
import json
import shlex
import sys
from email.policy import default
from pathlib import Path
from unittest.mock import patch

import pytest
import requests
from standardwebhooks import Webhook

from tests.support.command import cli

KEY = f"whsec_{base64.b64encode(bytes(32)).decode()}"
FETCHED = "<!channel> <at>Ann</at> @everyone [pay](x) $(touch owned) `touch owned`"


@pytest.fixture
def commit(watcher):
    watcher.sync_records([{"id": number, "name": FETCHED} for number in range(300)])


@pytest.fixture
def posted():
    """The bodies that Apprise posts. Nothing leaves the process."""
    bodies = []

    def send(_, request, **__):
        bodies.append(json.loads(request.body))
        response = requests.Response()
        response.status_code = 200
        response._content = b"ok"
        return response

    with patch.object(requests.Session, "send", send):
        yield bodies


def python(code):
    return "command:" + shlex.join([sys.executable, "-c", code])


def test_a_webhook_is_signed_only_with_a_key(watcher, commit, monkeypatch):
    digest = watcher.last_digest()
    assert "webhook-signature" not in watcher.requests[0][1] and len(digest["text"]) <= 4000
    monkeypatch.setenv("DELTASYNC_WEBHOOK_SECRET", KEY)
    watcher.last_digest()
    assert Webhook(KEY).verify(*watcher.requests[1]) == digest
    monkeypatch.setenv("DELTASYNC_WEBHOOK_SECRET", "t0ken")
    assert watcher.notify("--after", "0") == []
    assert "DELTASYNC_WEBHOOK_SECRET is missing or malformed" in watcher.done.err


def test_a_webhook_that_hangs_up_or_redirects_has_not_taken_it(watcher, commit):
    for answer, reason in [(None, "not be reached"), ((307, {"Location": "/b"}, b""), "307")]:
        watcher.site.pages["/hook/t0ken"] = lambda _, answer=answer: answer
        watcher.notify("--after", "0")
        assert watcher.done.status == 1 and reason in watcher.done.err


def test_a_webhook_goes_through_the_users_proxy(watcher, commit, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", watcher.site.url(""))
    # A proxy is asked for a whole URL, and not for a path.
    watcher.site.pages[watcher.hook] = watcher.site.pages.pop("/hook/t0ken")
    assert watcher.last_digest()["cursor"] == 1


def test_a_command_gets_json_and_no_shell_runs(commit):
    target = python("import sys; open('got', 'w').write(sys.stdin.read())")
    assert cli("notify", f"{target} > owned", "--after", "0").status == 0
    assert json.loads(Path("got").read_text())["items"][0]["name"] == FETCHED
    assert not Path("owned").exists()


def test_a_command_that_fails_or_hangs_has_not_taken_it(commit, monkeypatch):
    done = cli("notify", python("raise SystemExit(7)"), "--after", "0")
    assert done.status == 1 and "status 7" in done.err
    monkeypatch.setattr("deltasync.alerts.targets.COMMAND_TIMEOUT_S", 0.01)
    done = cli("notify", python("import time; time.sleep(60)"), "--after", "0")
    assert done.status == 1 and "was stopped" in done.err


def slack_text(body):
    assert body["mrkdwn"] is False
    return body["attachments"][0]["text"]


def teams_text(body):
    card = body["attachments"][0]["content"]
    assert "entities" not in card["msteams"]
    return card["body"][-1]["text"]


@pytest.mark.parametrize(
    ("url", "text_of", "max_chars"),
    [
        ("slack://T0000/B0000/t0ken", slack_text, 8000),
        ("workflows://teams.invalid/flow/t0ken", teams_text, 1000),
        (f"discord://{'1' * 18}/t0ken", lambda body: body["content"], 2000),
    ],
    ids=["slack", "teams", "discord"],
)
def test_chat_gets_one_inert_message_of_its_size(commit, posted, url, text_of, max_chars):
    assert cli("notify", url, "--after", "0").status == 0
    (body,) = posted
    text = text_of(body)
    assert max_chars / 2 < len(text) <= max_chars
    assert "more not shown" in text and "everyone" in text
    assert not {"<", "@", "`"} & set(text) and "](" not in text


def test_mail_has_the_text_as_it_is_under_our_own_subject(commit):
    url = "mailto://ann:t0ken@mail.invalid?to=bob@mail.invalid"
    with patch("smtplib.SMTP") as smtp:
        smtp.return_value.sendmail.return_value = {}
        assert cli("notify", url, "--after", "0").status == 0
    message = email.message_from_string(smtp().sendmail.call_args.args[2], policy=default)
    assert message["Subject"] == "300 records changed (stream default, cursor 1)"
    assert message.get_content_type() == "text/plain" and FETCHED in message.get_content()


def test_without_apprise_the_message_says_what_to_install(watcher):
    with patch.dict(sys.modules, {"apprise": None}):
        sys.modules.pop("deltasync.alerts.apprise_target", None)
        done = cli("notify", "slack://T0000/B0000/t0ken")
        assert done.status == 2 and "pip install 'apprise" in done.err
        assert cli("notify", watcher.hook).status == 0
