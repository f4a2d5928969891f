"""`tellback team` and `graphiti`: sending history to a team index or a knowledge graph."""

import sys
from collections.abc import Iterator

import click

from tellback.core.results import GraphStatus, Preview, PushReport, Shared
from tellback.core.text import counted
from tellback.ui.cli import options, output
from tellback.ui.cli.failures import FAILED, confirm
from tellback.ui.cli.library import indexing_progress, open_library, open_team, spinner
from tellback.ui.cli.output import Line
from tellback.ui.cli.preview import preview_ending, preview_lines
from tellback.ui.display import local_time, one_line

_HEADINGS = ("Project", "Host", "Sessions", "Messages", "Pushed", "Here")
_HOW_TO_SHARE = "`tellback team push PROJECT` shares one."


@click.group(
    "team",
    epilog=options.examples(
        "tellback team init --member alice", "tellback team push shop", "tellback search --team flaky test"
    ),
)
def team_command() -> None:
    """Share projects with your team, through PostgreSQL.

    Set TELLBACK_TEAM_URL to the database's address, such as postgresql://USER:PASSWORD@HOST/DATABASE.
    """


@team_command.command(
    "init", epilog=options.examples("tellback team init --member alice --member bob --reader dashboard")
)
@click.option(
    "--member",
    "members",
    metavar="ROLE",
    multiple=True,
    help="A role that may push and read. Can be repeated.",
)
@click.option(
    "--reader", "readers", metavar="ROLE", multiple=True, help="A role that may only read. Can be repeated."
)
@options.as_json
def team_init(members: tuple[str, ...], readers: tuple[str, ...], as_json: bool) -> None:
    """Create the team's shared index, and give people access.

    ROLE is a PostgreSQL role (a user). Run it again to add more people, or to upgrade an index that an
    older release made.
    """
    with open_team() as team:
        is_new = team.init(members=members, readers=readers, progress=lambda told: output.notice(told.text))
    lines = _lines(
        "Made the team index." if is_new else "The team index was there already.",
        *(f"{role} may push and read." for role in members),
        *(f"{role} may read." for role in readers),
    )
    output.print_result({"created": is_new, "members": members, "readers": readers}, lines, as_json)


@team_command.command(
    "push",
    epilog=options.examples(
        "tellback team push shop --preview", "tellback team push shop blog", "tellback team push"
    ),
)
@click.argument("agents", metavar="[PROJECT]...", nargs=-1, shell_complete=options.complete_agents)
@click.option("--preview", is_flag=True, help="Show what the team would get; send nothing.")
@click.option("--yes", is_flag=True, help="Do not ask before a project's first push.")
@options.as_json
def team_push(agents: tuple[str, ...], preview: bool, yes: bool, as_json: bool) -> None:
    """Share projects, or send what is new in them.

    With no PROJECT, it updates those that you share already, as `serve` and `watch` do while they run.
    Secrets are masked, and your paths are replaced. A project's first push shows a preview and, on a
    terminal, asks first. It exits with 1 if a project was refused.
    """
    with open_team() as team:
        with spinner("Looking at what would go"):
            report = team.preview(agents, only_first=not preview)
        if not preview:
            _show_first_pushes(report.previews, asks=not yes and not as_json)
            with indexing_progress("pushing", "team push") as progress:
                report = team.push(agents, progress=progress)
    if as_json or report.pushed or report.removed or report.refused or report.previews:
        lines = [*_preview_lines(report.previews, " Nothing was sent."), *_lines(*_push_sentences(report))]
        output.print_result(report, lines, as_json)
    else:
        output.notice(f"No project is shared; {_HOW_TO_SHARE}", style="")
    for pushed in report.pushed:
        if waiting := pushed.waiting_for_vectors:
            output.notice(
                f"{pushed.agent} still waits for the vectors of {counted(waiting, 'message')}, "
                "which the team finds by keyword only; run `tellback index`, and push again."
            )
    output.notice(*report.refused, style="red")
    if report.refused:
        raise click.exceptions.Exit(FAILED)


@team_command.command("status", epilog=options.examples("tellback team status"))
@options.as_json
def team_status(as_json: bool) -> None:
    """List the team's projects, and whether yours are up to date."""
    with open_team() as team:
        found = team.status()
    if as_json:
        output.print_json(found)
        return
    replica = ", to a read-only replica" if found.is_replica else ""
    output.print_lines(_lines(f"Connected as {found.role}{replica}. The vectors are those of {found.model}."))
    if found.agents:
        output.print_table(_HEADINGS, map(_shared_row, found.agents), align="<<>><<")
    else:
        output.notice(f"The team has no projects yet; {_HOW_TO_SHARE}", style="")
    for agent in found.not_pushed:
        output.notice(f"{agent} is shared, but the team has nothing of it yet; run `tellback team push`.")


@team_command.command("remove", epilog=options.examples("tellback team remove shop"))
@click.argument(
    "agents", metavar="PROJECT...", nargs=-1, required=True, shell_complete=options.complete_agents
)
@options.as_json
def team_remove(agents: tuple[str, ...], as_json: bool) -> None:
    """Stop sharing projects, and remove the team's copy.

    They stay on this machine.
    """
    with open_team() as team:
        removed = team.remove(agents)
    lines = _lines(*(f"Removed {id} from the team index." for id in removed))
    output.print_result(
        {"removed": removed}, lines or _lines("No longer shared; the team had no copy."), as_json
    )


def _lines(*sentences: str) -> list[Line]:
    return [Line(one_line(sentence)) for sentence in sentences]


def _show_first_pushes(previews: list[Preview], *, asks: bool) -> None:
    """Show what is about to go, and ask if a person is looking. Standard output stays as scripts know it."""
    if previews:
        output.print_lines([*_preview_lines(previews), Line()], sys.stderr)
        if asks and all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
            confirm("Share this, and all later sessions, with the team?", otherwise="Nothing was sent")


def _preview_lines(previews: list[Preview], remark: str = "") -> Iterator[Line]:
    for number, preview in enumerate(previews):
        if number:
            yield Line()
        if preview.sessions:
            yield Line((f"A push of {one_line(preview.agent)} would be as follows.", "bold"), remark)
            yield from preview_lines(preview)
            yield from preview_ending(preview, "`tellback forget --text` removes one, from this machine too.")
        else:
            yield Line(f"{one_line(preview.agent)} has nothing new for the team.")


def _push_sentences(report: PushReport) -> Iterator[str]:
    for id in report.removed:
        yield f"Removed {id}, which was forgotten here."
    for pushed in report.pushed:
        changes = []
        if pushed.messages:
            changes.append(f"sent {counted(pushed.messages, 'message')}")
        if pushed.removed:
            changes.append(f"removed {counted(pushed.removed, 'message')}")
        yield f"{pushed.agent} is shared as {pushed.team_id}: {', '.join(changes) or 'up to date'}."


def _shared_row(agent: Shared) -> list[str]:
    state = {True: "up to date", False: "has news", None: "cannot be read"}[agent.is_current]
    return [
        agent.id,
        agent.host,
        f"{agent.sessions:,}",
        f"{agent.messages:,}",
        local_time(agent.pushed_at) or "-",
        f"{agent.local} ({state})" if agent.local else "-",
    ]


@click.group("graphiti", epilog=options.examples("tellback graphiti status", "tellback graphiti send"))
def graphiti_command() -> None:
    """Send commits and notes to a Graphiti knowledge graph.

    Each commit, other git operation, note or file save is sent as one "episode".
    """


@graphiti_command.command("status", epilog=options.examples("tellback graphiti status"))
@options.as_json
def graphiti_status(as_json: bool) -> None:
    """Show what is waiting to be sent, and its cost in tokens."""
    with open_library() as library:
        _print_graph_status(library.graph_status(), as_json)


@graphiti_command.command("send", epilog=options.examples("tellback graphiti send --file-saves"))
@click.option("--file-saves", is_flag=True, help="Send file saves too.")
@options.as_json
def graphiti_send(file_saves: bool, as_json: bool) -> None:
    """Send what is waiting, up to the daily token limit.

    It exits with 1 if an episode could not be sent. That episode is tried again later.
    """
    with open_library() as library:
        report = library.graph_send(file_saves=file_saves)
    _print_graph_status(report, as_json)
    if report.last_error:
        raise click.exceptions.Exit(FAILED)


def _print_graph_status(report: GraphStatus, as_json: bool) -> None:
    output.print_result(report, map(Line, _graph_sentences(report)), as_json)
    output.notice(*report.notices)
    if report.last_error:
        output.notice(f"Last error: {report.last_error}")


def _graph_sentences(report: GraphStatus) -> Iterator[str]:
    yield f"Sent: {counted(report.sent, 'episode')}"
    retrying = f" ({report.retrying:,} tried before)" if report.retrying else ""
    yield f"Waiting: {counted(report.waiting, 'episode')}{retrying}, about {report.waiting_tokens:,} tokens"
    if report.file_saves:
        held = f"{counted(report.file_saves, 'file save')}, about {report.file_save_tokens:,} tokens"
        yield f"Held back: {held}; `tellback graphiti send --file-saves` sends them"
    if report.to_remove:
        yield f"Forgotten, and still to be removed from the graph: {report.to_remove:,}"
    if report.configured:
        yield f"Today: about {report.tokens_today:,} of {report.daily_tokens:,} tokens"
    else:
        yield "Graphiti is not configured, so nothing is sent; see docs/guides/graphiti.md."
