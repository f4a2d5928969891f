"""`tellback team`"""

from collections.abc import Iterator

import click

from tellback.core.results import PushReport, Shared
from tellback.core.text import counted
from tellback.ui.cli import completion, options, output
from tellback.ui.cli.failures import FAILED
from tellback.ui.cli.opening import open_team
from tellback.ui.cli.output import Line
from tellback.ui.cli.progress import indexing_progress
from tellback.ui.display import local_time, one_line

_HEADINGS = ("Agent", "Host", "Sessions", "Messages", "Pushed", "Here")
_HOW_TO_SHARE = "`tellback team push AGENT` shares one."


@click.group(
    "team",
    epilog=options.examples(
        "tellback team init --member alice", "tellback team push shop", "tellback search --team flaky test"
    ),
)
def command() -> None:
    """Share agents with a team, through PostgreSQL.

    TELLBACK_TEAM_URL holds the address, such as postgresql://USER:PASSWORD@HOST/DATABASE.
    """


@command.command(
    "init", epilog=options.examples("tellback team init --member alice --member bob --reader dashboard")
)
@click.option("--member", "members", metavar="ROLE", multiple=True, help="May push and read. Repeatable.")
@click.option("--reader", "readers", metavar="ROLE", multiple=True, help="May only read. Repeatable.")
@options.as_json
def init(members: tuple[str, ...], readers: tuple[str, ...], as_json: bool) -> None:
    """Make the team index, and let database roles in.

    Run it again to let more in.
    """
    with open_team() as team:
        is_new = team.init(members=members, readers=readers)
    if as_json:
        output.print_json({"created": is_new, "members": members, "readers": readers})
        return
    _say(
        "Made the team index." if is_new else "The team index was there already.",
        *(f"{role} may push and read." for role in members),
        *(f"{role} may read." for role in readers),
    )


@command.command("push", epilog=options.examples("tellback team push shop blog", "tellback team push"))
@click.argument("agents", metavar="[AGENT]...", nargs=-1, shell_complete=completion.agents)
@options.as_json
def push(agents: tuple[str, ...], as_json: bool) -> None:
    """Share agents, and send what is new in them.

    With no AGENT, it pushes those that are shared already, as `serve` and `watch` do while they run.
    Secrets are masked, and your paths replaced. It exits with 1 if an agent was refused.
    """
    with open_team() as team, indexing_progress("pushing", "team push") as progress:
        report = team.push(agents, progress=progress)
    if as_json:
        output.print_json(report)
    elif report.pushed or report.removed or report.refused:
        _say(*_push_sentences(report))
    else:
        output.notice(f"No agent is shared; {_HOW_TO_SHARE}", style="")
    for pushed in report.pushed:
        if waiting := pushed.waiting_for_vectors:
            output.notice(
                f"{pushed.agent} still waits for the vectors of {counted(waiting, 'message')}, "
                "which the team finds by keyword only; run `tellback index`, and push again."
            )
    for reason in report.refused:
        output.notice(reason, style="red")
    if report.refused:
        raise click.exceptions.Exit(FAILED)


@command.command("status", epilog=options.examples("tellback team status"))
@options.as_json
def status(as_json: bool) -> None:
    """List the team's agents, and whether yours are up to date."""
    with open_team() as team:
        found = team.status()
    if as_json:
        output.print_json(found)
        return
    replica = ", to a read-only replica" if found.is_replica else ""
    _say(f"Connected as {found.role}{replica}. The vectors are those of {found.model}.")
    if found.agents:
        output.print_table(_HEADINGS, map(_row, found.agents), align="<<>><<")
    else:
        output.notice(f"The team has no agents yet; {_HOW_TO_SHARE}", style="")
    for agent in found.not_pushed:
        output.notice(f"{agent} is shared, but the team has nothing of it yet; run `tellback team push`.")


@command.command("remove", epilog=options.examples("tellback team remove shop"))
@click.argument("agents", metavar="AGENT...", nargs=-1, required=True, shell_complete=completion.agents)
@options.as_json
def remove(agents: tuple[str, ...], as_json: bool) -> None:
    """Stop sharing agents, and take them out of the team index.

    They stay on this machine.
    """
    with open_team() as team:
        removed = team.remove(agents)
    if as_json:
        output.print_json({"removed": removed})
    elif removed:
        _say(*(f"Removed {id} from the team index." for id in removed))
    else:
        _say("No longer shared; the team had no copy.")


def _say(*sentences: str) -> None:
    output.print_lines(Line(one_line(sentence)) for sentence in sentences)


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


def _row(agent: Shared) -> list[str]:
    state = {True: "up to date", False: "has news", None: "cannot be read"}[agent.is_current]
    return [
        agent.id,
        agent.host,
        f"{agent.sessions:,}",
        f"{agent.messages:,}",
        local_time(agent.pushed_at) or "-",
        f"{agent.local} ({state})" if agent.local else "-",
    ]
