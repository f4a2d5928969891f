"""`tellback sessions`, `resume` and `handover`: what was done, and how to go on with it."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from tellback.core.results import Recap, RestoreReport, Session
from tellback.ui.cli import options, output
from tellback.ui.cli.library import reading_library
from tellback.ui.cli.output import DONE, Line, suggestion
from tellback.ui.display import local_time, one_line, origin, recap_facts, recap_quotes, session_title

_LIMIT = 20
# A stand-up note must not lose part of its day.
_LIMIT_IN_A_PERIOD = 200
_SHORT_ID = 8
_INDENT = " " * 11


@click.command(
    "sessions",
    epilog=options.examples(
        "tellback sessions", "tellback sessions --since yesterday", "tellback sessions --file src/cart.py"
    ),
)
@options.agent
@options.tool
@options.since
@options.until
@options.branch
@options.file
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Show at most N sessions (default {_LIMIT}; with --since {_LIMIT_IN_A_PERIOD}).",
)
@options.team
@options.no_refresh
@options.as_json
def sessions_command(limit: int | None, team: bool, no_refresh: bool, as_json: bool, **filters: Any) -> None:
    """List what you did, by day and project.

    A session is one conversation. For each, it shows the length, cost, files and commits, what you
    asked and how it ended. With --since or --until, these cover only that period.
    """
    limit = limit or (_LIMIT_IN_A_PERIOD if filters["since"] else _LIMIT)
    with reading_library(no_refresh=no_refresh, team=team) as library:
        page = library.sessions(limit=limit, **filters) if team else library.recaps(limit=limit, **filters)

    if as_json:
        output.print_json({"sessions": page.items, "total": page.total})
    elif page.items:
        output.page_lines(_day_lines(page.items, page.total))
    elif flags := options.flags_given(filters):
        output.notice(f"No session fits. Try leaving out {' or '.join(flags)}.", style="")
    else:
        output.notice("There are no sessions yet; `tellback index PATH` reads a folder of logs.", style="")


def _last_active(session: Session) -> str:
    return (session.active_until if isinstance(session, Recap) else session.last_activity) or ""


def _day_lines(sessions: Sequence[Session], total: int) -> Iterator[Line]:
    days: dict[str, dict[str, list[Session]]] = {}
    for session in sorted(sessions, key=_last_active, reverse=True):
        day = local_time(_last_active(session), "%A %Y-%m-%d") or "Undated"
        days.setdefault(day, {}).setdefault(session.agent, []).append(session)
    for day, projects in days.items():
        yield Line((day, "bold underline"))
        for project, listed in projects.items():
            yield Line((one_line(project), "bold magenta"), margin="  ")
            for session in listed:
                yield from _session_lines(session, _short_id(session, sessions))
                yield Line()
    if total > len(sessions):
        yield Line((f"{len(sessions):,} of {total:,} sessions; a higher --limit lists more.", "dim"))
    yield suggestion("Read one:", *output.show_arguments(_short_id(sessions[0], sessions), sessions[0]))


def _short_id(session: Session, others: Sequence[Session]) -> str:
    """Return the start of an id. Those of some tools begin with the time, and need more to differ."""
    id = session.session_id
    is_random = id[_SHORT_ID : _SHORT_ID + 1] == "-" and id[14:15] == "4"
    is_alone = all(each.session_id == id or not each.session_id.startswith(id[:_SHORT_ID]) for each in others)
    return id[:_SHORT_ID] if is_random and is_alone else id


def _session_lines(session: Session, id: str) -> Iterator[Line]:
    time = f"{local_time(_last_active(session), '%H:%M'):7}"
    heading, quotes = recap_quotes(session) if isinstance(session, Recap) else (session_title(session), {})
    facts = recap_facts(session) if isinstance(session, Recap) else [session.tool, origin(session)]
    yield Line((time, "dim"), (heading, "bold"), margin="    ", fit="hang")
    for label, text in quotes.items():
        yield Line((f"{label}: ", "dim"), text, margin=_INDENT)
    yield Line(
        (one_line(id), "cyan"), ("".join(f" · {one_line(fact)}" for fact in facts), "dim"), margin=_INDENT
    )


@click.command("resume", epilog=options.examples("tellback resume 7c9e6679-7425"))
@click.argument("id")
@click.option(
    "--cwd", type=options.PATH, metavar="DIR", help="Resume it in this folder (default: the session's own)."
)
@options.agent
@options.no_refresh
@options.as_json
def resume_command(
    id: str, cwd: Path | None, agent: tuple[str, ...], no_refresh: bool, as_json: bool
) -> None:
    """Print the command that resumes a session.

    ID is an id from `tellback sessions` or `tellback search`. If Claude Code or Codex has deleted the
    session's log, Tellback puts it back first.
    """
    with reading_library(no_refresh=no_refresh) as library:
        report = library.resume(id, cwd=cwd, agent=agent)
    if report.files and not as_json:
        restored = Line(DONE, f"Restored its log, which {one_line(report.tool)} lacked.")
        output.print_lines([restored, *output.path_lines(report.files)], sys.stderr)
    output.notice(*report.notices)
    output.print_result(report, [Line((_shell_command(report), "cyan"), fit="whole")], as_json)


def _shell_command(report: RestoreReport) -> str:
    command = shlex.join(report.command)
    return command if Path(report.cwd) == Path.cwd() else f"cd {shlex.quote(report.cwd)} && {command}"


@click.command("handover", epilog=options.examples("tellback handover 7c9e6679-7425 > handover.md"))
@click.argument("id")
@options.agent
@options.no_refresh
@options.as_json
def handover_command(id: str, agent: tuple[str, ...], no_refresh: bool, as_json: bool) -> None:
    """Sum up a session, so that another tool can take over.

    It quotes the session's goal, decisions, files and unfinished work, in at most 2,000 tokens.
    ID is an id from `tellback sessions` or `tellback search`.
    """
    with reading_library(no_refresh=no_refresh) as library:
        handover = library.handover(id, agent=agent)
    if as_json:
        output.print_json(handover)
    else:
        output.print_text(handover.text)
