"""Local files and folders as sources."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from deltasync.discover.folder import list_folder
from deltasync.errors import InvalidRequest, SourceError
from deltasync.fetch import local
from deltasync.fetch.local import FileFetcher
from deltasync.fetch.port import FetchRequest
from deltasync.model.source import Source

BASE = "https://docs.example.org/"


@pytest.fixture(autouse=True)
def _reads_files(engine):
    engine.env = replace(engine.env, reads_files=True)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


@pytest.fixture
def source(folder):
    return {"url": folder.as_uri(), "baseUrl": BASE}


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that have been read."""
    names = []
    real_open = local._open_without_waiting

    def recording(path, flags):
        names.append(Path(path).name)
        return real_open(path, flags)

    monkeypatch.setattr(local, "_open_without_waiting", recording)
    return names


def write(folder, *names, text=None):
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"All about {name!a}.\n" if text is None else text, newline="")


def names(engine):
    return {url.removeprefix(BASE) for url in engine.urls()}


def notices(synced):
    return {notice.kind: notice.message for notice in synced.result.notices}


def test_files_come_change_move_and_go(engine, folder, source):
    write(folder, "a.md", "guide/b.md", "c.txt", "d.md")
    assert engine.sync(source).events == {"NEW": 4}
    write(folder, "a.md", text="Something else.")
    (folder / "guide").rename(folder / "manual")
    (folder / "c.txt").unlink()
    assert engine.sync(source).events == {"UPDATED": 1, "MOVED": 1, "REMOVED": 1}
    assert names(engine) == {"a.md", "manual/b.md", "d.md"}


def test_rows_have_file_urls_without_a_base_url(engine, folder):
    write(folder, "a b.md")
    engine.sync(folder.as_uri() + "/")
    assert engine.urls() == {(folder / "a b.md").as_uri()}
    assert engine.sync(folder).rows == []


def test_a_base_url_keeps_ids_when_the_folder_moves(engine, folder, source):
    write(folder, "a.md")
    engine.sync(source | {"name": "docs"})
    moved = folder.rename(folder.with_name("elsewhere"))
    assert engine.sync({"name": "docs", "url": moved.as_uri(), "baseUrl": BASE[:-1]}).rows == []


def test_odd_names_are_each_a_page(engine, folder, source):
    odd = ["a b.md", "a%20b.md", "c#?.md", "é.md", "new\nline.md", "back\\slash.md", "-x;y.MD"]
    write(folder, *odd, os.fsdecode(b"latin\xe9.md"))
    synced = engine.sync(source)
    assert synced.events == {"NEW": 8} and synced.reasons == []
    assert {"a%20b.md", "a%2520b.md", "c%23%3F.md", "latin%E9.md"} <= names(engine)


def test_files_with_like_names_and_the_same_text_stay_apart(engine, folder, source):
    write(folder, "a.html", "a/index.html", text="<p>The same words.</p>")
    assert engine.sync(source).events == {"NEW": 2}


def test_hidden_unreadable_and_blank_files_are_skipped(engine, folder, source):
    write(folder, "a.md", ".env", ".git/notes.md", "~$draft.docx", "logo.png")
    write(folder, "stub.md", text="")
    os.mkfifo(folder / "pipe.md")
    synced = engine.sync(source)
    assert names(engine) == {"a.md"} and synced.reasons == []
    assert notices(synced)["skipped_files"].endswith("logo.png, pipe.md, stub.md")


def test_a_file_that_is_emptied_keeps_its_text(engine, folder, source):
    write(folder, "a.md", "b.md")
    engine.sync(source)
    write(folder, "a.md", text="")
    synced = engine.sync(source)
    assert synced.rows == [] and synced.reasons == ["empty"]


def test_a_shell_is_not_answered_with_an_option_that_a_folder_refuses(engine, folder, source):
    write(folder, "index.html", text='<div id="root"></div><script src="app.js"></script>')
    [failure] = engine.sync(source).result.failures
    assert failure.reason == "needs_scripts"
    assert "serve the folder" in failure.message


def test_include_exclude_and_depth(engine, folder, source):
    write(folder, "a.md", "a.txt", "old/b.md", "x/c.md", "x/y/d.md")
    engine.sync(source | {"include": ["*.md"], "exclude": ["old"], "maxDepth": 1})
    assert names(engine) == {"a.md", "x/c.md"}


def test_a_cap_removes_nothing(engine, folder, source):
    write(folder, "a.md", "b.md", "c/d.md")
    engine.sync(source)
    assert engine.sync(source | {"maxPages": 1}).rows == []
    assert engine.sync(source | {"maxDepth": 0}).rows == []


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    ("top", "own", "nested"),
    [
        ("", "build/\n/a.md\n", ""),
        ("", "*.txt\n", "!b.txt\n"),
        ("", "sub/\n", "!a.md\n"),
        ("", "*\n!*/\n!*.md\n", ""),
        ("", "build/\n*.txt\n", "!build/\n"),
        ("", "sub/*\n!sub/build\n", ""),
        ("", "sub/**\n!sub/a.md\n", ""),
        ("", "**/build/*.md\r\n# note\r\n\r\n!\r\nbad\\", ""),
        ("", "\ufeffa.md\n", "[z-a]\n"),
        ("docs/build\nb.txt\n", "", "!/b.txt\n"),
        ("*.txt\n", "!sub/\n", ""),
    ],
)
def test_gitignore_is_read_as_git_reads_it(folder, source, top, own, nested):
    for place in ("", "build/", "sub/", "sub/build/"):
        write(folder, f"{place}a.md", f"{place}b.txt")
    for place, rules in ((folder.parent, top), (folder, own), (folder / "sub", nested)):
        write(place, ".gitignore", text=rules)
    subprocess.run(["git", "init", "-q", folder.parent], check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    kept = subprocess.check_output(command, cwd=folder, text=True).split()
    expected = {BASE + name for name in kept if ".gitignore" not in name}
    assert set(list_folder(Source.parse(source)).pages) == expected


def test_a_folder_that_its_repository_ignores_can_be_asked_for(engine, folder, source):
    (folder.parent / ".git").mkdir()
    write(folder.parent, ".gitignore", text="docs/\n")
    write(folder, "a.md")
    assert engine.sync(source).events == {"NEW": 1}


def test_no_link_is_followed(engine, folder, source):
    write(folder.parent, "private/secret.md")
    write(folder, "a.md", ".env")
    (folder / "file.md").symlink_to("../private/secret.md")
    (folder / "dir").symlink_to("../private")
    (folder / "env.md").symlink_to(".env")
    (folder / "loop").symlink_to(".")
    synced = engine.sync(source)
    assert names(engine) == {"a.md"}
    assert notices(synced)["skipped_links"].endswith("dir, file.md")

    fetcher = FileFetcher(Source.parse(source), engine.clock)
    for path in ("file.md", "dir/secret.md", "%2E%2E/private/secret.md", f"{folder}/a.md"):
        with pytest.raises(SourceError, match="outside"):
            fetcher.get(FetchRequest(BASE + path))


def test_the_folder_itself_may_be_a_link(engine, folder):
    write(folder, "a.md")
    folder.with_name("current").symlink_to(folder)
    assert engine.sync(folder.with_name("current")).events == {"NEW": 1}


def test_a_missing_or_empty_folder_removes_nothing(engine, folder, source):
    write(folder, "a.md")
    engine.sync(source)
    shutil.rmtree(folder)
    missing = engine.sync(source)
    assert missing.rows == [] and missing.reasons == ["file_missing"]
    folder.mkdir()
    empty = engine.sync(source)
    assert empty.rows == [] and empty.holds == ["empty"]
    assert engine.sync(source, force=True).events == {"REMOVED": 1}


@pytest.mark.parametrize("locked", ["docs", "sub"])
def test_an_unreadable_folder_removes_nothing(engine, folder, source, monkeypatch, locked):
    write(folder, "a.md", "sub/b.md")
    engine.sync(source)
    scandir = os.scandir

    def refusing(path):  # Permissions would not stop root.
        if Path(path).name == locked:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        synced = engine.sync(source)
    assert synced.rows == [] and synced.reasons == ["file_unreadable"]


def test_an_unchanged_file_is_not_read_again(engine, folder, source, opened):
    write(folder, "a.md", "b.md")
    engine.clock.skipped_s += 3
    engine.sync(source)
    before = engine.objects()
    opened.clear()
    engine.sync(source)
    assert opened == [] and engine.objects() == before
    write(folder, "b.md", text="New words.")
    engine.sync(source)
    assert opened == ["b.md"]


def test_an_edit_that_sets_the_time_back_is_found(engine, folder, source):
    write(folder, "a.md", text="Pears.")
    status = (folder / "a.md").stat()
    engine.clock.skipped_s += 3
    engine.sync(source)
    write(folder, "a.md", text="Plums.")
    os.utime(folder / "a.md", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert engine.sync(source).texts == ["Plums."]


def test_a_second_edit_within_one_tick_is_found(engine, folder, source, monkeypatch):
    write(folder, "a.md", text="Pears.")
    written_s = (folder / "a.md").stat().st_ctime
    monkeypatch.setattr(local, "_stamp", lambda status: "as it was")
    monkeypatch.setattr(engine.clock, "now", lambda: written_s + 0.001)
    engine.sync(source)
    write(folder, "a.md", text="Plums.")
    assert engine.sync(source).texts == ["Plums."]


def test_one_file(engine, folder):
    write(folder, "README")
    assert engine.sync(folder / "README").events == {"NEW": 1}
    (folder / "README").unlink()
    assert engine.sync(folder / "README").reasons == ["file_missing"]
    (folder / "logo.png").write_bytes(b"\x89PNG\0\0")
    assert engine.sync(folder / "logo.png").reasons == ["unsupported_type"]


def test_a_new_source_that_is_not_there_is_refused(engine, folder):
    with pytest.raises(InvalidRequest, match=r"no file or folder at .*/dcos: check the path"):
        engine.sync(folder / "dcos")


def test_a_file_of_records(engine, folder, opened):
    source = {"url": (folder / "parts.csv").as_uri(), "records": {"key": ["id"]}}
    write(folder, "parts.csv", text="id,name\n1,pump\n2,valve\n")
    assert engine.sync(source).events == {"NEW": 2}
    write(folder, "parts.csv", text="id,name\n1,pump\n2,hose\n")
    engine.clock.skipped_s += 3
    assert engine.sync(source).events == {"UPDATED": 1}
    opened.clear()
    assert engine.sync(source).rows == [] and opened == []
    (folder / "parts.csv").unlink()
    missing = engine.sync(source)
    assert missing.rows == [] and missing.reasons == ["file_missing"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"url": "file://docs/guide"}, "absolute path"),
        ({"url": "file:///docs/%00"}, "NUL"),
        ({"url": "file:///docs", "headers": {"Accept": "x"}}, "`headers` is for the web"),
        ({"url": "file:///a", "records": {"key": ["id"], "download": "*"}}, "is for the web"),
        ({"url": "file:///docs", "discover": "crawl"}, "`discover` is for the web"),
        ({"url": "file:///docs", "baseUrl": "file:///other"}, "only http"),
        ({"url": "file:///docs", "baseUrl": BASE + "?a=1"}, "no query"),
        ({"url": BASE, "baseUrl": BASE}, "only for the pages of a local folder"),
    ],
)
def test_options_that_do_not_fit_are_refused(given, cause):
    with pytest.raises(InvalidRequest, match=cause):
        Source.parse(given)
