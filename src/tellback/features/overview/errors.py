"""The errors that came up in several sessions, each with its latest fix."""

from collections.abc import Iterator

from tellback.core.failures import error_line
from tellback.core.results import Fix, RecurringError
from tellback.features.recall.failure import has_many_causes, is_clear
from tellback.store import fixes, overview, reading
from tellback.store.database import Database

_MOST_SIGNATURES = 40
_MOST_TRIED = 12
# Without a fix to tell of, an error of fewer sessions is mostly a coincidence.
_FEWEST_UNFIXED = 3


def recurring_errors(database: Database) -> Iterator[RecurringError]:
    """Yield them, the most widespread first."""
    listed: list[str] = []
    for signature, times, sessions, _ in overview.repeated_errors(database, _MOST_SIGNATURES):
        # A task runner puts its own prefix before the same error.
        is_listed = any(signature.endswith(each) or each.endswith(signature) for each in listed)
        if is_listed or has_many_causes(signature):
            continue
        listed.append(signature)
        rows = fixes.errors_with(database, signature)[:_MOST_TRIED]
        found = ((row, fixes.fix_of(database, row)) for row in rows)
        row, fix = next(((row, fix) for row, fix in found if fix and _is_cure(fix)), (rows[0], None))
        if fix is None and sessions < _FEWEST_UNFIXED:
            continue
        said = reading.read_messages(database, "", [row])[row]
        yield RecurringError(
            text=error_line(said.content, has_failed=said.is_error) or signature,
            id=said.id,
            session_id=said.session_id,
            timestamp=said.timestamp,
            count=times,
            sessions=sessions,
            fix=fix,
        )


def _is_cure(fix: Fix) -> bool:
    """Tell whether a few changes made the very command pass. One that is only like it may pass anyway."""
    is_same = fix.passed.endswith(fix.failed) or fix.failed.endswith(fix.passed)
    return is_same and is_clear(fix) and bool(fix.edited or fix.commands)
