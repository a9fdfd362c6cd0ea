"""Whether the time to check an unchanged folder grows in step with the number of its files."""

from functools import partial

from tests.benchmarks.bench import Table

SIZES = (2_000, 20_000)
FILES_PER_FOLDER = 50


def run(bench):
    checks = [_synced_folder(bench, files) for files in SIZES]
    runs = bench.best(*checks)
    table = Table(
        "A sync of an unchanged folder of Markdown",
        ["files", "wall s", "CPU s", "wall, against the smallest", "CPU, against the smallest"],
    )
    for files, each in zip(SIZES, runs, strict=True):
        assert each.json["counts"] == {"SNAPSHOT_NO_DIFF": 2 * files}
        figures = (
            each.wall_s,
            each.cpu_s,
            each.wall_s / runs[0].wall_s,
            each.cpu_s / runs[0].cpu_s,
        )
        table.rows.append([files, *(f"{figure:.2f}" for figure in figures)])
    yield table


def _synced_folder(bench, files):
    """Makes and syncs a folder, and returns the function that measures another sync of it."""
    folder = bench.new_folder()
    (folder / ".gitignore").write_text("build/\nnode_modules/\n*.tmp\n")
    for n in range(files):
        path = folder / f"part{n // FILES_PER_FOLDER}" / f"page{n}.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"# Page {n}\n\n{f'It is about {n}. ' * 40}\n\n## Use\n\nCall {n}.\n")
    sync = partial(bench.sync, bench.new_folder(), [folder.as_uri()])
    sync()
    return sync
