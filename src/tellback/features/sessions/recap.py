"""Tells what a session did, or did in a period: its length, cost, files and commits, and quotations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from msgspec import structs

from tellback.agents.agent import LocalAgent, ask_each
from tellback.core.prompts import gist, has_substance, own_words, questions_in, request_in, without_opener
from tellback.core.results import Recap, Session
from tellback.core.times import to_seconds
from tellback.features.sessions import resume_command
from tellback.search.query import content_stems
from tellback.store import activity, reading, responses
from tellback.store.activity import Step, Wanted
from tellback.store.database import Database
from tellback.usage.prices import PriceTable

_QUOTED_CHARACTERS = 200
_LAST_ASKED_CHARACTERS = 120
_RESULT_CHARACTERS = 260
_SHORTEST_RESULT = 200
# A longer silence is a break, and no part of the session's length.
_LONGEST_PAUSE_SECONDS = 30 * 60

_COMMITTED = re.compile(r"^\[[^\[\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)
_COMMIT_MESSAGE = re.compile(
    r"""\bgit\b[^\n;&|]{0,200} commit\b[^\n;&|]{0,200}?(?:<<\S+\s+|-[a-z]*m ["'](?!\$\())([^\n"]+)"""
)
# How many messages or turns are read in search of one worth quoting. A long session may have none.
_MOST_READ = 200
# Outside the project, these hold scratch files and the tool's own plans and notes.
_NOT_WORK = re.compile(r"[*$]|^(?=[/~]|\w:/|\[\[).*/(?:\.\w(?!.*worktrees/)|te?mp/)", re.IGNORECASE)


def recaps(
    agents: Sequence[LocalAgent], sessions: Sequence[Session], wanted: Wanted, prices: PriceTable
) -> list[Recap]:
    """Return the recap of each session, in the same order."""
    holders = {session.agent for session in sessions}

    def ask(agent: LocalAgent, database: Database) -> list[Recap]:
        return recaps_in(database, [each for each in sessions if each.agent == agent.id], wanted, prices)

    answers = ask_each([agent for agent in agents if agent.id in holders], ask)
    made = {(each.agent, each.session_id): each for _, found in answers for each in found}
    return [made[key] for each in sessions if (key := (each.agent, each.session_id)) in made]


def recaps_in(
    database: Database, sessions: Sequence[Session], wanted: Wanted, prices: PriceTable
) -> list[Recap]:
    changes = activity.changes_by_call(database, [session.session_id for session in sessions])
    made = {}
    for session in sessions:
        recap = made[session.session_id] = Recap(**structs.asdict(session), resume=resume_command(session))
        steps = activity.steps(database, session.session_id, *wanted.period)
        branches = [session.branch, *activity.later_branches(database, session.session_id, wanted.period[1])]
        recap.branches = list(dict.fromkeys(filter(None, reversed(branches))))[::-1]
        _add_times(recap, steps)
        _add_work(recap, database, steps, changes)
        last_request = _add_quotations(recap, database, [step for step in steps if step.is_main])
        earlier = [step for step in steps if not last_request or step.row < last_request]
        result = _main_result(database, earlier, changes, f"{recap.title} {recap.asked}")
        recap.main_result = None if result.startswith((recap.ended or "\0")[:40]) else result or None
    for part in responses.sums(
        database, "session", prices.thresholds_of, start=wanted.start, stop=wanted.stop
    ):
        if part.group in made:
            recap, cost = made[part.group], prices.cost(part.tokens, part.prompt_size)
            if cost is None:
                recap.unpriced_responses += part.responses
            else:
                recap.cost = round((recap.cost or 0) + cost, 6)
    return list(made.values())


def text_of(database: Database, row: int) -> str:
    return reading.read_messages(database, "", [row])[row].content


def _add_times(recap: Recap, steps: list[Step]) -> None:
    if times := sorted(step.time for step in steps if step.time):
        gaps = (later - earlier for earlier, later in pairwise(map(to_seconds, times)))
        recap.active_seconds = round(sum(gap for gap in gaps if gap <= _LONGEST_PAUSE_SECONDS))
        recap.active_from, recap.active_until = times[0], times[-1]


def _add_work(
    recap: Recap, database: Database, steps: list[Step], changes: dict[int, list[tuple[str, str]]]
) -> None:
    results = {step.call_id: step for step in steps if step.kind == "tool_result" and step.call_id}
    files: list[str] = []
    for step in steps:
        result = results.get(step.call_id or "")
        for operation, path in changes.get(step.row, ()):
            if operation == "commit" and step is not steps[-1]:  # an empty result is not stored
                recap.commits += _commits(database, step, result)
            elif path and not (result and result.is_error) and not _NOT_WORK.search(path):
                files.append(path)
    recap.files = list(dict.fromkeys(files))


def _commits(database: Database, call: Step, result: Step | None) -> list[str]:
    """Return the commits that git reported, or else those of a quiet command that did not fail."""
    output = text_of(database, result.row) if result else ""
    reported = [f"{sha} {subject.strip()}" for sha, subject in _COMMITTED.findall(output)]
    if reported or (result and result.is_error) or "nothing to commit" in output:
        return reported
    return [subject.strip(" '") for subject in _COMMIT_MESSAGE.findall(text_of(database, call.row))]


def _add_quotations(recap: Recap, database: Database, steps: list[Step]) -> int:
    """Quote the first request, the last one and the ending. Return the last request's row, or 0."""

    def said(steps: Iterable[Step], *kinds: str) -> Iterator[tuple[Step, str]]:
        wanted = islice((step for step in steps if step.kind in kinds), _MOST_READ)
        return ((step, text_of(database, step.row)) for step in wanted)

    def requests(steps: Iterable[Step], *kinds: str) -> Iterator[tuple[int, str]]:
        # A command with arguments, such as "/release minor", says what was asked, though it makes no title.
        for step, text in said(steps, *kinds):
            words = request_in(step.kind, text)
            if has_substance(words) or (words and text.startswith("/")):
                yield step.row, text if text.startswith("/") else words

    prompts = ((step.row, words) for step, text in said(steps, "prompt") if (words := own_words(text)))
    first, asked = next(chain(requests(steps, "prompt", "plan"), prompts), (0, ""))
    recap.asked = gist(asked, _QUOTED_CHARACTERS) or None
    last_row = 0
    if ending := last_words(database, steps):
        recap.ended = gist(without_opener(text_of(database, ending.row)), _QUOTED_CHARACTERS) or None
        # Under the first request alone, "Fixed" would seem to be about that.
        answers = dict(answered_questions(database, steps))
        later = (step for step in reversed(steps) if first < step.row < ending.row and step not in answers)
        row, last = next(requests(later, "prompt"), (0, asked))
        if last != asked:
            last_row, recap.last_asked = row, gist(last, _LAST_ASKED_CHARACTERS)
    doing = [step.kind for step in steps if step.kind in ("reply", "plan", "tool_call")]
    recap.stopped_midway = doing[-1:] == ["tool_call"]
    return last_row


def _main_result(
    database: Database, steps: list[Step], changes: dict[int, list[tuple[str, str]]], subject: str
) -> str:
    """Quote the conclusion that speaks most of the subject and ends most work, which the last seldom does."""
    turns: list[tuple[set[str], list[Step]]] = [(set(), [])]
    for step in steps:
        if step.is_main and step.kind == "prompt":
            turns.append((set(), []))
        files, replies = turns[-1]
        files.update(
            path
            for how, path in changes.get(step.row, ())
            if how in ("add", "update") and not _NOT_WORK.search(path)
        )
        replies += [step] * (step.is_main and step.kind == "reply")
    wanted, rated = content_stems(subject), []
    for files, replies in sorted(turns, key=lambda turn: len(turn[0]))[-_MOST_READ:]:
        # The last few, since a turn's summary is often followed by a word on a background task.
        text = max((text_of(database, step.row) for step in reversed(replies[-3:])), key=len, default="")
        if len(text) >= _SHORTEST_RESULT:
            quoted = gist(without_opener(text), _RESULT_CHARACTERS)
            worth = (1 + len(files)) * (1 + len(content_stems(quoted) & wanted)) ** 2
            rated.append((worth, len(text), quoted))
    return max(rated)[2] if rated else ""


def last_words(database: Database, steps: Sequence[Step]) -> Step | None:
    """Return the last reply or plan that says more than "Done.", or else the last one."""
    replies = [step for step in reversed(steps) if step.kind in ("reply", "plan")]
    telling = (step for step in replies[:_MOST_READ] if has_substance(text_of(database, step.row)))
    return next(telling, replies[0] if replies else None)


def answered_questions(database: Database, steps: list[Step]) -> Iterator[tuple[Step, str]]:
    """Yield each prompt that answers a tool's questions, with those."""
    calls = {step.call_id: step for step in steps if step.kind == "tool_call"}
    for result, step in pairwise(steps):
        is_answer = step.kind == "prompt" and result.kind == "tool_result" and result.call_id in calls
        if is_answer and (found := questions_in(text_of(database, calls[result.call_id].row))):
            yield step, " ".join(found)
