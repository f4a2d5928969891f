"""Replays a project's history, and tells what recall would have said at prompts and failures."""

from collections.abc import Iterator

from tellback.agents.agent import LocalAgent
from tellback.core.prompts import gist, has_substance, own_words
from tellback.core.results import Backtest, Handed, RecallMoment
from tellback.features.recall.failure import known_fix
from tellback.features.recall.items import Scope, framed
from tellback.features.recall.related import related
from tellback.features.sessions.recap import text_of
from tellback.search.local import LocalBackend
from tellback.store import activity, fixes
from tellback.store.activity import Wanted

_CAUSE_CHARACTERS = 160


def backtest(backend: LocalBackend, agent: LocalAgent, limit: int) -> Backtest:
    """Replay the last `limit` sessions, each moment knowing only what came before it."""
    with agent.read() as database:
        ids = activity.wanted_sessions(database, Wanted())[:limit]
    report = Backtest(sessions=len(ids))
    for session_id in ids:
        for moment, time, cause in list(_moments(agent, session_id)):
            scope = Scope(agent, time, session_id=session_id)
            is_prompt = moment == "prompt"
            report.prompts += is_prompt
            report.failures += not is_prompt
            if items := framed(
                moment, related(backend, scope, cause) if is_prompt else known_fix(scope, cause)
            ).items:
                handed = Handed(time=time, agent=agent.id, session_id=session_id, moment=moment, items=items)
                handed.cause = gist(own_words(cause), _CAUSE_CHARACTERS)
                report.handed.append(handed)
    report.handed.sort(key=lambda each: each.time, reverse=True)
    return report


def _moments(agent: LocalAgent, session_id: str) -> Iterator[tuple[RecallMoment, str, str]]:
    """Yield the first prompt of substance, and the first time of each error, with its signature."""
    with agent.read() as database:
        steps = [step for step in activity.steps(database, session_id, "", "~") if step.time]
        prompts = ((step, text_of(database, step.row)) for step in steps if step.kind == "prompt")
        if first := next((each for each in prompts if has_substance(each[1])), None):
            yield "prompt", first[0].time, first[1]
        errors = {signature: time for time, signature in reversed(fixes.errors_in(database, session_id))}
    yield from (("failure", time, signature) for signature, time in errors.items())
