"""Picks the messages that give the reason for a change. No model is asked.

The last messages before a commit are mostly chatter about tests. The reason lies around the turn of the
edits: the prompt or plan, the proposal that it approved, and the explanation given. Of several candidates,
the one with the passage closest to the commit's own words is taken.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tellback.core.results import ReasonPart
from tellback.embedding.passages import PASSAGE_CHARACTERS, cut_passages
from tellback.features.why.evidence import Evidence
from tellback.store.changes import Said
from tellback.store.keywords import tokenize

# A prompt of nothing but these moves the work on, and gives no reason.
_NUDGE_WORDS = """
a again agree ahead all alright also and approved both can carry changes commit committed continue cool
could do done everything fine fix for from go going good great implement it its just k keep let lets lgtm
looks make me nice no now of ok okay on one option perfect please pls proceed push right s same ship so
sounds start sure thank thanks that the them then these this those to too try up we with y yeah yep yes you
yup
"""
_CHOICE = re.compile(
    r"\b(?:option|approach|variant|go with) #?([a-e\d])\b(?<!with a)"
    r"|^(?:(?:let'?s )?do )?\(?([a-e\d])\)?(?:[.,!]| please|$)",
    re.IGNORECASE,
)
_ITEM = r"^[#*\s-]{{0,8}}?(?:(option|approach|variant) {0}\b|\(?{0}[.):])"
_ASSENT = re.compile(
    r"(?:yes|yeah|yep|sure|ok|okay|please do|do (?:it|that)|go ahead)\b.{0,30}\Z", re.IGNORECASE
)
_OFFER_CHARACTERS = 300
_TELLING_PROMPT_WORDS = 6
_SHORTEST_REPLY = 80
_LONGEST_TEXT = 30_000
_MESSAGES_BACK = 300
_ON_TOPIC = 0.2
# For each turn further back.
_FADING = 0.95
# A passage that names the commit's sha reports that it was made, and seldom why.
_REPORT_SHARE = 0.6


class Topic(NamedTuple):
    """What a change is about."""

    stems: dict[str, float]
    sha: str | None
    path: str | None


class Quote(NamedTuple):
    row: int
    part: ReasonPart
    passage: tuple[int, int]


class _Candidate(NamedTuple):
    said: Said
    turn: int
    score: float
    passage: tuple[int, int]


def pick_reason(dialogue: list[Said], evidence: Evidence, topic: Topic) -> list[Quote]:
    """Return the messages that give the reason, in the order of the conversation."""
    times = [said.time for said in dialogue if said.kind == "prompt"]
    turn = _main_turn(times, evidence, topic.path)
    candidates = _score(dialogue, turn, topic)
    own = [each for each in candidates if each.turn == turn]
    earlier = [
        each._replace(score=each.score * _FADING ** (turn - each.turn - 1))
        for each in candidates
        if each.turn < turn
    ]

    opening = next(
        (each for each in own if each.said.kind == "prompt" and not is_nudge(each.said.text)), None
    )
    request = _best(each for each in earlier if each.said.kind == "prompt" and not is_nudge(each.said.text))
    plan = _best(
        each for each in earlier + own if each.said.kind == "plan" and not _is_checklist(each.said.text)
    )
    proposal = _best(each for each in earlier if _is_substantial_reply(each))
    explanation = _best(filter(_is_substantial_reply, own)) or _best(e for e in own if e.said.kind == "reply")

    # A prompt that says in full what it wants needs nothing from before it.
    bar = max(_ON_TOPIC, 1.2 * opening.score) if opening else _ON_TOPIC
    is_vague = not opening or len(opening.said.text.split()) < _TELLING_PROMPT_WORDS
    is_last_word = proposal and not opening and proposal.turn == turn - 1
    is_asked_for = request and (request.score >= bar or (is_vague and _is_latest(request, earlier)))
    approved = _approved(candidates, turn)
    proposal = proposal if proposal and (is_last_word or proposal.score >= bar) else None
    chosen: list[tuple[_Candidate | None, ReasonPart]] = [
        (opening, "prompt"),
        (request if is_asked_for else None, "prompt"),
        (plan if plan and (plan.turn >= turn - 1 or plan.score >= bar) else None, "plan"),
        (approved or proposal, "proposal"),
        (explanation, "explanation"),
    ]
    return sorted(Quote(each.said.row, part, each.passage) for each, part in chosen if each)


def _approved(candidates: list[_Candidate], turn: int) -> _Candidate | None:
    """Return the proposal that the turn's prompt picks by its label, or the offer to which it says yes."""
    prompt = next(
        (each.said.text for each in candidates if each.turn == turn and each.said.kind == "prompt"), ""
    )
    replies = [
        each for each in reversed(candidates) if turn - 3 <= each.turn < turn and each.said.kind != "prompt"
    ]
    if label := _CHOICE.search(prompt.strip()):
        for each in replies:
            if items := list(re.finditer(_ITEM.format(label[1] or label[2]), each.said.text, re.I | re.M)):
                start = max(items, key=lambda item: bool(item[1])).start()
                after = re.compile(_ITEM.format(r"[a-e\d]"), re.I | re.M).finditer(each.said.text, start + 1)
                stop = next(
                    (item.start() for item in after if item.start() > start + 20), len(each.said.text)
                )
                return each._replace(passage=(start, min(stop, start + PASSAGE_CHARACTERS)))
    is_offer = replies and replies[0].turn == turn - 1 and "?" in replies[0].said.text[-_OFFER_CHARACTERS:]
    return replies[0] if is_offer and _ASSENT.match(prompt) and _is_substantial_reply(replies[0]) else None


def is_nudge(text: str) -> bool:
    """Return whether a prompt only moves the work on, like "yes, go ahead"."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    is_bare_command = text.startswith("/") and len(text.split()) == 1
    return is_bare_command or set(words) <= set(_NUDGE_WORDS.split())


def _main_turn(prompt_times: list[str], evidence: Evidence, path: str | None) -> int:
    """Return the turn in which most of the change was made. Turn 0 is all before the first prompt."""
    weights: defaultdict[int, float] = defaultdict(float)
    for row, made in evidence.edits.items():
        weights[bisect_right(prompt_times, made.time)] += evidence.weight_of(row, path)
    if evidence.commit_call and not any(weights.values()):
        return bisect_right(prompt_times, evidence.commit_call.time)
    return max(weights, key=weights.__getitem__, default=0)


def _score(dialogue: list[Said], last_turn: int, topic: Topic) -> list[_Candidate]:
    """Return each message up to that turn, with the share of the topic in its best passage."""
    numbered, turn = [], 0
    for said in dialogue:
        turn += said.kind == "prompt"
        if turn <= last_turn:
            numbered.append((said, turn))
    numbered = numbered[:1] + numbered[1:][-_MESSAGES_BACK:]
    passages = [_topical_stems(said.text[:_LONGEST_TEXT], topic) for said, _ in numbered]
    # A word that the whole session is about does not single out this change.
    spread = Counter(stem for message in passages for stems in message.values() for stem in stems)
    count = sum(map(len, passages))
    worth = {stem: weight * math.log(1 + count / (1 + spread[stem])) for stem, weight in topic.stems.items()}
    total = sum(weight for stem, weight in worth.items() if spread[stem]) or 1

    def share(said: Said, span: tuple[int, int], stems: set[str]) -> float:
        is_report = topic.sha and topic.sha[:7] in said.text[span[0] : span[1]]
        return sum(worth[stem] for stem in stems) / total * (_REPORT_SHARE if is_report else 1)

    candidates = []
    for (said, turn), message in zip(numbered, passages, strict=True):
        shares = {span: share(said, span, stems) for span, stems in message.items()}
        best = max(shares, key=shares.__getitem__, default=(0, 0))
        candidates.append(_Candidate(said, turn, shares.get(best, 0), best))
    return candidates


def _topical_stems(text: str, topic: Topic) -> dict[tuple[int, int], set[str]]:
    return {
        (start, stop): {stem for _, _, stem in tokenize(text[start:stop].encode())} & topic.stems.keys()
        for start, stop in cut_passages(text)
    }


def _best(candidates: Iterable[_Candidate]) -> _Candidate | None:
    """Return the candidate with the highest score, and of equals the last."""
    return max(reversed(list(candidates)), key=lambda each: each.score, default=None)


def _is_latest(request: _Candidate, earlier: list[_Candidate]) -> bool:
    """Return whether only nudges came between it and the edits, and too few for the work to move on."""
    later = [each.said for each in earlier if each.turn > request.turn and each.said.kind == "prompt"]
    return len(later) <= 2 and all(is_nudge(said.text) for said in later)


def _is_substantial_reply(candidate: _Candidate) -> bool:
    return candidate.said.kind == "reply" and len(candidate.said.text) >= _SHORTEST_REPLY


def _is_checklist(text: str) -> bool:
    """Return whether a plan is only a list of steps to tick off, as most of Codex's are."""
    return 2 * text.count("- [") > text.count("\n")
