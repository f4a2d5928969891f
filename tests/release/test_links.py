"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from support import manual
from support.needs import REPOSITORY

MARKDOWN = MarkdownIt().enable("table")


def links(page):
    inline = [child for token in MARKDOWN.parse(page.read_text("utf-8")) for child in token.children or []]
    return [link for token in inline if (link := token.attrGet("href") or token.attrGet("src"))]


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    tokens = MARKDOWN.parse(page.read_text("utf-8"))
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{number}" if number else slug for slug in counts for number in range(counts[slug])}


def broken_links(page):
    def resolves(url):
        target = page.parent / unquote(url.path) if url.path else page
        return target.exists() and (not url.fragment or unquote(url.fragment) in anchors(target))

    return [link for link in links(page) if not (url := urlsplit(link)).scheme and not resolves(url)]


@pytest.mark.parametrize(
    "page",
    [*manual.PAGES, REPOSITORY / "CHANGELOG.md"],
    ids=lambda page: page.relative_to(REPOSITORY).as_posix(),
)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# How `why` works\n\n```sh\n# comment\n```\n\n"
        "[a](page.md#how-why-works) [b](https://example.com/x) [c](gone.md) [d](#comment) ![e](gone.png)\n"
    )
    assert broken_links(page) == ["gone.md", "#comment", "gone.png"]
