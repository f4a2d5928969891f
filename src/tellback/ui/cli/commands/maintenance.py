"""`tellback merge`, `forget` and `doctor`: joining and removing history, and checking what is kept."""

import math
import sys
from collections.abc import Iterator

import click

from tellback.core.results import DoctorReport, ForgetReport
from tellback.core.text import counted
from tellback.ui.cli import options, output
from tellback.ui.cli.failures import FAILED, Failure, confirm
from tellback.ui.cli.library import open_library, spinner
from tellback.ui.cli.output import DONE, Line, aside, path_lines
from tellback.ui.display import one_line

# Far more than the longest text, so that an endless stream is refused as too long.
_MOST_BYTES_READ = 1 << 20
_SIGNS = {"fault": ("x ", "red"), "warning": ("! ", "yellow"), "note": ("· ", "dim")}


@click.command("merge", epilog=options.examples("tellback merge backend shop"))
@click.argument("agent", metavar="FROM")
@click.argument("into")
@options.as_json
def merge_command(agent: str, into: str, as_json: bool) -> None:
    """Join two projects into one.

    The history of FROM moves into INTO, and both names then mean INTO. This cannot be undone.
    """
    with open_library() as library, spinner("Merging"):
        report = library.merge(agent, into)
    for notice in report.notices:
        output.notice(notice)
    done = f"Merged {one_line(report.merged)} into {one_line(report.agent)}"
    added = f", which gained {counted(report.messages, 'message')} in {counted(report.sessions, 'session')}."
    output.print_result(report, [Line(DONE, (done, "bold"), added)], as_json)


@click.command(
    "forget",
    epilog=options.examples("tellback forget --session 3f2a9c1e", "tellback forget --text - --yes < key.txt"),
)
@click.option("--session", metavar="ID", help="Forget this session.")
@options.agent_option(
    "Forget all of this project's history. With --session, it only says where the session is."
)
@click.option(
    "--text",
    metavar="TEXT",
    help="Forget this text (3 to 10,000 characters, upper or lower case) in every project. "
    "Give - to read it from standard input.",
)
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@options.as_json
def forget_command(
    session: str | None, agent: str | None, text: str | None, yes: bool, as_json: bool
) -> None:
    """Remove a session, a project or some text for good.

    It shows what it will remove, and asks first. The tools' own logs are not changed.
    """
    if (session is None and agent is None) == (text is None):
        raise click.UsageError("Give --session, --project or --text; a text goes from every project.")
    is_text = text is not None
    if text == "-":
        text = _read_text()
    with open_library() as library:
        with spinner("Looking for it"):
            if not library.refresh(math.inf):
                output.notice("Some logs could not be read first; `tellback doctor` says why.")
            report = library.forget(session=session, agent=agent, text=text, dry_run=True)
        if report.agents:
            if not yes:
                output.print_lines(_forget_lines(report, is_text), sys.stderr)
                confirm("This cannot be undone. Go on?", otherwise="Nothing was removed")
            agreed = None if yes else report.fingerprint
            with spinner("Removing it"):
                report = library.forget(session=session, agent=agent, text=text, fingerprint=agreed)
            if not report.done:
                raise Failure(
                    "Nothing was removed, as the history has changed since you were asked; run it again."
                )
    output.print_result(report, [*_forget_lines(report, is_text), *_leftover_lines(report)], as_json)


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to forget (hidden)", hide_input=True, err=True))
    return sys.stdin.buffer.read(_MOST_BYTES_READ).decode("utf-8-sig", errors="replace").strip()


def _forget_lines(report: ForgetReport, is_text: bool) -> Iterator[Line]:
    if not report.agents:
        yield Line("Tellback holds that text nowhere, so there is nothing to forget.")
        return
    what = f"{counted(report.messages, 'message')} in {counted(report.sessions, 'session')}"
    if is_text:
        what = f"{counted(report.occurrences, 'occurrence')} of the text ({what})"
    where = f" from {', '.join(map(one_line, report.agents))}, kept copies included."
    if report.done:
        yield Line(DONE, (f"Removed {what}", "bold"), where)
    else:
        yield Line("This will remove ", (what, "bold"), where)
        yield Line("Neither indexing nor an import will bring it back.")
        if report.sync_folders:
            yield Line("The machines that you sync with will forget it too.")
        if is_text:
            yield aside("Titles that these sessions get later will be left out, as they might repeat it.")
        if report.longer_words:
            words = ", ".join(map(one_line, report.longer_words))
            yield Line(("! It is also cut out of longer words: ", "yellow"), words, fit="hang")
        if report.remains:
            yield Line(("! It will remain in:", "yellow"))
            yield from (Line(one_line(place), margin="  ", fit="hang") for place in report.remains)
    if report.kept_by:
        others = ", ".join(map(one_line, report.kept_by))
        yield Line((f"! Sessions that are also in {others} stay there.", "yellow"))


def _leftover_lines(report: ForgetReport) -> Iterator[Line]:
    if report.logs:
        yield Line(("! The tool's own log still has it. Tellback will not read it back from:", "yellow"))
        yield from path_lines(report.logs)
    elif report.done:
        yield aside("Earlier exports, backups and the tool's own log, if any, still have it.")
    if report.sync_folders:
        yield Line(
            ("! What was synced stays in the folder and on your other machines until you run:", "yellow")
        )
        yield from (
            Line(output.command_text("sync", each), margin="  ", fit="whole") for each in report.sync_folders
        )


@click.command("doctor", epilog=options.examples("tellback doctor", "tellback doctor --fix"))
@click.option("--fix", is_flag=True, help="Repair what can be rebuilt.")
@options.as_json
def doctor_command(fix: bool, as_json: bool) -> None:
    """Check for problems, and say how to fix them.

    It exits with 1 if there is a fault; warnings and notes do not count.
    """
    with open_library() as library, spinner("Checking the library"):
        report = library.doctor(fix=fix)
    output.print_result(report, _doctor_lines(report), as_json)
    if not report.ok:
        raise click.exceptions.Exit(FAILED)


def _doctor_lines(report: DoctorReport) -> Iterator[Line]:
    for sentence in report.fixed:
        yield Line(DONE, one_line(sentence), fit="hang")
    for finding in sorted(report.findings, key=lambda finding: list(_SIGNS).index(finding.severity)):
        agent = f"{one_line(finding.agent)}: " if finding.agent else ""
        yield Line(_SIGNS[finding.severity], (agent, "cyan"), one_line(finding.problem), fit="hang")
        yield aside(one_line(finding.advice))
    if report.fixed or report.findings:
        yield Line()
    if report.ok:
        yield Line(DONE, (f"No faults in {counted(report.agents, 'project')}.", "bold"))
    else:
        faults = sum(finding.severity == "fault" for finding in report.findings)
        yield Line(_SIGNS["fault"], (f"Found {counted(faults, 'fault')}.", "bold"))
    yield aside(f"Checked {', '.join(report.checks)}.")
