"""The pins, the demo and the README stay true."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
RUNTIME, GROUPS = PROJECT["project"]["dependencies"], PROJECT["dependency-groups"]
NOT_IN_LAYER = set(PROJECT["tool"]["deltasync"]["not-in-layer"])
DEV, LAYER = "requirements-dev.txt", "layers/core/requirements.txt"


def pins(path, python):
    lines = [
        line
        for line in (ROOT / path).read_text(encoding="utf-8").splitlines()
        if not line.startswith("#")
    ]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", line) for line in lines), (
        "only pins: no host, no path"
    )
    versions = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    applying = [
        pin for pin in map(Requirement, lines) if not pin.marker or pin.marker.evaluate(versions)
    ]
    return {pin.name: next(iter(pin.specifier)).version for pin in applying}


def unmet(lines, pinned):
    wanted = {canonicalize_name(need.name): need.specifier for need in map(Requirement, lines)}
    return {
        name
        for name, versions in wanted.items()
        if name not in pinned or pinned[name] not in versions
    }


@pytest.mark.parametrize("python", ["3.11.0", "3.11.9", "3.12.0", "3.13.0"])
def test_the_pins_agree_with_pyproject(python):
    dev, layer = pins(DEV, python), pins(LAYER, python)
    tools = [line for line in GROUPS["dev"] if isinstance(line, str)]
    assert unmet(RUNTIME + GROUPS["layer"] + tools, dev) == set(), "run `make pins`"
    assert unmet(RUNTIME + GROUPS["layer"], layer) == NOT_IN_LAYER, "run `make pins`"
    assert layer.items() <= dev.items(), "Lambda must run the versions that were tested"


def demo(folder, *words):
    command = [sys.executable, ROOT / "docs/demo.py", *words]
    return subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", check=True
    ).stdout


def test_the_demo_prints_what_the_readme_shows(tmp_path):
    printed = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:8000", demo(tmp_path))
    excerpt = re.search(
        r"```console\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )[1]
    assert [line for line in excerpt.splitlines() if line not in printed] == []


def test_a_second_demo_of_a_url_shows_what_changed_since(tmp_path, site):
    assert "Dust it weekly." in demo(tmp_path, site.put("/p", "<p>Dust it weekly.</p>"))
    assert "[-weekly-]{+daily+}" in demo(tmp_path, site.put("/p", "<p>Dust it daily.</p>"))


def test_the_consumer_in_the_readme_ends_equal_to_the_snapshot(tmp_path, site, monkeypatch):
    from deltasync import Client

    monkeypatch.chdir(tmp_path)
    code = re.search(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )[1]
    with Client(allow_named_hosts=True) as client:
        for text in ("Open.", "Shut."):
            client.sync(site.put("/p", f"<p>{text}</p>"))
        exec(code, names := {})
        assert (names["index"], names["cursor"]) == (
            {row.chunk_id: "Shut." for row in client.snapshot()},
            2,
        )
