"""The links of README.md and docs/ lead somewhere, and the manual's index lists every page."""

import re

import pytest

from harness import ROOT

INDEX = ROOT / "docs/README.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor, which may be empty, of each relative link."""
    for target in re.findall(r"\]\(([^)\s:]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """Those of its headings, spelt as GitHub spells them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *PAGES], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_resolve(page):
    assert [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_every_page_is_in_the_index():
    assert set(PAGES) - {path for path, _ in links(INDEX)} == {INDEX}
