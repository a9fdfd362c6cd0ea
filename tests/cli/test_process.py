"""What shows only in a process of its own: imports, pipes, encodings and signals."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from deltasync.cli.commands import COMMANDS
from tests.support.site import page

COMMAND = [sys.executable, "-m", "deltasync"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
LIST_MODULES = """
import atexit, sys
loaded = lambda: [name for name, module in sys.modules.items() if module is not None]
atexit.register(lambda: print(*loaded(), file=sys.stderr))
from deltasync.cli.main import run
run()
"""


def loaded_by(*words):
    done = subprocess.run(
        [sys.executable, "-c", LIST_MODULES, *words], text=True, check=True, **PIPES
    )
    return {name.partition(".")[0] for name in done.stderr.split()}


@pytest.mark.parametrize("command", [(), *((name,) for name in COMMANDS)])
def test_help_loads_no_library(command):
    assert not loaded_by(*command, "--help") & {
        "pydantic",
        "httpx",
        "boto3",
        "yaml",
        "tqdm",
        "sqlite3",
    }


@pytest.mark.parametrize("command", ["health", "changes", "snapshot"])
def test_reading_loads_neither_aws_nor_http_and_creates_no_store(command):
    loaded = loaded_by(command)
    assert "pydantic" in loaded and not loaded & {
        "boto3",
        "botocore",
        "httpx",
        "selectolax",
        "yaml",
        "tqdm",
    }
    assert not Path(".deltasync").exists()


def test_an_embedded_sync_does_not_load_aws(site):
    assert not loaded_by("sync", site.put("/p", page(A="One."))) & {
        "boto3",
        "botocore",
        "tqdm",
        "yaml",
    }


def test_output_is_utf8_in_any_locale_and_a_closed_pipe_is_quiet(site):
    url = site.put("/p", page(**{f"S{n}": f"Grüße 語 {n}." for n in range(500)}))
    request = json.dumps({"sources": [url], "maxCostUsd": "1"}).encode()
    subprocess.run([*COMMAND, "invoke", "-"], input=request, check=True, **PIPES)
    env = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    with subprocess.Popen([*COMMAND, "changes"], env=env, **PIPES) as reader:
        assert "Grüße 語 0.".encode() in reader.stdout.readline()
        reader.stdout.close()
        assert (reader.stderr.read(), reader.wait(60)) == (b"", 0)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.parametrize("kind", [(), ("--site",)], ids=["page", "site"])
def test_a_stopped_sync_ends_quietly_and_frees_the_stream(cli, site, stop, status, kind):
    asked, release = threading.Event(), threading.Event()
    site.pages["/slow"] = lambda _: (asked.set(), release.wait(60))[0]

    def as_in_a_terminal():
        signal.signal(
            signal.SIGINT, signal.default_int_handler
        )  # a background job inherits it as ignored

    command = [*COMMAND, "sync", *kind, site.url("/slow")]
    with subprocess.Popen(
        command, start_new_session=True, preexec_fn=as_in_a_terminal, **PIPES
    ) as sync:
        try:
            assert asked.wait(30)
            os.killpg(sync.pid, stop)
            assert sync.communicate(timeout=20) == (b"", b"deltasync: stopped\n")
        finally:
            release.set()
    assert sync.returncode == status
    assert cli("sync", site.put("/p", page(A="One.")), "--json").json["outcome"] == "committed"


def test_closed_standard_streams_are_no_error(site):
    sync = [*COMMAND, "sync", site.put("/p", page(A="One."))]
    assert subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *sync]).returncode == 0


def test_missing_aws_credentials_are_named(site):
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    env |= dict.fromkeys(
        ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), os.devnull
    )
    env |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": site.url(),
    }
    done = subprocess.run([*COMMAND, "health", "--stack", "prod"], env=env, text=True, **PIPES)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "credentials" in done.stderr
