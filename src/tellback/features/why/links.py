"""Judges evidence: how sure a link is, and what to say of it."""

from typing import NamedTuple

from tellback.agents.agent import LocalAgent
from tellback.core.results import Confidence, Link
from tellback.features.why.evidence import FACTS, Evidence

# Matching any one line links more than half of all commits to sessions that had no part in them.
_LIKELY_COVERAGE = 0.2
_LIKELY_WEIGHT = 1.5
# A commit of a line or two can only be matched whole.
_SMALL_COMMIT_COVERAGE = 0.75
_SMALL_COMMIT_WEIGHT = 0.3
# One session's share of a large squash can be small, and still be far beyond chance.
_BEYOND_CHANCE_WEIGHT = 25
_POSSIBLE_WEIGHT = 1.0
_POSSIBLE_COVERAGE = 0.05

_ORDER: tuple[Confidence, ...] = ("certain", "likely", "possible")


class Match(NamedTuple):
    """A link, with the agent and the evidence behind it."""

    agent: LocalAgent
    link: Link
    evidence: Evidence


def judge(agent: LocalAgent, session_id: str, evidence: Evidence) -> Match | None:
    """Return the link that the evidence supports, or None if it is too weak."""
    confidence = _confidence(evidence)
    if confidence is None:
        return None
    link = Link(agent=agent.id, session_id=session_id, confidence=confidence, evidence=_in_words(evidence))
    return Match(agent, link, evidence)


def best_first(matches: list[Match]) -> list[Match]:
    """Return the matches, surest first. A session that two agents hold is named once."""
    ordered = sorted(
        matches, key=lambda match: (_ORDER.index(match.link.confidence), -match.evidence.coverage)
    )
    best: dict[str, Match] = {}
    for match in ordered:
        best.setdefault(match.link.session_id, match)
    # Once the author is known, a session that may have touched the same file is only noise.
    is_explained = any(match.evidence.coverage >= _SMALL_COMMIT_COVERAGE for match in ordered)
    return [
        match
        for match in best.values()
        if match.link.confidence != "possible" or not is_explained or match is ordered[0]
    ]


def _confidence(evidence: Evidence) -> Confidence | None:
    coverage, weight = evidence.coverage, evidence.weight
    if evidence.facts & {"printed_sha", "subject_at_the_time"}:
        return "certain"
    if (
        (coverage >= _LIKELY_COVERAGE and weight >= _LIKELY_WEIGHT)
        or (coverage >= _SMALL_COMMIT_COVERAGE and weight >= _SMALL_COMMIT_WEIGHT)
        or weight >= _BEYOND_CHANCE_WEIGHT
        or evidence.facts & {"delegated", "squashed", "wrote_the_line"}
        or (evidence.facts and coverage >= _POSSIBLE_COVERAGE)
    ):
        return "likely"
    if (
        (weight >= _POSSIBLE_WEIGHT and coverage >= _POSSIBLE_COVERAGE)
        or evidence.touched_files
        or evidence.facts
    ):
        return "possible"
    return None


def _in_words(evidence: Evidence) -> str:
    parts = [
        *[(True, words) for fact, words in FACTS.items() if fact in evidence.facts][:1],
        (evidence.lines, f"wrote or removed {evidence.lines:,} of its lines"),
        (evidence.whole_files, f"deleted or moved {evidence.whole_files} of its files"),
        (evidence.touched_files, f"ran a command on {evidence.touched_files} of its files"),
    ]
    told = "; ".join(words for holds, words in parts if holds)
    return f"{told} ({evidence.coverage:.0%} of the change)" if evidence.coverage >= 0.005 else told
