"""Usage as a table or as CSV."""

import csv
import io
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from tellback.core.results import Stats, Usage, UsageRow
from tellback.ui.cli import output
from tellback.ui.display import one_line, rounded, usage_cost

_HEADINGS = ("Input", "Output", "Cache read", "Cache write", "Responses", "Cost")
_SHORT_HEADINGS = ("In", "Out", "Cached", "Written", "Resp.", "Cost")
_FIGURES_WIDTH = 50
_WIDE_FIGURES_WIDTH = 64
_EIGHTHS = " ▏▎▍▌▋▊▉"
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def print_stats(stats: Stats) -> None:
    """Exact figures for a pipe. A terminal gets rounded ones, which leaves room for bars."""
    rows: list[tuple[str, Usage]] = [(_label(stats, row), row) for row in stats.rows]
    rows.append(("Total", stats.totals))
    heading = stats.by.capitalize()
    if not sys.stdout.isatty():
        cells = [
            [label, *(f"{count:,}" for count in _counts(usage)), usage_cost(usage)] for label, usage in rows
        ]
        output.print_table((heading, *_HEADINGS), cells, align="<>>>>>>")
        return
    columns = shutil.get_terminal_size().columns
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


def no_usage_advice(filters: Mapping[str, object]) -> str:
    if flags := [f"--{name}" for name, value in filters.items() if value]:
        return f"No token counts match. Try leaving out {' or '.join(flags)}."
    return "There are no token counts yet. Some logs, such as chat exports, have none."


def price_notes(stats: Stats, home: Path) -> Iterator[str]:
    yield f"Cost is the API list price in US dollars ({stats.price_date}), not a subscription's."
    if stats.unpriced_models:
        yield (
            f"Unpriced, and so missing from costs marked +: {', '.join(stats.unpriced_models)}. "
            f'Give their prices under "prices" in {home / "config.json"}.'
        )


def stats_csv(stats: Stats) -> str:
    details = ("agent", "title") if stats.by == "session" else ()
    text = io.StringIO()
    # Text is always quoted, so that no locale's separator can start a new cell inside it.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([stats.by, *details, *Usage.__struct_fields__])
    for row in stats.rows:
        labels = [_inert(getattr(row, name) or "") for name in ("key", *details)]
        figures = [getattr(row, name) for name in Usage.__struct_fields__]
        writer.writerow([*labels, *("unpriced" if figure is None else figure for figure in figures)])
    return text.getvalue().rstrip("\n")


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, quoted or not."""
    text = one_line(text)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def _label(stats: Stats, row: UsageRow) -> str:
    if stats.by != "session":
        return row.key
    # Codex ids start with the time, so eight characters would not tell two sessions apart.
    return f"{row.key[:13] if sys.stdout.isatty() else row.key} {one_line(row.title or '')[:50]}".strip()


def _counts(usage: Usage) -> tuple[int, ...]:
    return (
        usage.tokens_input,
        usage.tokens_output,
        usage.tokens_cached,
        usage.tokens_cache_write,
        usage.responses,
    )


def _bar(width: float) -> str:
    whole, eighths = divmod(round(width * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()
