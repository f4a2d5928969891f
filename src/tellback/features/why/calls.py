"""Evidence from commands that made commits: the sha that they printed, and the subject that they gave."""

import re
from collections import defaultdict

from tellback.core.times import to_seconds
from tellback.features.why.commits import Commit
from tellback.features.why.evidence import CLOCK_SLACK, LONGEST_WAIT, Evidence, IsHome, window
from tellback.store import changes
from tellback.store.changes import Made
from tellback.store.database import Database

_LONGEST_CALL = 1800
_SHORTEST_SUBJECT = 8
_TELLING_SUBJECT = 20
_PULL_NUMBER = re.compile(r"\s*\(#\d+\)$")
_SHA = re.compile(r"\b[0-9a-f]{7,64}\b")


def add_commit_calls(
    database: Database, commit: Commit, is_home: IsHome, found: defaultdict[str, Evidence]
) -> None:
    subject = _plain(_PULL_NUMBER.sub("", commit.subject))
    squashed = _squashed_subjects(commit)
    for call in changes.changes_named(database, [""], *window(commit, LONGEST_WAIT)):
        is_related = call.session_id in found or is_home(call.cwd)
        is_near = any(
            -CLOCK_SLACK <= time - to_seconds(call.time) <= _LONGEST_CALL for time in _times(commit)
        )
        if call.change.operation not in ("commit", "delegate") or not (is_near or is_related):
            continue
        text = _plain(changes.call_text(database, call.row))
        printed_sha, ran_then = _outcome(database, call, commit) if is_near else (False, False)
        # "Initial commit" at the same moment may be another repository's.
        is_telling = is_related or len(subject) >= _TELLING_SUBJECT
        has_subject = bool(subject) and subject in text
        if call.change.operation == "delegate":
            facts = {"delegated": printed_sha}
        else:
            facts = {
                "printed_sha": printed_sha,
                "subject_at_the_time": has_subject and ran_then and is_telling,
            }
            facts["subject_earlier"] = has_subject and is_related and len(subject) >= _SHORTEST_SUBJECT
        facts["squashed"] = is_related and any(each in text for each in squashed)
        if shown := {fact for fact, holds in facts.items() if holds}:
            evidence = found[call.session_id]
            if evidence.commit_call is None or (
                ran_then and not evidence.facts & {"printed_sha", "delegated"}
            ):
                evidence.commit_call = call
            evidence.facts |= shown


def _squashed_subjects(commit: Commit) -> list[str]:
    """A squash lists the subjects that it was made from, or has the only one with a pull request's number."""
    lines = [line for line in commit.message.split("\n")[1:] if line.startswith("* ")]
    if _PULL_NUMBER.search(commit.subject):
        lines.append(_PULL_NUMBER.sub("", commit.subject))
    return [subject for line in lines if len(subject := _plain(line)) >= _TELLING_SUBJECT]


def _times(commit: Commit) -> tuple[float, float]:
    """A rebase keeps the first, and an amend sets the second."""
    return commit.author_time, commit.commit_time


def _outcome(database: Database, call: Made, commit: Commit) -> tuple[bool, bool]:
    """Whether the call made the commit and printed its sha, and whether it ran at the commit's time.

    A session that rebases prints shas too, so the commit must have been written while the call ran.
    """
    results = changes.results_from(database, call.row, limit=3)
    started = to_seconds(call.time) - CLOCK_SLACK
    # A slow command's output can come with a later call.
    ended = max((to_seconds(result.time) for result in results[:1] if result.time), default=started + 60)
    last_ended = max([ended, *(to_seconds(result.time) for result in results if result.time)])
    is_amend = "--amend" in changes.call_text(database, call.row)
    times = _times(commit) if is_amend else (commit.author_time,)
    ran_then = any(started <= time <= last_ended + CLOCK_SLACK for time in times)
    shas = (sha for result in results for sha in _SHA.findall(result.text))
    return ran_then and any(str(commit.sha).startswith(sha) for sha in shas), ran_then


def _plain(text: str) -> str:
    """Quotes and escapes differ between a command and the message that it made."""
    return " ".join(re.findall(r"[^\W_]+", text.replace("\\n", " "))).casefold()
