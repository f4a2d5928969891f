"""`tellback search`"""

from typing import Any, get_args

import click

from tellback.core.results import Context, SearchResults, SearchType
from tellback.ui.cli import options, output
from tellback.ui.cli.opening import reading_library
from tellback.ui.cli.views.hits import hit_lines, no_hits_advice, origin_notes

# The newest messages are nearly always without vectors, which is not worth a notice.
_NEARLY_ALL = 0.9


@click.command(
    "search",
    epilog=options.examples(
        "tellback search why did we drop redis",
        "tellback search '\"connection refused\"' --kind tool_result --since 3d",
        "tellback search how does login work --budget 2000",
        "tellback search --team flaky websocket test",
        "tellback search -- --force-with-lease",
    ),
)
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@click.option(
    "--type",
    "search_type",
    type=click.Choice(get_args(SearchType)),
    default="hybrid",
    metavar="TYPE",
    help="semantic (by meaning), keyword, or hybrid (both; the default).",
)
@options.filters
@click.option("--limit", type=int, default=10, metavar="N", help="At most N hits (default 10).")
@click.option("--min-relevance", default=0.0, metavar="X", help="Only hits that score X or more, of 1.")
@click.option(
    "--budget",
    type=int,
    metavar="TOKENS",
    help="Print cited passages for a model: as many as fit in TOKENS, whatever the limit.",
)
@options.team
@options.no_refresh
@options.as_json
def command(
    words: tuple[str, ...],
    search_type: SearchType,
    limit: int,
    budget: int | None,
    team: bool,
    no_refresh: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """Find messages by meaning and by keyword.

    Any text is a query. Double quotes inside it make a phrase. Put -- before one that starts with a dash.
    """
    # Bytes that the locale could not decode are most likely UTF-8.
    query = " ".join(words).encode(errors="surrogateescape").decode(errors="replace")
    results: SearchResults
    with reading_library(no_refresh=no_refresh, needs_model=search_type != "keyword", team=team) as library:
        if budget is None:
            results = library.search(query, type=search_type, limit=limit, **filters)
        else:
            results = library.context(query, type=search_type, budget=budget, **filters)
        is_empty = not results and library.is_empty()

    if as_json:
        output.print_json(results)
    elif not results:
        output.notice(no_hits_advice(results, filters, is_empty=is_empty), style="")
    elif isinstance(results, Context):
        output.print_text(results.text)
        for note in origin_notes(results):
            output.notice(note, style="dim")
    else:
        output.print_lines(hit_lines(results))
    if search_type != "keyword" and not as_json and 0 < results.semantic_coverage < _NEARLY_ALL:
        share = f"{results.semantic_coverage:.0%}"
        output.notice(f"Only {share} of the dialogue is searched by meaning; `tellback index` adds the rest.")
    for notice in results.notices:
        output.notice(notice)
