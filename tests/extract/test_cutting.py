import hashlib
import statistics

from hypothesis import given, settings
from hypothesis import strategies as st

from deltasync.extract.blocks import INTRODUCED, Block
from deltasync.extract.cutting import cut
from tests.support.reading import read

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
sizes = st.integers(100, 600)
texts = st.builds(
    lambda a, n, b: a * n + b,
    st.text("ab .\n茶。", max_size=60),
    st.integers(1, 30),
    st.text(min_size=1),
)


def prose(seed, words=30):
    return (
        " ".join(
            hashlib.sha256(f"{seed}.{n}".encode()).hexdigest()[: 3 + n % 5] for n in range(words)
        )
        + "."
    )


def fresh(before, after, size=2000):
    old, new = (cut([Block(text) for text in paragraphs], size) for paragraphs in (before, after))
    return set(new) - set(old)


@quick
@given(
    st.lists(
        st.builds(Block, texts, cut_priority=st.sampled_from([0, 1, INTRODUCED])),
        min_size=1,
        max_size=12,
    ),
    sizes,
)
def test_no_text_is_lost_and_no_chunk_is_blank_or_too_long(blocks, size):
    chunks = cut(blocks, size)
    assert all(chunk.strip() and len(chunk) <= size for chunk in chunks)
    assert "".join("".join(chunks).split()) == "".join(
        "".join(block.text for block in blocks).split()
    )


@quick
@given(st.integers(0, 10**6), st.integers(0, 119), st.sampled_from(["insert", "delete", "edit"]))
def test_an_edit_stays_local(seed, at, kind):
    before = [prose(f"{seed}.{n}", 10 + n * 7 % 60) for n in range(120)]
    replacement = {
        "insert": [prose("new"), before[at]],
        "delete": [],
        "edit": [before[at] + " More."],
    }[kind]
    assert len(fresh(before, [*before[:at], *replacement, *before[at + 1 :]])) <= 4


def test_an_edit_in_one_long_paragraph_stays_local():
    for joint in (" ", ""):
        text = joint.join(prose(n).replace(" ", joint) for n in range(200))
        counts = [
            len(fresh([text], [text[:at] + "zz" + text[at:]])) for at in range(0, 20000, 2500)
        ]
        assert statistics.mean(counts) <= 2


def test_equal_blocks_make_no_crumbs():
    assert len(cut([Block("same")] * 5000, 2000)) < 60


@quick
@given(st.integers(1, 80), sizes)
def test_code_is_split_only_over_the_size_and_each_part_is_fenced(count, size):
    lines = [f"    call({n})" for n in range(count)]
    block = Block("\n".join(lines), head="```py\n", tail="\n```")
    chunks = cut([block], size)
    assert (len(chunks) == 1) == (len(block.head + block.text + block.tail) <= size)
    assert all(chunk.startswith("```py\n") and chunk.endswith("\n```") for chunk in chunks)
    assert [line for chunk in chunks for line in chunk.split("\n") if line.startswith(" ")] == lines


def test_each_part_of_a_table_has_the_header_once():
    rows = "".join(f"<tr><td>{n}<td>{prose(n, 8)}" for n in range(200))
    chunks = read(f"<table><tr><th>Part<th>Remark{rows}</table>").chunks
    assert len(chunks) > 1
    assert all(
        c.text.startswith("| Part | Remark |\n") and c.text.count("Remark") == 1 for c in chunks
    )


def test_cuts_depend_on_neither_heading_nor_url():
    body = "".join(f"<p>{prose(n)}" for n in range(60))
    one, other = read(f"<h2>4.1 Pumps</h2>{body}", "a"), read(f"<h3>10.12 Valves</h3>{body}", "b")
    assert [chunk.text for chunk in one.chunks] == [chunk.text for chunk in other.chunks]
