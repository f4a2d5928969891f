"""What export, import, restore and forget did."""

import shlex
from collections.abc import Iterator
from pathlib import PurePath

from tellback.core.results import ExportReport, ForgetReport, ImportReport, RestoreReport
from tellback.core.text import counted
from tellback.ui.cli.output import Line, suggestion
from tellback.ui.display import one_line

_DONE = ("✓ ", "green")
_FIRST_FEW = 5


def export_lines(report: ExportReport) -> Iterator[Line]:
    agent = one_line(report.agent)
    if report.file is None:
        yield Line((f"An export of {agent} would be as follows.", "bold"), " Nothing was written.")
    else:
        size = f"{report.size / 1e6:,.1f} MB" if report.size >= 1e6 else f"{report.size / 1e3:,.0f} kB"
        yield Line(_DONE, (f"Exported {agent}", "bold"), f" to {one_line(report.file)} ({size}).")
    included = _counts(
        {"session": report.sessions, "message": report.messages, "log": report.logs}
        | {"embedded passage": report.passages}
    )
    yield _row("Included", included + ([f"the model {report.model}"] if report.model else []))
    masked = {"secret": report.secrets_masked, "path": report.paths_replaced, "redaction": report.redactions}
    yield _row("Masked", _counts(masked))
    left_out = _counts({"session": report.sessions_left_out, "message": report.messages_left_out})
    yield _row("Left out", left_out + report.left_out)
    if report.file is not None:
        yield Line()
        yield suggestion("On the other machine:", "import", PurePath(report.file).name)


def import_lines(report: ImportReport, *, untied_file: PurePath | None) -> Iterator[Line]:
    agent = one_line(report.agent)
    if not report.merged:
        amount = f"{counted(report.messages, 'message')} in {counted(report.sessions, 'session')}"
        yield Line(_DONE, (f"Imported {agent}", "bold"), f": {amount}.")
    elif report.messages:
        yield Line(_DONE, (f"Added {counted(report.messages, 'new message')}", "bold"), f" to {agent}.")
    else:
        yield Line(_DONE, f"Nothing in it is new to {agent}.")
    yield Line()
    yield suggestion("Search it:", "search", "what did we decide", "--agent", report.agent)
    if untied_file and not report.merged:
        arguments = ("import", str(untied_file), "--as", report.agent, "--workdir", "DIR")
        yield suggestion("Tie it to your clone:", *arguments)
    if report.latest_session:
        yield suggestion("Resume, in its folder:", "restore", report.latest_session)


def restore_lines(report: RestoreReport) -> Iterator[Line]:
    yield Line(_DONE, (f"Restored {report.session_id}", "bold"), f" for {one_line(report.cwd)}.")
    yield from _paths(report.files)
    yield Line()
    yield Line(("Resume it:  ", "dim"), (shlex.join(report.command), "cyan"), fit="whole")


def forget_lines(report: ForgetReport, *, is_text: bool) -> Iterator[Line]:
    if not report.agents:
        yield Line("Tellback holds that text nowhere, so there is nothing to forget.")
        return
    what = f"{counted(report.messages, 'message')} in {counted(report.sessions, 'session')}"
    if is_text:
        what = f"{counted(report.occurrences, 'occurrence')} of the text ({what})"
    where = f" from {', '.join(map(one_line, report.agents))}, kept copies included."
    if report.done:
        yield Line(_DONE, (f"Removed {what}", "bold"), where)
    else:
        yield Line("This will remove ", (what, "bold"), where)
        yield Line("Neither indexing nor an import will bring it back.")


def leftover_lines(report: ForgetReport) -> Iterator[Line]:
    if report.logs:
        yield Line(("! The tool's own log still has it. Tellback will not read it back from:", "yellow"))
        yield from _paths(report.logs)
    elif report.done:
        yield Line(
            ("Earlier exports, backups and the tool's own log, if any, still have it.", "dim"), margin="  "
        )


def _counts(amounts: dict[str, int]) -> list[str]:
    return [counted(number, noun) for noun, number in amounts.items() if number]


def _row(label: str, items: list[str]) -> Line:
    return Line(
        (f"{label}  ".ljust(10), "dim"), one_line(", ".join(items)) or "nothing", margin="  ", fit="hang"
    )


def _paths(paths: list[str]) -> Iterator[Line]:
    for path in paths[:_FIRST_FEW]:
        yield Line((one_line(path), "dim"), margin="  ", fit="whole")
    if len(paths) > _FIRST_FEW:
        yield Line((f"… and {len(paths) - _FIRST_FEW:,} more.", "dim"), margin="  ")
