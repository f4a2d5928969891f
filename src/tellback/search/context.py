"""Packs the best statements into a token budget: what one hands a model instead of the log.

Each hit is cut into statements, and the budget goes to those most likely to answer for their length. So a
good hit may be quoted whole, and a lesser one by a sentence.
"""

import math
from typing import NamedTuple

from msgspec import structs

from tellback.core.prompts import gist, own_words
from tellback.core.records import DIALOGUE_KINDS
from tellback.core.results import Context, Fix
from tellback.core.text import estimate_tokens
from tellback.embedding.passages import cut_passages
from tellback.search.hits import Found, Outcome
from tellback.search.snippets import Span, excerpt

SMALLEST_BUDGET = 50
_STATEMENT_CHARACTERS = 250
_TOOL_CHARACTERS = 480
_QUESTION_CHARACTERS = 100
_ANSWER_CHARACTERS = 220
_SHORTEST_SCRAP = 40
# Tokenizers differ, and ids and code cost more than the estimate says.
_SAFETY = 1.15
_CITATION_TOKENS = 18

# How fast the chance of holding the answer falls down the list, and how much within a hit it follows a
# passage's cosine and a statement's share of the query's words.
_RANK_EFFECT = 1.3
_MEANING_EFFECT = 8.0
_WORDS_EFFECT = 2.0
_MOST_COUNTERPARTS = 3

_SPEAKERS = {
    "prompt": "user",
    "reply": "assistant",
    "tool_call": "tool call",
    "tool_result": "tool result",
    "injected": "injected text",
}


class _Statement(NamedTuple):
    worth: float
    """Its chance of holding the answer, for each token."""
    place: int
    span: Span


def hits_wanted(budget: int) -> int:
    return min(budget // 100 + 5, 500)


def pack(outcome: Outcome, budget: int) -> Context:
    distinct: dict[str, Found] = {}
    for each in outcome.found:
        distinct.setdefault(each.text, each)
    found = list(distinct.values())
    blocks = _choose(found, budget)
    if found and not blocks:
        blocks = _scrap(found[0], budget)
    # Together the blocks may be taken for code, which costs more than their sum.
    while estimate_tokens(text := _numbered(blocks)) > budget:
        del blocks[max(blocks)]
    quoted = [found[place].hit for place in sorted(blocks)]
    results = structs.replace(outcome.results, count=len(quoted), results=quoted)
    tokens = max(sum(map(_cost, blocks.values())), estimate_tokens(text))
    return Context(**structs.asdict(results), text=text, tokens=tokens, budget=budget)


def _choose(found: list[Found], budget: int) -> dict[int, str]:
    """Return the text of each hit that is quoted, by its place. The best hit always is."""
    statements = sorted((each for pair in enumerate(found) for each in _statements(*pair)), reverse=True)
    spans: dict[int, list[Span]] = {}
    blocks: dict[int, str] = {}
    for _, place, span in [each for each in statements if not each.place][:1] + statements:
        if span in spans.get(place, ()):
            continue
        wider = sorted([*spans.get(place, ()), span])
        block = _block(found[place], wider, with_counterpart=place < _MOST_COUNTERPARTS)
        extra = _cost(block) - (_cost(blocks[place]) if place in blocks else 0)
        if extra <= budget:
            spans[place], blocks[place], budget = wider, block, budget - extra
        elif not blocks or budget < _CITATION_TOKENS:
            break
    return blocks


def _scrap(found: Found, budget: int) -> dict[int, str]:
    size = _TOOL_CHARACTERS
    while (size := size * 2 // 3) >= _SHORTEST_SCRAP:
        if _cost(block := _block(found, [found.window(size)], with_counterpart=False)) <= budget:
            return {0: block}
    return {}


def _statements(place: int, found: Found) -> list[_Statement]:
    text, marks = found.text, found.marks
    is_dialogue = found.hit.kind in DIALOGUE_KINDS
    spans = cut_passages(text, _STATEMENT_CHARACTERS) if is_dialogue else [found.window(_TOOL_CHARACTERS)]
    # A passage whose cosine is not known is taken to be well below the best.
    unknown = max(found.passages.values(), default=0) - 0.15
    odds = []
    for start, stop in spans:
        middle = (start + stop) // 2
        cosine = next((each for (a, b), each in found.passages.items() if a <= middle < b), unknown)
        words = sum(map(found.marker.share_of, {mark.stem for mark in marks if start <= mark.start < stop}))
        odds.append((stop - start + 1) * math.exp(_MEANING_EFFECT * cosine + _WORDS_EFFECT * words))
    chance = (place + 1) ** -_RANK_EFFECT / (sum(odds) or 1)
    return [
        _Statement(chance * each / _cost(text[start:stop]), place, (start, stop))
        for each, (start, stop) in zip(odds, spans, strict=True)
    ]


def _cost(block: str) -> int:
    return round(estimate_tokens(block) * _SAFETY) + _CITATION_TOKENS


def _numbered(blocks: dict[int, str]) -> str:
    return "\n\n".join(f"[{number}] {blocks[place]}" for number, place in enumerate(sorted(blocks), 1))


def _block(found: Found, spans: list[Span], *, with_counterpart: bool) -> str:
    hit, other = found.hit, found.counterpart
    lines = [_line(hit.kind, _joined(found.text, spans))]
    if hit.fix:
        lines += _fix_lines(hit.fix)
    elif other and with_counterpart and other.kind == "prompt":
        lines.insert(0, _line("prompt", gist(own_words(other.content), _QUESTION_CHARACTERS)))
    elif other and with_counterpart:
        lines.append(_line(other.kind, gist(other.content, _ANSWER_CHARACTERS)))
    notes = [", rewound"] * hit.rewound + [f", superseded by {hit.superseded_by}"] * bool(hit.superseded_by)
    return "\n".join(
        [f"{hit.agent}, {(hit.timestamp or 'undated')[:10]}, id {hit.id}{''.join(notes)}", *lines]
    )


def _fix_lines(fix: Fix) -> list[str]:
    return [_line("reply", fix.explanation)] * bool(fix.explanation) + [_line("fixed by", fix.summary)]


def _joined(text: str, spans: list[Span]) -> str:
    """Return the spans as one quotation, with a mark wherever something is left out."""
    runs = [spans[0]]
    for start, stop in spans[1:]:
        is_next = not text[runs[-1][1] : start].strip()
        runs[-1:] = [(runs[-1][0], stop)] if is_next else [runs[-1], (start, stop)]
    first, *others = (excerpt(text.rstrip(), run) for run in runs)
    return " ".join([first, *(each.removeprefix("…") for each in others)])


def _line(kind: str, text: str | None) -> str:
    # On one line, so that quoted text can never pass for a citation.
    return f"{_SPEAKERS.get(kind, kind)}: {' '.join((text or '').split())}"
