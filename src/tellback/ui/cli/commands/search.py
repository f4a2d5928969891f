"""`tellback search`, and how its hits are shown."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import click

from tellback.core.results import Context, Hit, SearchResults, SearchType
from tellback.ui.cli import options, output
from tellback.ui.cli.library import reading_library
from tellback.ui.cli.output import Line, Span, colour, command_text, show_arguments
from tellback.ui.display import local_time, one_line, origin, origin_notes, speaker

# The newest messages are nearly always without vectors, which is not worth a notice.
_NEARLY_ALL = 0.9


@click.command(
    "search",
    epilog=options.examples(
        "tellback search why did we drop redis",
        "tellback search '\"connection refused\"' --kind tool_result --since 3d",
        "tellback search how does login work --budget 2000",
        "tellback search --exact 'load_price(7)' --file cart.py",
        "tellback search --team flaky websocket test",
        "tellback search -- --force-with-lease",
    ),
)
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@click.option(
    "--type",
    type=click.Choice(get_args(SearchType)),
    default="hybrid",
    metavar="TYPE",
    help="How to search: semantic (by meaning), keyword, or hybrid (both; the default).",
)
@click.option("--exact", is_flag=True, help="Match the text exactly, case included; newest first.")
@click.option("--regex", is_flag=True, help="Match a regular expression; newest first.")
@click.option("--also", multiple=True, metavar="TEXT", help="Another wording of the query. Can be repeated.")
@options.filters
@click.option("--limit", type=int, default=10, metavar="N", help="Show at most N hits (default 10).")
@click.option("--min-relevance", default=0.0, metavar="X", help="Only hits that score at least X (0 to 1).")
@click.option(
    "--budget",
    type=int,
    metavar="TOKENS",
    help="Print passages to give to a model, with their sources: as many as fit in TOKENS. Ignores --limit.",
)
@options.team
@options.no_refresh
@options.as_json
def search_command(
    words: tuple[str, ...],
    type: SearchType,
    exact: bool,
    regex: bool,
    also: tuple[str, ...],
    limit: int,
    budget: int | None,
    team: bool,
    no_refresh: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """Search your conversations by meaning and by keyword.

    QUERY is a question, a few words or a pasted error. In a short query, put double quotes around
    words that must appear together. If it starts with a dash, put -- before it.
    """
    if exact and regex:
        raise click.UsageError("Choose one of --exact and --regex.")
    is_pattern = exact or regex
    # Bytes that the locale could not decode are most likely UTF-8.
    query = " ".join(words).encode(errors="surrogateescape").decode(errors="replace")
    results: SearchResults
    by_meaning = type != "keyword" and not is_pattern
    with reading_library(no_refresh=no_refresh, needs_model=by_meaning, team=team) as library:
        if budget is None:
            results = library.search(
                query, type=type, exact=exact, regex=regex, also=also, limit=limit, **filters
            )
        else:
            results = library.context(
                query, type=type, exact=exact, regex=regex, also=also, budget=budget, **filters
            )
        library.remember_hits(results)
        is_empty = not results and library.is_empty()

    if as_json:
        output.print_json(results)
    elif not results:
        output.notice(_no_hits_advice(results, filters, is_empty=is_empty, is_pattern=is_pattern), style="")
    elif isinstance(results, Context):
        output.print_text(results.text)
        if origins := origin_notes(results):
            output.notice(*origins, "`tellback show ID --team` opens a passage.", style="dim")
    else:
        output.print_lines(_hit_lines(results))
    if by_meaning and not as_json and 0 < results.semantic_coverage < _NEARLY_ALL:
        share = f"{results.semantic_coverage:.0%}"
        output.notice(f"Only {share} of the history is searched by meaning; `tellback index` adds the rest.")
    output.notice(*results.notices)


def _hit_lines(results: SearchResults) -> Iterator[Line]:
    width = len(str(len(results)))
    indent = " " * (width + 2)
    for rank, hit in enumerate(results, 1):
        yield Line(
            (f"{rank:>{width}}  ", "dim"),
            (speaker(hit), f"bold {colour(hit)}"),
            (f" · {local_time(hit.timestamp) or 'undated'} · ", "dim"),
            one_line(hit.agent),
            (f" · {origin(hit)}" if hit.owner else "", "dim"),
            (" · rewound" if hit.rewound else "", "yellow"),
            (f" · superseded by {hit.superseded_by[:8]}" if hit.superseded_by else "", "yellow"),
            (f" · {one_line(hit.session_title)}" if hit.session_title else "", "dim"),
            fit="crop",
        )
        if hit.question:
            yield Line((f"Asked: {one_line(hit.question)}", "dim"), margin=indent, fit="crop")
        yield Line(*_highlighted(hit), margin=(f"{indent}│ ", colour(hit)))
        if hit.answer:
            yield Line((f"Answer: {one_line(hit.answer)}", "dim"), margin=indent, fit="crop")
        if hit.fix:
            yield Line(("Fixed: ", "green"), one_line(hit.fix.summary), margin=indent)
        if hit.fix and hit.fix.explanation:
            yield Line((one_line(hit.fix.explanation), "dim"), margin=indent)
        yield Line((command_text(*show_arguments(hit.id, hit)), "cyan"), margin=indent, fit="whole")
        if rank < len(results):
            yield Line()


def _highlighted(hit: Hit) -> Iterator[Span]:
    """Yield the snippet as one paragraph, with its matches marked.

    It is cut up before spaces are collapsed, as the offsets count its characters as they are.
    """
    done = 0
    for start, end in hit.highlights:
        yield _collapse_spaces(hit.snippet[done:start])
        yield _collapse_spaces(hit.snippet[max(start, done) : end]), "bold yellow"
        done = max(end, done)
    yield _collapse_spaces(hit.snippet[done:])


def _collapse_spaces(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text)


def _no_hits_advice(
    results: SearchResults, filters: Mapping[str, object], *, is_empty: bool, is_pattern: bool
) -> str:
    if is_empty:
        return "There is nothing to search yet; `tellback index PATH` reads a folder of logs."
    if not results.query:
        return "The query is empty; give some words to search for."
    if results.type == "semantic" and not results.semantic_coverage:
        return "Nothing can be searched by meaning yet. Try --type keyword."
    ideas = ["other words"]
    if flags := options.flags_given(filters):
        ideas.append(f"leaving out {' or '.join(flags)}")
    if is_pattern:
        ideas.append("--regex with (?i) in front, which ignores case")
    else:
        if results.query.count('"') > 1:
            ideas.append("leaving out the quotes")
        if results.type == "keyword":
            ideas.append("--type hybrid, which also searches by meaning")
    if isinstance(results, Context):
        ideas.append("a larger --budget")
    return f"Nothing found for {results.query!r}. Try {', or '.join(ideas)}."
