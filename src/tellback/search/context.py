"""Packs the best passages into a token budget: what one hands a model instead of the log."""

from msgspec import structs

from tellback.core.results import Context, Message
from tellback.core.text import estimate_tokens
from tellback.search.engine import Found, Outcome
from tellback.search.snippets import Marker, Span, best_window, excerpt

SMALLEST_BUDGET = 50
_PASSAGE_CHARACTERS = 640
_COUNTERPART_CHARACTERS = 220
_SHORTEST_PASSAGE = 80
# Tokenizers differ, and ids and code cost more than the estimate says.
_SAFETY = 1.15
_CITATION_TOKENS = 18

_SPEAKERS = {
    "prompt": "user",
    "reply": "assistant",
    "tool_call": "tool call",
    "tool_result": "tool result",
    "injected": "injected text",
}


def hits_wanted(budget: int) -> int:
    return min(budget // 60 + 5, 500)


def pack(outcome: Outcome, budget: int) -> Context:
    blocks: list[str] = []
    quoted: list[Found] = []
    seen: set[str] = set()
    used = 0
    for found in outcome.found:
        if found.text in seen:
            continue
        other = found.counterpart()
        if other and other.content in seen:
            other = None
        block = _fit(len(blocks) + 1, found, other, outcome.marker, budget - used)
        # Together the blocks may be taken for code, which costs more than their sum.
        if block is None or estimate_tokens("\n\n".join([*blocks, block])) > budget:
            break
        blocks.append(block)
        quoted.append(found)
        seen.add(found.text)
        if other and other.content in block:
            seen.add(other.content)
        used += _cost(block)
    results = structs.replace(outcome.results, count=len(quoted), results=[each.hit for each in quoted])
    text = "\n\n".join(blocks)
    tokens = max(used, estimate_tokens(text))
    return Context(**structs.asdict(results), text=text, tokens=tokens, budget=budget)


def _cost(block: str) -> int:
    return round(estimate_tokens(block) * _SAFETY) + _CITATION_TOKENS


def _fit(number: int, found: Found, other: Message | None, marker: Marker, room: int) -> str | None:
    size = _PASSAGE_CHARACTERS
    while size >= _SHORTEST_PASSAGE:
        block = _block(number, found, other, marker, size)
        if _cost(block) <= room:
            return block
        # Only the best hit is worth cutting to a scrap.
        size, other = (size * 2 // 3 if number == 1 or size > _COUNTERPART_CHARACTERS else 0), None
    return None


def _block(number: int, found: Found, other: Message | None, marker: Marker, size: int) -> str:
    hit = found.hit
    lines = [_quote(hit.kind, found.text, marker, found.passage, size)]
    if other:
        line = _quote(other.kind, other.content, marker, None, _COUNTERPART_CHARACTERS)
        lines.insert(len(lines) if hit.kind == "prompt" else 0, line)
    citation = f"[{number}] {hit.agent}, {(hit.timestamp or 'undated')[:10]}, id {hit.id}"
    return "\n".join([citation, *lines])


def _quote(kind: str, text: str, marker: Marker, passage: Span | None, size: int) -> str:
    window = best_window(text, marker.marks(text), passage, size)
    # On one line, so that quoted text can never pass for a citation.
    return f"{_SPEAKERS.get(kind, kind)}: {' '.join(excerpt(text, window).split())}"
