"""`tellback stats`"""

from typing import Any, get_args

import click

from tellback.core.results import StatsBy
from tellback.ui.cli import options, output
from tellback.ui.cli.opening import reading_library
from tellback.ui.cli.views.stats import no_usage_advice, price_notes, print_stats, stats_csv


@click.command(
    "stats",
    epilog=options.examples(
        "tellback stats --since 30d",
        "tellback stats --by model --agent shop",
        "tellback stats --by month --csv > usage.csv",
    ),
)
@click.option(
    "--by",
    type=click.Choice(get_args(StatsBy)),
    default="day",
    metavar="WHAT",
    help="A row for each day (the default), month, model, agent or session.",
)
@options.agent
@options.tool
@options.since
@options.until
@options.team
@options.no_refresh
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@options.as_json
def command(by: StatsBy, team: bool, no_refresh: bool, as_csv: bool, as_json: bool, **filters: Any) -> None:
    """Count tokens, and their cost at API list prices.

    Days and months are those of your time zone.
    """
    if as_csv and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    with reading_library(no_refresh=no_refresh, team=team) as library:
        stats = library.stats(by=by, **filters)

    if as_json:
        output.print_json(stats)
    elif as_csv:
        output.print_text(stats_csv(stats))
    elif stats.rows:
        print_stats(stats)
    else:
        output.notice(no_usage_advice(filters), style="")
    if stats.rows and not as_json:
        for note in price_notes(stats, library.home):
            output.notice(note, style="dim")
    for notice in stats.notices:
        output.notice(notice)
