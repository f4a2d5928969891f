import pytest

from tellback.search.patterns import Pattern
from tellback.search.query import parse_query
from tellback.search.snippets import Highlighter
from tellback.ui.web.dashboard.markup import inline, markdown, marking


@pytest.mark.parametrize(
    ("word", "text", "marked"),
    [
        ("r", "error " * 500 + "in R", ["R"]),
        ("ci", "PCI, ASCII and CI", ["CI"]),
        ("id", "userId, VALID and HTTPId", ["Id", "Id"]),
    ],
    ids=["after many words that hold it", "not in an acronym", "in an identifier"],
)
def test_a_short_word_is_marked_where_it_is_a_word(word, text, marked):
    assert [text[start:stop] for start, stop, _ in Highlighter(parse_query(word)).marks(text)] == marked


def test_marks_cross_tags_and_leave_tags_and_entities_alone():
    html = markdown("a **strong** & <b>")
    assert marking(html, Pattern("ong & <", is_literal=True)) == (
        "<p>a <strong>str<mark>ong</mark></strong><mark> &amp; &lt;</mark>b&gt;</p>\n"
    )
    assert marking(html, Pattern("amp|lt|p", is_literal=False)) == html


def test_a_fenced_block_in_a_snippet_is_code():
    assert inline("Run ```sh make <it> ``` once") == "Run <code>make &lt;it&gt;</code> once"
