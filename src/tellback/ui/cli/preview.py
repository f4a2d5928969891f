"""Lays out what an export or a push would hand over."""

from collections.abc import Iterator, Sequence

from tellback.core.results import Preview
from tellback.core.text import counted
from tellback.ui.cli.output import Line
from tellback.ui.display import local_time, message_counts, one_line

_LABEL_WIDTH = 10
_MOST_LISTED = 8
_LONGEST_TITLE = 100


def preview_lines(preview: Preview, also: Sequence[str] = ()) -> Iterator[Line]:
    """Yield what goes and what is masked. `also` names more things that go."""
    first, last = (local_time(each, "%Y-%m-%d") for each in (preview.first, preview.last))
    dates = f"on {first}" if first == last else f"from {first} to {last}"
    yield row("Sessions", [f"{preview.sessions:,}", *([dates] if first else [])])
    margin = " " * (_LABEL_WIDTH + 2)
    for title in preview.titles:
        yield Line(one_line(title)[:_LONGEST_TITLE] or "Untitled session", margin=margin, fit="crop")
    if more := preview.sessions - len(preview.titles):
        yield Line((f"… and {more:,} more", "dim"), margin=margin)
    yield row("Messages", message_counts(preview.messages))
    yield row("Also", [*_other_data(preview), *also])
    masked = counts({"path": preview.paths_replaced, "redaction": preview.redactions})
    if secrets := preview.secrets_masked:
        kinds = ", ".join(f"{number:,} {kind}" for kind, number in secrets.items())
        masked.insert(0, f"{counted(sum(secrets.values()), 'secret')} ({kinds})")
    yield row("Masked", masked)


def preview_ending(preview: Preview, advice: str) -> Iterator[Line]:
    """Yield the addresses that stay in, and `advice` on how to take one out."""
    lists = {"E-mail": preview.emails, "Hosts": preview.hosts, "Homes": preview.homes}
    yield Line()
    yield Line(("These stay in.", "bold"), f" {advice}" if any(lists.values()) else "")
    for label, found in lists.items():
        items = [f"{name} ({number:,})" for name, number in list(found.items())[:_MOST_LISTED]]
        if more := len(found) - len(items):
            items.append(f"and {more:,} more")
        yield row(label, items or ["none found"])
    if any(len(found) > _MOST_LISTED for found in lists.values()):
        yield Line(("`--preview --json` lists them all.", "dim"), margin="  ")


def _other_data(preview: Preview) -> Iterator[str]:
    yield from counts({"kept log": preview.logs, "side file": preview.side_files, "vector": preview.passages})
    if preview.waiting_for_vectors:
        yield f"vectors yet to be made of {counted(preview.waiting_for_vectors, 'message')}"
    if preview.responses:
        yield f"the usage of {counted(preview.responses, 'response')}"
    yield from counts({"derived row": preview.derived_rows})


def counts(amounts: dict[str, int]) -> list[str]:
    return [counted(number, noun) for noun, number in amounts.items() if number]


def row(label: str, items: list[str]) -> Line:
    text = one_line(", ".join(items)) or "nothing"
    return Line((label.ljust(_LABEL_WIDTH), "dim"), text, margin="  ", fit="hang")
