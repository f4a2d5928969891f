"""Finds a project's decisions, and which of them a later one changed.

Search can take "let's" or "should be" for a decision, as the query has chosen the subject. With no query,
nearly all of those are steps of the work ("let's run the tests"). So only these count here: an answer to a
tool's question, a choice that the person words as one, and what a reply itself calls a decision.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tellback.core.prompts import gist, own_words, questions_in, substance
from tellback.core.results import Decision
from tellback.search.query import content_stems
from tellback.search.turns import changes_anything, decisions_in, sentences, stated, supersedes
from tellback.store import overview
from tellback.store.database import Database
from tellback.store.overview import Statement

_MOST_READ = 2000
_MOST_COMPARED = 300
# A longer prompt is mostly pasted text.
_LONGEST_PROMPT = 1500
_FEWEST_WORDS = 4
_QUOTED_CHARACTERS = 280

_CHOOSES = re.compile(
    r"\b(?:let's|we(?:'ll| will)) (?:use|keep|store|go with|stick with|switch|drop|replace)\b"
    r"|\b(?:we|i)(?:'ve| have)? (?:decided|chose|settled on)\b|\b(?:change of plan|changed my mind)\b"
    r"|^(?:use|keep|store|run|put)\b.*\b(?:instead of|rather than)\b|^switch \w.*\bfrom\b.*\bto\b",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"^\W*(?:(?:(?:design|final) )?(?:decision|decided|settled)\**:|we (?:decided|chose|settled on)\b)",
    re.IGNORECASE,
)
# Every reply that `_ANNOUNCES` matches has one of these.
_REPLY_WORDS = "decision OR decided OR settled OR chose"
_ONLY_AGREES = re.compile(r"looks (?:good|right)|lgtm|continue|proceed", re.IGNORECASE)
_RECOMMENDED = re.compile(r" ?\(Recommended\)$")


class _Candidate(NamedTuple):
    decision: Decision
    is_plain: bool
    """It is worded as a decision. Any other is listed only if a plain one takes it back."""


def decisions(database: Database) -> list[Decision]:
    """Return them, newest first. Of the same words said twice, the later are kept."""
    said = overview.statements(database, _REPLY_WORDS, _MOST_READ)
    latest: dict[tuple[str | None, str], _Candidate] = {}
    for statement in reversed(said):
        for each in _candidates(database, statement):
            latest.setdefault((each.decision.question, each.decision.text), each)
    found = list(latest.values())[:_MOST_COMPARED]
    for place, (later, is_plain) in enumerate(found):
        if is_plain and changes_anything(later.text):
            subject = content_stems(later.text)
            for earlier, _ in found[place + 1 :]:
                if earlier.id != later.id and supersedes(later.text, earlier.text, subject):
                    earlier.superseded_by = later.id  # in the end, the first that changed it
    return [decision for decision, is_plain in found if is_plain or decision.superseded_by]


def _candidates(database: Database, said: Statement) -> Iterator[_Candidate]:
    def quote(text: str, question: str | None = None, *, is_plain: bool = True) -> _Candidate:
        decision = Decision(
            text=gist(text, _QUOTED_CHARACTERS),
            question=question and _shortened(question),
            kind=said.kind,
            id=said.id,
            session_id=said.session_id,
            timestamp=said.timestamp,
        )
        return _Candidate(decision, is_plain)

    if said.kind == "reply":
        announced = filter(_ANNOUNCES.match, stated(said.text))
        yield from (quote(each) for each in announced if _has_subject(each))
    elif questions := questions_in(overview.call_answered(database, said.row)):
        for question, answer in _paired(questions, said.text):
            if not _ONLY_AGREES.match(answer):
                yield quote(_RECOMMENDED.sub("", answer), question)
    elif len(words := own_words(said.text)) <= _LONGEST_PROMPT:
        loose = decisions_in(words)
        for each in stated(words):
            if ((is_plain := bool(_CHOOSES.search(each))) or each in loose) and _has_subject(each):
                yield quote(each, is_plain=is_plain)


def _paired(questions: list[str], reply: str) -> list[tuple[str, str]]:
    """Give each question its line of the reply. If they do not pair up, all are quoted together."""
    answers = reply.strip().split("\n")
    if len(answers) != len(questions):
        return [(" ".join(questions), reply)]
    return list(zip(questions, answers, strict=True))


def _shortened(question: str) -> str:
    """Cut a long question down to the sentences that ask, as the background often comes first."""
    asking = [each for each in sentences(question) if each.endswith("?")]
    is_long = len(question) > _QUOTED_CHARACTERS
    return gist(" ".join(asking) if is_long and asking else question, _QUOTED_CHARACTERS)


def _has_subject(sentence: str) -> bool:
    return substance(sentence) >= _FEWEST_WORDS
