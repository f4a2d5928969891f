"""Commits with their reasons."""

from collections.abc import Iterator

from tellback.core.results import Explained, Why
from tellback.ui.cli.output import Line, command_text
from tellback.ui.cli.views.speakers import colour
from tellback.ui.display import NO_EVIDENCE, REASON_LABELS, local_time, one_line

_CONFIDENCE_STYLES = {"certain": "green", "likely": "cyan", "possible": "yellow"}
_MOST_LINKS = 4


def why_lines(answer: Why) -> Iterator[Line]:
    for number, commit in enumerate(answer.commits):
        if number:
            yield Line()
        yield Line((f"{commit.sha[:8]} " if commit.sha else "", "yellow"), (one_line(commit.subject), "bold"))
        if commit.sha:
            yield Line(
                (f"{one_line(commit.author or '')} · {local_time(commit.timestamp)}", "dim"), margin="  "
            )
        yield from _explanation(commit)


def _explanation(commit: Explained) -> Iterator[Line]:
    if not commit.links:
        yield Line((NO_EVIDENCE, "dim"), margin="  ")
    for link in commit.links[:_MOST_LINKS]:
        yield Line(
            (link.confidence, _CONFIDENCE_STYLES[link.confidence]),
            f" · {one_line(link.agent)} · {one_line(link.title or link.session_id)}",
            margin="  ",
            fit="crop",
        )
        yield Line((link.evidence, "dim"), margin="    ")
    if len(commit.links) > _MOST_LINKS:
        yield Line((f"… and {len(commit.links) - _MOST_LINKS} more sessions.", "dim"), margin="  ")
    for said in commit.reason:
        yield Line()
        yield Line(
            (REASON_LABELS[said.part], f"bold {colour(said)}"),
            (f" · {local_time(said.timestamp)} · ", "dim"),
            (command_text("show", said.id), "cyan"),
            margin="  ",
            fit="whole",
        )
        yield Line(said.snippet, margin=("  │ ", colour(said)))
