"""Quotes what another tool needs to go on with a session: the goal, decisions, files, and what was left."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

from tellback.agents.agent import LocalAgent
from tellback.core.errors import NotFound
from tellback.core.prompts import gist, has_substance, own_words, request_in, substance
from tellback.core.results import Handover
from tellback.core.text import estimate_tokens
from tellback.features.sessions.recap import answered_questions, last_words, recaps_in, text_of
from tellback.store import activity, reading
from tellback.store.activity import Step, Wanted
from tellback.store.database import Database
from tellback.usage.prices import PriceTable

MOST_TOKENS = 2000
# The most that a part may take. Decisions get what the others leave.
_ABOUT, _GOAL, _PLAN, _FILES, _COMMITS, _TASKS, _LAST_PROMPT, _LAST_REPLY = (
    150,
    300,
    250,
    180,
    100,
    120,
    80,
    350,
)
_HEADINGS = 130
_DECISION_CHARACTERS = 300
# An item of a Markdown checklist, or of a call that writes a list of tasks.
_OPEN_TASK = re.compile(
    r"^ *[-*] \[ \] (.+)"
    r"|^(?:content|description): (.+)\n(?:activeForm: .*\n)?status: (?:pending|in_progress)",
    re.MULTILINE,
)
_QUESTION = re.compile(r"[^\n]*[?？]")


def hand_over(agent: LocalAgent, session_id: str, prices: PriceTable) -> Handover:
    with agent.read() as database:
        session = reading.read_session(database, agent.id, session_id)
        if session is None:
            raise NotFound(f"{session_id} has just been removed; choose another session.")
        [recap] = recaps_in(database, [session], Wanted(), prices)
        steps = [step for step in activity.steps(database, session_id, *Wanted().period) if step.is_main]
        said = {
            step: text_of(database, step.row) for step in steps if step.kind in ("prompt", "reply", "plan")
        }
        ending, tasks = last_words(database, steps), _open_tasks(database, session_id)
        questions = dict(answered_questions(database, steps))

    asked = {
        step: words for step in said if step.kind != "reply" and (words := request_in(step.kind, said[step]))
    }
    goal = next((step for step in asked if has_substance(asked[step])), next(iter(asked), None))
    plans = [step for step in asked if step.kind == "plan" and step not in (goal, ending)]
    prompts = [step for step in asked if step.kind == "prompt" and step != goal]
    # An answer to a tool's question is a decision, and means nothing without the question.
    last = prompts.pop() if prompts and prompts[-1] not in questions else None
    facts = (recap.agent, recap.tool, *recap.branches[-1:], (recap.last_activity or "")[:10], session_id)
    about = f"# Handover: {gist(recap.title or 'Untitled session', 80)}\n{gist(' · '.join(facts), 200)}"
    parts = {
        "Goal": _quoted(asked[goal], _GOAL) if goal else "",
        "Last plan": _quoted(asked[plans[-1]], _PLAN) if plans else "",
        "Decisions and later requests": "",
        "Files edited": _listed(recap.files, _FILES),
        "Commits": _listed(recap.commits, _COMMITS),
        "Tasks left open": _listed(tasks, _TASKS),
        "Last request": _quoted(asked[last], _LAST_PROMPT) if last else "",
        "Last words, before it stopped midway" if recap.stopped_midway else "Last words": (
            _quoted(said[ending], _LAST_REPLY) if ending else ""
        ),
    }
    about = _fitted(about, _ABOUT)
    room = MOST_TOKENS - _HEADINGS - sum(map(_cost, [about, *parts.values()]))
    parts["Decisions and later requests"] = _listed(_decisions(said, set(prompts), questions), room)
    note = "All below is quoted from that session. Check it against the files before relying on it."
    text = "\n\n".join([about, note, *(f"## {heading}\n{part}" for heading, part in parts.items() if part)])
    return Handover(session_id=session_id, agent=agent.id, text=text, tokens=_cost(text))


def _decisions(said: dict[Step, str], prompts: set[Step], asked_by_tool: dict[Step, str]) -> Iterator[str]:
    """Yield these prompts without the chores. A short answer comes with the question that it answers."""
    for before, step in pairwise(said):
        if step not in prompts:
            continue
        words = gist(own_words(said[step]), _DECISION_CHARACTERS)
        questions = _QUESTION.findall(said[before][-_DECISION_CHARACTERS:]) if before.kind == "reply" else []
        if step in asked_by_tool:
            yield f"Assistant: {gist(asked_by_tool[step], _DECISION_CHARACTERS)} User: {words}"
        elif questions and not has_substance(words):
            yield f"Assistant: {gist(questions[-1], _DECISION_CHARACTERS)} User: {words}"
        elif substance(words) > 1:
            yield f"User: {words}"


def _open_tasks(database: Database, session_id: str) -> list[str]:
    row = activity.last_task_list(database, session_id)
    return ["".join(task) for task in _OPEN_TASK.findall(text_of(database, row))] if row else []


def _cost(text: str) -> int:
    """Return a high estimate of the tokens, as tokenizers differ, and paths and code cost more than prose."""
    return max(estimate_tokens(text), -(-len(text.encode(errors="replace")) // 3))


def _fitted(text: str, room: int) -> str:
    if _cost(text) <= room:
        return text
    length = bisect_right(range(1, room * 3), room - 2, key=lambda length: _cost(text[:length]))
    return text[:length] + " […]"


def _quoted(text: str, room: int) -> str:
    """Quote a text. Of one too long the middle goes, since a reply ends with what is left to do."""
    lines = [f"> {line}" for line in text.split("\n") if line.strip()]
    if _cost(whole := "\n".join(lines)) <= room:
        return whole
    end = _last_that_fit(lines[1:], room // 3)
    start = _fitted("\n".join(lines[: len(lines) - len(end)]), room - sum(_cost(line) + 1 for line in end))
    return "\n".join([start, *end])


def _listed(items: Iterable[str], room: int) -> str:
    """List the last items that fit, and say how many came before."""
    lines = [f"- {' '.join(item.split())}" for item in items]
    kept = _last_that_fit(lines, room - 8)
    left_out = [f"({len(lines) - len(kept):,} earlier left out)"] if len(kept) < len(lines) else []
    return "\n".join([*left_out, *kept])


def _last_that_fit(lines: list[str], room: int) -> list[str]:
    for count, line in enumerate(reversed(lines)):
        room -= _cost(line) + 1
        if room < 0:
            return lines[len(lines) - count :]
    return lines
