"""Links within the manual, and mentions of its pages in the code, lead somewhere."""

import re

import pytest

from tests.docs.blocks import MANUAL, PAGES, ROOT, read


def prose_of(path):
    return re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_of(path):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)$", prose_of(path))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(ROOT / page))
    links = re.findall(r"\]\(([^):]+)\)", prose) + re.findall(r'src="([^":]+)"', prose)
    assert [link for link in links if not leads_somewhere(ROOT / page, link)] == []


def test_the_readme_links_to_every_page():
    assert [page for page in MANUAL if f"({page})" not in read("README.md")] == []


def test_pages_that_the_code_mentions_exist():
    files = [ROOT / "template.yaml", ROOT / "Makefile"]
    for folder in ("layers/core/deltasync", "functions", "tests/benchmarks"):
        files += (ROOT / folder).rglob("*.py")
    mentioned = set()
    for file in files:
        mentioned.update(re.findall(r"(?<!/)docs/[\w/]+\.md", file.read_text(encoding="utf-8")))
    assert mentioned and mentioned <= set(MANUAL)
