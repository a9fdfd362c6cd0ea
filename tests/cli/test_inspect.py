import pytest

PAGE = (
    "<title>Tea</title><nav><a href='/'>Home</a></nav><main><h1>Tea<a class='headerlink' href='#tea'>¶</a></h1>"
    "<p>Steep <a href='/leaves'>leaves</a> for 3 minutes.<p class='promo'>Buy now.<h2>Milk</h2><p>Last.</main>"
)


def test_shows_what_is_kept_and_dropped_and_makes_no_store(cli, site, tmp_path):
    done = cli("inspect", site.put("/tea", PAGE))
    assert done.status == 0
    assert "main: it is the page's main landmark" in done.out
    assert "dropped: outside the main content\n  nav  Home" in done.out
    assert "dropped: permalink mark\n  a.headerlink  ¶" in done.out
    assert done.out.endswith("chunk 2 of 2, 5 characters: Tea > Milk\n  Last.\n")
    assert not list(tmp_path.iterdir())


def test_chunks_are_the_rows_of_a_sync_with_the_same_flags(cli, site):
    words = [
        site.put("/tea", PAGE),
        "--select",
        "main",
        "--drop",
        ".promo",
        "--mask",
        r" for \d+ minutes",
        "--links",
    ]
    chunks = cli("inspect", *words, "--chunk-size-chars", 100, "--json").json["chunks"]
    cli("sync", *words, "--chunk-size-chars", 100)
    assert chunks == [{field: row[field] for field in chunks[0]} for row in cli("changes").rows]
    assert chunks[0]["text"] == f"Steep [leaves]({site.url('/leaves')})."


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_control_characters_are_shown_and_not_obeyed(cli, site, flags):
    mark = "\x1b[2J\u202e"
    url = site.put(
        "/", f"<title>{mark}</title><nav id='{mark}'>{mark}</nav><main><h1>{mark}</h1>{mark}"
    )
    out = cli("inspect", url, *flags).out
    assert "\\u001b[2J\\u202e" in out
    assert not {"\x1b", "\u202e"} & set(out)


def test_failures_are_named(cli, site):
    assert cli("inspect", site.url("/none"), "--json").json["error"] == "http_404"
    done = cli("inspect", site.put("/tea", PAGE), "--select", "#absent")
    assert (done.status, done.out) == (1, "")
    assert "select_no_match" in done.err


@pytest.mark.parametrize(
    "flags", [["--select", "a[["], ["--mask", "("], ["--chunk-size-chars", "1"]]
)
def test_a_bad_option_is_an_invalid_request(cli, site, flags):
    assert cli("inspect", site.put("/tea", PAGE), *flags).status == 2


def test_a_sign_in_form_is_pointed_out(cli, site):
    done = cli(
        "inspect",
        site.put("/", "<title>Sign in</title><h1>Sign in</h1><form><input type=password></form>"),
    )
    assert done.status == 3
    assert "--header" in done.err
