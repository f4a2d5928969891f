"""What a session starts with: where the last work on its branch stopped, and the rules that no file has."""

from collections.abc import Iterator

from tellback.core.records import JOURNAL_TOOL
from tellback.core.results import RecallItem
from tellback.features.recall.items import Scope
from tellback.features.recall.summary import Focus, summarise
from tellback.features.rules import is_covered, rules_of
from tellback.store import activity
from tellback.store.activity import Wanted
from tellback.store.instructions import instructions

_SESSIONS_TRIED = 3


def brief(scope: Scope) -> Iterator[RecallItem]:
    branch = scope.checkout.branch() if scope.checkout else None
    with scope.agent.read() as database:
        skipped = {scope.session_id, *activity.titles(database, JOURNAL_TOOL)}
        ids = [
            id
            for id in activity.wanted_sessions(database, Wanted(stop=scope.stop, branch=branch))
            if id not in skipped
        ]
        last = next(
            filter(None, (summarise(database, scope, id, Focus()) for id in ids[:_SESSIONS_TRIED])), None
        )
        said = [
            each for each in instructions(database, None, scope.stop) if each.session_id != scope.session_id
        ]
    if last:
        last.text = f"The last session{' on this branch' if branch else ''}. {last.text}"
        yield last
    written = scope.checkout.instructions() if scope.checkout else ""
    for rule in sorted(rules_of(scope.agent.id, said), key=lambda rule: -rule.count):
        if rule.is_firm and not is_covered(rule.text, written):
            times = f" {rule.count} times" if rule.count > 1 else ""
            text = f'The user said{times}: "{rule.text}"'
            yield RecallItem(id=rule.id, session_id=rule.session_id, timestamp=rule.last, text=text)
