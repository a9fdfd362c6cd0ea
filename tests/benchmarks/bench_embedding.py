"""What goes to the default model when html-postgres moves from one release to the next, beside LangChain.

Only the second release is measured, so the vectors of the first are not computed.
"""

import time
from unittest.mock import patch

from deltasync import Client, SearchIndex
from deltasync.mirror.embed.models import DEFAULT_MODEL, ModelChoice, load_model
from tests.benchmarks.bench import Table, pages_of
from tests.benchmarks.server import Server


def run(bench):
    model = load_model(ModelChoice(DEFAULT_MODEL, None))
    folder = bench.data_set("html-postgres")
    with Server(folder) as server:
        theirs = _peer(bench, server, folder)
        texts, parts = _ours(bench, server, folder, model)
    header = ["texts", "model inputs", "tokens", "tokens past the window", "seconds in the model"]
    table = Table(f"Embedded again with {DEFAULT_MODEL}, html-postgres v1 to v2", ["", *header])
    table.rows.append(["deltasync", texts, *_cost(model, parts)])
    table.rows.append(["LangChain", len(theirs), *_cost(model, theirs)])
    yield table


def _cost(model, inputs):
    """The model cuts an input at its window, as Sentence Transformers does."""
    tokens = [model.count_tokens(text) for text in inputs]
    lost = sum(max(0, count - model.window_tokens) for count in tokens)
    start = time.perf_counter()
    model.embed(inputs)
    return len(inputs), sum(tokens), lost, f"{time.perf_counter() - start:.1f}"


def _peer(bench, server, folder):
    """Return the texts that its indexing API sends for v2, less those that a cache would have."""
    lists = [
        server.urls(f"{release}/{page}" for page in pages_of(folder / release))
        for release in ("v1", "v2")
    ]
    request = bench.json_file({"url_lists": lists, "with_texts": True})
    return bench.peer("langchain_sync.py", request).json[1]["uncached_texts"]


def _ours(bench, server, folder, model):
    """Return how many texts the mirror embeds for v2, and the parts that it gives the model."""
    store = bench.new_folder()
    index = SearchIndex(bench.new_folder() / "docs.db")
    stand_in = model.embed_query("any text")
    pages = set()
    parts = []

    def record(_, texts):
        parts.extend(texts)
        return [stand_in] * len(texts)

    for release in ("v1", "v2"):
        server.put(folder / release)
        pages.update(pages_of(folder / release))
        bench.sync(store, server.urls(sorted(pages)))
        parts.clear()
        with Client(store) as client, patch.object(type(model), "embed", record):
            done = index.update(client, embed=True)
    return done.embedded, parts
