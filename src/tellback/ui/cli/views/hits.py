"""Search results."""

import re
from collections.abc import Iterator, Mapping

from tellback.core.results import Context, Hit, SearchResults, Session
from tellback.ui.cli.output import Line, Span, command_text
from tellback.ui.cli.views.speakers import colour
from tellback.ui.display import local_time, one_line, origin, speaker


def hit_lines(results: SearchResults) -> Iterator[Line]:
    width = len(str(len(results)))
    indent = " " * (width + 2)
    for rank, hit in enumerate(results, 1):
        yield Line(
            (f"{rank:>{width}}  ", "dim"),
            (speaker(hit), f"bold {colour(hit)}"),
            (f" · {local_time(hit.timestamp) or 'undated'} · ", "dim"),
            one_line(hit.agent),
            (f" · {origin(hit)}" if hit.owner else "", "dim"),
            (f" · {one_line(hit.session_title)}" if hit.session_title else "", "dim"),
            fit="crop",
        )
        yield Line(*_highlighted(hit), margin=(f"{indent}│ ", colour(hit)))
        yield Line((command_text(*show_arguments(hit.id, hit)), "cyan"), margin=indent, fit="whole")
        if rank < len(results):
            yield Line()


def show_arguments(id: str, found: Hit | Session) -> list[str]:
    """Those of the command that opens an id in the place where `found` came from."""
    return ["show", id, "--team"] if found.owner else ["show", id]


def origin_notes(context: Context) -> Iterator[str]:
    """A citation names only the agent. For the team's, these say whose it is."""
    origins = {hit.agent: origin(hit) for hit in context if hit.owner}
    for agent, pusher in origins.items():
        yield f"{agent} is from {pusher}."
    if origins:
        yield "`tellback show ID --team` opens a passage."


def _highlighted(hit: Hit) -> Iterator[Span]:
    """The snippet as one paragraph. It is cut up first, as the offsets count its characters as they are."""
    done = 0
    for start, end in hit.highlights:
        yield _flowed(hit.snippet[done:start])
        yield _flowed(hit.snippet[max(start, done) : end]), "bold yellow"
        done = max(end, done)
    yield _flowed(hit.snippet[done:])


def _flowed(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text)


def no_hits_advice(results: SearchResults, filters: Mapping[str, object], *, is_empty: bool) -> str:
    if is_empty:
        return "There is nothing to search yet; `tellback index PATH` reads a folder of logs."
    if not results.query:
        return "The query is empty; give some words to search for."
    if results.type == "semantic" and not results.semantic_coverage:
        return "Nothing can be searched by meaning yet. Try --type keyword."
    ideas = ["other words"]
    if flags := [f"--{name.replace('_', '-')}" for name, value in filters.items() if value]:
        ideas.append(f"leaving out {' or '.join(flags)}")
    if results.query.count('"') > 1:
        ideas.append("leaving out the quotes")
    if results.type == "keyword":
        ideas.append("--type hybrid, which also searches by meaning")
    if isinstance(results, Context):
        ideas.append("a larger --budget")
    return f"Nothing found for {results.query!r}. Try {', or '.join(ideas)}."
