"""The two kinds of model: an endpoint, and an ONNX file."""

import json
import shutil
from pathlib import Path

import pytest

from deltasync import InvalidRequest, SearchIndex, StoreUnavailable
from deltasync.clock import Clock
from deltasync.mirror.embed.endpoint import EndpointModel
from deltasync.mirror.embed.models import ModelChoice, load_model
from deltasync.mirror.embed.windows import split_to_fit
from tests.support.models import default_model_folder
from tests.support.site import page


class SleeplessClock(Clock):
    slept_s = 0

    def sleep(self, seconds):
        self.slept_s += seconds


def test_an_endpoint_gets_batches_and_is_retried(endpoint):
    clock = SleeplessClock()
    endpoint.failures = [(429, {"Retry-After": "7"}, b""), None, (503, {}, b""), lambda _: None]
    vectors = EndpointModel("m", None, clock).embed(["car"] * 39 + ["dog"])
    assert [len(request["input"]) for request in endpoint.requests] == [32, 8]
    assert (vectors[0] == vectors[38] != vectors[39], clock.slept_s) == (True, 7)


def test_an_endpoint_that_stays_down_is_unavailable(endpoint):
    endpoint.failures = [(503, {}, b"overloaded")] * 20
    with pytest.raises(StoreUnavailable, match="overloaded"):
        EndpointModel("m", None).embed(["car"])


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        b"[]",
        b'{"data": []}',
        b'{"data": [{"embedding": []}]}',
        b'{"data": [{"embedding": "AAAA"}]}',
        b'{"data": [{"embedding": [NaN]}]}',
    ],
)
def test_an_answer_without_vectors_is_refused(endpoint, body):
    endpoint.failures = [(200, {}, body)]
    with pytest.raises(InvalidRequest, match="vector"):
        EndpointModel("m", None).embed(["car"])


@pytest.mark.parametrize(
    ("name", "value"),
    [("OPENAI_API_KEY", "secret"), ("OPENAI_API_KEY", "secret\nx"), ("OPENAI_BASE_URL", "secret")],
)
def test_a_bad_setting_is_named_and_not_shown(endpoint, client, cli, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    refused = cli("mirror", "docs.db", "--embed", "openai:m")
    assert (refused.status, name in refused.err, "secret" in refused.err) == (2, True, False)


def test_a_password_in_the_url_is_not_shown_when_the_server_quotes_it(endpoint, monkeypatch):
    url = endpoint.env["OPENAI_BASE_URL"].replace("://", "://app:secret@")
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(InvalidRequest, match=r"Incorrect key: Basic \[key\]'"):
        EndpointModel("m", None).embed(["car"])


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--embed", ""], "Hugging Face name"),
        (["--embed", "openai:"], "openai:NAME"),
        (["--embed", "./absent"], "tokenizer.json"),
        (["--embed", "not a name"], "neither a folder nor a model"),
        (["--embed-window", "64"], "--embed"),
        (["--embed", "openai:m", "--embed-window", "1"], "from 32"),
    ],
)
def test_a_bad_choice_of_model_is_explained(endpoint, client, cli, words, complaint):
    refused = cli("mirror", "docs.db", *words)
    assert (refused.status, complaint in refused.err) == (2, True), refused.err


@pytest.mark.parametrize("trail", ["", "Guide", "Guide " * 100])
@pytest.mark.parametrize("text", ["設" * 500, "x" * 999, "a b.\n\n" * 99, ""])
def test_parts_fit_the_window_and_lose_nothing(endpoint, trail, text):
    model = EndpointModel("m", 32)
    parts = split_to_fit(trail, text, model)
    assert all(model.count_tokens(part) <= 32 for part in parts)
    kept = "".join(parts).replace("Guide", "")
    assert "".join(kept.split()) == "".join(text.split())


@pytest.fixture
def folder(tmp_path):
    """The default model in a folder to which settings can be added."""
    shutil.copytree(
        default_model_folder(),
        tmp_path / "model",
        copy_function=lambda source, copy: Path(copy).symlink_to(source),
    )
    return tmp_path / "model"


def test_the_default_model_finds_what_no_word_does(vector_place, site, sync, cli):
    default_model_folder()
    filler = " ".join(f"Code x{n}q{n} is kept." for n in range(50))
    undo = "To undo a bad release, restore the previous version."
    sync(site.put("/p", page(Notes=f"{filler} {undo}", Prices="Ten dollars.", Pets="No dogs.")))
    assert cli("mirror", vector_place.target, "--embed").status == 0
    assert len(vector_place.run("SELECT id FROM chunks_vectors")) > 3
    index = SearchIndex(vector_place.target)
    for query, heading in (("roll back a deployment", "Notes"), ("what does it cost", "Prices")):
        assert index.search(query)[0].headings == [heading]


def test_a_folder_s_settings_are_followed(folder):
    plain = load_model(ModelChoice(str(folder), None))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 128}')
    prompts = {"prompts": {"query": "query: ", "passage": "passage: "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    model = load_model(ModelChoice(str(folder), None))
    assert (plain.window_tokens, model.window_tokens) == (256, 128)
    assert [model.embed_query("a"), *model.embed(["a"])] == plain.embed(["query: a", "passage: a"])
    assert len(model.embed_query("word " * 5000)) == 384


def test_a_folder_that_has_become_another_model_is_refused(
    folder, site, sync, cli, tmp_path, monkeypatch
):
    sync(site.put("/p", page(A="One.")))
    assert cli("mirror", "docs.db", "--embed", "model").status == 0
    monkeypatch.chdir(folder)
    assert cli("search", tmp_path / "docs.db", "single").json["text"] == "One."
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert "--rebuild" in cli("search", tmp_path / "docs.db", "single").err
    (folder / "onnx/model.onnx").unlink()
    (folder / "onnx/model.onnx").write_text("version https://git-lfs")
    assert "cannot be loaded" in cli("search", tmp_path / "docs.db", "single").err
