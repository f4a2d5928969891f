"""Turns text from a log into HTML. All of it is escaped, and none of it can load anything."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from html import unescape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from tellback.core.errors import InvalidInput
from tellback.search.snippets import Mark, Marker
from tellback.ui.display import safe

# Parsers and lexers can take more than linear time, so larger input is shown plain.
_MOST_MARKDOWN = 60_000
_MOST_CODE = 12_000
_LONGEST_CODE_LINE = 600
_FOLLOWABLE = re.compile(r"https?://|mailto:", re.I)
_BOLD = re.compile(r"\*\*(?=\S)([^*]+)(?<=\S)\*\*(?!\w)")
_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_FENCED = re.compile(r"```\w* ([^`]+) ```")
_TAG = re.compile(r"(<[^>]*>)")
_SCROLLING = re.compile(r"<(pre|table)>")
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def markdown(text: str) -> Markup:
    text = safe(text)
    if len(text) > _MOST_MARKDOWN:
        return Markup('<p class="verbatim">{}</p>').format(text)
    # What scrolls sideways must take the focus, or the keyboard could not scroll it.
    return Markup(_SCROLLING.sub(r'<\1 tabindex="0">', _parser().render(text)))


def code(text: str, language: str = "") -> Markup:
    text = safe(text)
    fits = len(text) <= _MOST_CODE and max(map(len, text.split("\n"))) <= _LONGEST_CODE_LINE
    lexer = _lexer(language.lower()) if language and fits else None
    return Markup(highlight(text, lexer, _FORMATTER).removesuffix("\n")) if lexer else escape(text)


def marked(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    """Return the text with each span in a <mark>. Of spans that overlap, the first and longest counts."""
    parts, position = [], 0
    for start, stop in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= position:
            parts.append(
                Markup("{}<mark>{}</mark>").format(safe(text[position:start]), safe(text[start:stop]))
            )
            position = stop
    return Markup().join([*parts, safe(text[position:])])


def marking(html: Markup, marker: Marker | None) -> Markup:
    """Return rendered HTML with a <mark> around whatever the marker finds in its text, even across tags."""
    if marker is None:
        return html
    pieces = _TAG.split(str(html))
    texts = [unescape(piece) for piece in pieces[::2]]
    marks: list[Mark] = []
    with suppress(InvalidInput):  # a pattern took too long, and the message is still worth reading
        marks = marker.marks("".join(texts))
    start = 0
    for number, text in enumerate(texts):
        stop = start + len(text)
        inside = (mark for mark in marks if text and mark.start < stop and mark.stop > start)
        pieces[2 * number] = marked(
            text, [(max(mark.start - start, 0), mark.stop - start) for mark in inside]
        )
        start = stop
    return Markup("".join(pieces))


def inline(text: str) -> Markup:
    """Render a snippet or a notice: Markdown's stars are dropped, and backticks become code."""
    html = _FENCED.sub(r"`\1`", safe(str(escape(text))))
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", _BOLD.sub(r"\1", html)))


@lru_cache(maxsize=128)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


class _Renderer(RendererHTML):
    """Renders Markdown so that it loads nothing. Each method is the rule for the token of its name."""

    def image(self, tokens: Sequence[Token], idx: int, options: object, env: object) -> str:
        label = tokens[idx].content or tokens[idx].attrGet("src")
        return f'<span class="tag">Image not loaded: {escape(label)}</span>'

    def link_open(self, tokens: Sequence[Token], idx: int, options: object, env: object) -> str:
        address = str(tokens[idx].attrGet("href"))
        if _FOLLOWABLE.match(address):
            return f'<a href="{escape(address)}" rel="noreferrer" target="_blank">'
        return f'<a title="{escape(address)}">'

    def heading_open(self, tokens: Sequence[Token], idx: int, options: object, env: object) -> str:
        return f"<{_below_the_speaker(tokens[idx].tag)}>"

    def heading_close(self, tokens: Sequence[Token], idx: int, options: object, env: object) -> str:
        return f"</{_below_the_speaker(tokens[idx].tag)}>\n"

    def th_open(self, tokens: Sequence[Token], idx: int, options: object, env: object) -> str:
        # The default rule aligns with a style attribute, which the content security policy refuses.
        alignment = str(tokens[idx].attrGet("style") or "left").rpartition(":")[2]
        return f'<{tokens[idx].tag} class="{alignment}">'

    td_open = th_open


def _below_the_speaker(tag: str) -> str:
    return f"h{min(int(tag[1]) + 2, 6)}"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True  # a link to a file keeps its label; `link_open` decides what can be followed


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "highlight": lambda text, name, _: str(code(text, name))}
    return _Parser("js-default", options, renderer_cls=_Renderer)
