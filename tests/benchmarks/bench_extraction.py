"""How well the main content of ordinary web pages is found, beside other extractors."""

import json
from functools import partial
from operator import attrgetter

from tests.benchmarks.bench import Table
from tests.benchmarks.extractors import extract, installed_peers
from tests.benchmarks.metrics import shingle_score, word_score

METRICS = {"web-wcxb": word_score, "web-zyte": shingle_score}


def run(bench):
    for name, metric in METRICS.items():
        yield _score_set(bench, name, metric)


def _score_set(bench, name, metric):
    folder = bench.data_set(name)
    labels = json.loads((folder / "labels.json").read_bytes())
    versions = {"deltasync": "", **installed_peers(bench)}
    trials = [partial(extract, bench, tool, folder / "pages") for tool in versions]
    results = bench.best(*trials, key=attrgetter("cpu_s"))
    table = Table(
        f"Main content of {name}, {len(labels)} pages",
        ["tool", "F1", "precision", "recall", "CPU a page"],
    )
    for (tool, version), extracted in zip(versions.items(), results, strict=True):
        score = metric([(label["text"], extracted.text(page)) for page, label in labels.items()])
        figures = [f"{figure:.3f}" for figure in score]
        page_ms = 1000 * extracted.cpu_s / len(labels)
        table.rows.append([f"{tool} {version}".strip(), *figures, f"{page_ms:.1f} ms"])
    return table
