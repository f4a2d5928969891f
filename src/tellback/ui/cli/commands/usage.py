"""`tellback projects` and `stats`: tables of size, tokens and cost."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args

import click

from tellback.core.results import Agent, Stats, StatsBy, Usage, UsageRow
from tellback.ui.cli import options, output
from tellback.ui.cli.library import open_library, reading_library
from tellback.ui.cli.status_line import read_event, status_line, time_left
from tellback.ui.display import dollars, local_time, one_line, rounded, usage_cost

_AGENT_HEADINGS = ("Project", "Sessions", "Messages", "Tokens", "Cost", "Last active")

_HEADINGS = ("Input", "Output", "Cache read", "Cache write", "Responses", "Cost")
_SHORT_HEADINGS = ("In", "Out", "Cached", "Written", "Resp.", "Cost")
_FIGURES_WIDTH = 50
_WIDE_FIGURES_WIDTH = 64
_counts = attrgetter("tokens_input", "tokens_output", "tokens_cached", "tokens_cache_write", "responses")
_DETAILS = {"session": ("agent", "title"), "branch": ("agent",), "block": ("ends_at",)}
# A status line is drawn again after every message.
_LINE_REFRESH_SECONDS = 0.3
_EIGHTHS = " ▏▎▍▌▋▊▉"
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


@click.command("projects", epilog=options.examples("tellback projects", "tellback projects --json"))
@options.team
@options.no_refresh
@options.as_json
def projects_command(team: bool, no_refresh: bool, as_json: bool) -> None:
    """List your projects, with their size and cost.

    A project is one repository or folder. Other commands take the names that are listed here.
    In JSON, a project is called an agent.
    """
    with reading_library(no_refresh=no_refresh, team=team) as library:
        agents = library.agents()

    if as_json:
        output.print_json({"agents": agents})
    elif agents and team:
        rows = ([*_agent_row(agent), agent.host or "-"] for agent in agents)
        output.print_table([*_AGENT_HEADINGS, "Host"], rows, align="<>>>><<")
    elif team:
        output.notice("The team has no projects yet; `tellback team push PROJECT` shares one.", style="")
    elif agents:
        output.print_table(_AGENT_HEADINGS, map(_agent_row, agents), align="<>>>><")
        for agent in _namesakes(agents):
            output.notice(f"{agent.id} is the history of {agent.project}", style="dim")
    else:
        output.notice("There are no projects yet; `tellback index PATH` reads a folder of logs.", style="")
    for agent in agents:
        if agent.status != "ready":
            output.notice(f"{agent.id}: {agent.detail or agent.status}")


agents_command = click.Command(
    "agents",
    callback=projects_command.callback,
    params=projects_command.params,
    help="Another name for `tellback projects`.",
    epilog=options.examples("tellback agents --json"),
    hidden=True,
)


def _namesakes(agents: list[Agent]) -> list[Agent]:
    """Return the agents whose ids differ only by a number, which does not say which project is meant."""
    names = Counter(_without_number(agent.id) for agent in agents)
    return [agent for agent in agents if agent.project and names[_without_number(agent.id)] > 1]


def _without_number(id: str) -> str:
    return re.sub(r"-\d+$", "", id)


def _agent_row(agent: Agent) -> list[str]:
    if agent.status != "ready":
        return [agent.id, "-", "-", "-", "-", f"({agent.status})"]
    return [
        agent.id,
        f"{agent.sessions:,}",
        f"{agent.total_conversations:,}",
        f"{agent.total_tokens:,}",
        dollars(agent.total_cost, partial=agent.unpriced_responses > 0),
        local_time(agent.last_conversation, "%Y-%m-%d") or "-",
    ]


@click.command(
    "stats",
    epilog=options.examples(
        "tellback stats --since 30d",
        "tellback stats --by model --project shop",
        "tellback stats --by block --since monday",
        "tellback stats --by month --csv > usage.csv",
    ),
)
@click.option(
    "--by",
    type=click.Choice([*get_args(StatsBy), "project"]),
    callback=lambda _context, _option, by: "agent" if by == "project" else by,
    default="day",
    metavar="WHAT",
    help="One row per day (the default), week, month, block, model, tool, project, branch or session.",
)
@options.agent
@options.tool
@options.since
@options.until
@options.team
@options.no_refresh
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@click.option("--line", is_flag=True, help="Print today's and the current block's use, for a status line.")
@options.as_json
def stats_command(
    by: StatsBy, team: bool, no_refresh: bool, line: bool, as_csv: bool, as_json: bool, **filters: Any
) -> None:
    """Show the tokens used, and their cost at API list prices.

    Days, weeks and months follow your time zone. A block is one of Claude's five-hour usage windows.
    """
    if line:
        if by != "day" or team or as_csv or as_json or filters["since"] or filters["until"]:
            raise click.UsageError("--line goes only with --project, --tool and --no-refresh.")
        output.print_text(_line(no_refresh, filters))
        return
    if as_csv and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    with reading_library(no_refresh=no_refresh, team=team) as library:
        stats = library.stats(by=by, **filters)

    if as_json:
        output.print_json(stats)
    elif as_csv:
        output.print_text(_stats_csv(stats))
    elif stats.rows:
        _print_stats(stats)
    else:
        output.notice(_no_usage_advice(filters), style="")
    if stats.rows and not as_json:
        output.notice(*_block_notes(stats), style="")
        output.notice(*_price_notes(stats, library.home), style="dim")
    output.notice(*stats.notices)


def _line(no_refresh: bool, filters: dict[str, Any]) -> str:
    """Return the status line. Unlike other reading commands, it never starts a first index."""
    event = read_event()
    with open_library() as library:
        if library.is_empty():
            return "Nothing is indexed yet; run `tellback index`."
        if not no_refresh:
            library.refresh(_LINE_REFRESH_SECONDS)
        today = library.stats(by="day", **filters | {"since": "today"})
        return status_line(event, today, library.stats(by="block", **filters | {"since": "5h"}))


def _block_notes(stats: Stats) -> Iterator[str]:
    for block in stats.rows:
        if block.is_active:
            yield f"The open block ends at {local_time(block.ends_at, '%H:%M')} ({time_left(block)})."
        if block.projected_cost is not None:
            rate, total = dollars(block.cost_per_hour), dollars(block.projected_cost)
            yield f"At {rate} per hour, it will come to {total}."


def _print_stats(stats: Stats) -> None:
    """Print exact figures for a pipe. A terminal gets rounded ones, which leaves room for bars."""
    rows: list[tuple[str, Usage]] = [(_label(stats, row), row) for row in stats.rows]
    rows.append(("Total", stats.totals))
    heading = "Project" if stats.by == "agent" else stats.by.capitalize()
    if not sys.stdout.isatty():
        cells = [
            [label, *(f"{count:,}" for count in _counts(usage)), usage_cost(usage)] for label, usage in rows
        ]
        output.print_table((heading, *_HEADINGS), cells, align="<>>>>>>")
        return
    columns = output.window_width()
    label_width = min(max(len(label) for label, _ in rows), max(columns - _FIGURES_WIDTH - 4, 10))
    bar_width = min(max(columns - _FIGURES_WIDTH - label_width, 1), 24)
    highest = max(row.cost or 0 for row in stats.rows) or 1
    cells = [
        [
            label if len(label) <= label_width else label[: label_width - 1] + "…",
            *map(rounded, _counts(usage)),
            usage_cost(usage),
            "" if usage is stats.totals else _bar((usage.cost or 0) / highest * bar_width),
        ]
        for label, usage in rows
    ]
    headings = _HEADINGS if columns - label_width - bar_width >= _WIDE_FIGURES_WIDTH else _SHORT_HEADINGS
    output.print_table((heading, *headings, ""), cells, align="<>>>>>><", has_total=True)


def _no_usage_advice(filters: Mapping[str, object]) -> str:
    if flags := options.flags_given(filters):
        return f"No token counts match. Try leaving out {' or '.join(flags)}."
    return "There are no token counts yet. Some logs, such as chat exports, have none."


def _price_notes(stats: Stats, home: Path) -> Iterator[str]:
    yield f"Cost is the API list price in US dollars ({stats.price_date}), not a subscription's."
    if stats.unpriced_models:
        yield (
            f"Unpriced, and so missing from costs marked +: {', '.join(stats.unpriced_models)}. "
            f'Give their prices under "prices" in {home / "config.json"}.'
        )


def _stats_csv(stats: Stats) -> str:
    details = _DETAILS.get(stats.by, ())
    text = io.StringIO()
    # Text is always quoted, so that no locale's separator can start a new cell inside it.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([stats.by, *details, *Usage.__struct_fields__])
    for row in stats.rows:
        labels = [_without_formula(getattr(row, name) or "") for name in ("key", *details)]
        figures = [getattr(row, name) for name in Usage.__struct_fields__]
        writer.writerow([*labels, *("unpriced" if figure is None else figure for figure in figures)])
    return text.getvalue().rstrip("\n")


def _without_formula(text: str) -> str:
    """Keep a spreadsheet from running the text, as it does any that starts like a formula, quoted or not."""
    text = one_line(text)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def _label(stats: Stats, row: UsageRow) -> str:
    if row.ends_at:
        return f"{local_time(row.key)}-{local_time(row.ends_at, '%H:%M')}"
    if stats.by == "branch":
        return one_line(f"{row.agent}: {row.key}")
    if stats.by != "session":
        return row.key
    # Codex ids start with the time, so eight characters would not tell two sessions apart.
    return f"{row.key[:13] if sys.stdout.isatty() else row.key} {one_line(row.title or '')[:50]}".strip()


def _bar(width: float) -> str:
    whole, eighths = divmod(round(width * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()
