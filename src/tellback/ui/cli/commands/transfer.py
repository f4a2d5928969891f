"""`tellback export`, `import`, `sync` and `restore`: moving history between machines and tools."""

import shlex
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import click

from tellback.core.results import ExportReport, ImportReport, RestoreReport, SyncReport
from tellback.core.text import counted
from tellback.ui.cli import options, output
from tellback.ui.cli.library import indexing_progress, open_library, reading_library, spinner
from tellback.ui.cli.output import DONE, Line, path_lines, suggestion
from tellback.ui.cli.preview import counts, preview_ending, preview_lines, row
from tellback.ui.display import one_line


@click.command(
    "export",
    epilog=options.examples("tellback export shop", 'tellback export shop --redact "Acme Ltd" --preview'),
)
@click.argument("agent", metavar="PROJECT", shell_complete=options.complete_agents)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.PATH,
    help="Write to this file, or to PROJECT.tar.gz in this folder.",
)
@click.option("--preview", is_flag=True, help="Show what the file would hold and reveal; write nothing.")
@click.option("--dry-run", is_flag=True, help="Only count what the file would hold; write nothing.")
@options.since
@options.until
@click.option(
    "--exclude-session",
    "exclude_sessions",
    metavar="ID",
    multiple=True,
    help="Leave this session out. Can be repeated.",
)
@click.option(
    "--redact", metavar="TEXT", multiple=True, help="Hide this text (upper or lower case). Can be repeated."
)
@click.option("--with-model", is_flag=True, help="Include the search model, for an offline machine.")
@click.option("--raw", is_flag=True, help="Keep secrets and paths, for a machine of your own.")
@options.no_refresh
@options.as_json
def export_command(no_refresh: bool, as_json: bool, **arguments: Any) -> None:
    """Save a project's history as one file, to give to someone.

    In the file, secrets are masked, and the paths of your project and home folders become placeholders.
    Your own history is not changed.
    """
    with reading_library(no_refresh=no_refresh) as library, indexing_progress(command="export") as progress:
        report = library.export(**arguments, progress=progress)
    progress.notify(*report.notices)
    if arguments["raw"]:
        output.notice("A raw export holds every secret and path in the logs. Keep it to yourself.")
    output.print_result(report, _export_lines(report), as_json)


@click.command(
    "import",
    epilog=options.examples("tellback import shop.tar.gz", "tellback import shop.tar.gz --workdir ~/shop"),
)
@click.argument("file", type=options.UNCHECKED_PATH)
@click.option("--as", "name", metavar="NAME", help="Give the project this name.")
@click.option(
    "--workdir",
    metavar="DIR",
    type=options.PATH,
    help="The project's folder on this machine. New sessions there join the imported history.",
)
@options.as_json
def import_command(file: Path, name: str | None, workdir: Path | None, as_json: bool) -> None:
    """Add a project's history from an exported file.

    The file is checked first, and nothing is overwritten. Importing a later export of the same project
    adds only what is new.
    """
    with open_library() as library, spinner("Importing"):
        report = library.import_agent(file, name=name, workdir=workdir)
    output.notice(*report.notices)
    output.print_result(report, _import_lines(report, untied_file=None if workdir else file), as_json)


@click.command("sync", epilog=options.examples("tellback sync ~/Dropbox/tellback"))
@click.argument("folder", type=options.PATH)
@click.option("--no-embed", is_flag=True, help="Prepare only keyword search for what arrives.")
@options.as_json
def sync_command(folder: Path, no_embed: bool, as_json: bool) -> None:
    """Exchange history with your other machines.

    Run it on each machine, with a FOLDER that all of them can reach. Secrets are masked in that folder.
    What you forget on one machine is forgotten on all.
    """
    with open_library() as library, indexing_progress(command="sync") as progress:
        report = library.sync(folder, embed=not no_embed, progress=progress)
    progress.notify(*report.notices)
    output.print_result(report, _sync_lines(report), as_json)


@click.command("restore", epilog=options.examples("tellback restore 3f2a9c1e"))
@click.argument("session")
@options.as_json
def restore_command(session: str, as_json: bool) -> None:
    """Put a session's log back, so that its tool can resume it.

    Run it in the project's folder. SESSION is the id of a Claude Code or Codex session, or the id's
    first characters. Nothing is overwritten.
    """
    with open_library() as library:
        library.refresh()
        report = library.restore(session)
    output.notice(*report.notices)
    output.print_result(report, _restore_lines(report), as_json)


def _export_lines(report: ExportReport) -> Iterator[Line]:
    agent = one_line(report.agent)
    if report.file is None:
        yield Line((f"An export of {agent} would be as follows.", "bold"), " Nothing was written.")
    else:
        size = f"{report.size / 1e6:,.1f} MB" if report.size >= 1e6 else f"{report.size / 1e3:,.0f} kB"
        yield Line(DONE, (f"Exported {agent}", "bold"), f" to {one_line(report.file)} ({size}).")
    model = [f"the model {report.model}"] if report.model else []
    if report.preview:
        yield from preview_lines(report.preview, also=model)
    else:
        included = {"session": report.sessions, "message": report.messages, "log": report.logs}
        yield row("Included", counts(included | {"embedded passage": report.passages}) + model)
        masked = {"secret": report.secrets_masked, "path": report.paths_replaced}
        yield row("Masked", counts(masked | {"redaction": report.redactions}))
    left_out = counts({"session": report.sessions_left_out, "message": report.messages_left_out})
    yield row("Left out", left_out + report.left_out)
    if report.preview:
        yield from preview_ending(report.preview, "" if report.raw else "`--redact TEXT` takes one out.")
    if report.file is not None:
        yield Line()
        yield suggestion("On the other machine:", "import", PurePath(report.file).name)


def _import_lines(report: ImportReport, *, untied_file: PurePath | None) -> Iterator[Line]:
    agent = one_line(report.agent)
    if not report.merged:
        amount = f"{counted(report.messages, 'message')} in {counted(report.sessions, 'session')}"
        yield Line(DONE, (f"Imported {agent}", "bold"), f": {amount}.")
    elif report.messages:
        yield Line(DONE, (f"Added {counted(report.messages, 'new message')}", "bold"), f" to {agent}.")
    else:
        yield Line(DONE, f"Nothing in it is new to {agent}.")
    yield Line()
    yield suggestion("Search it:", "search", "what did we decide", "--project", report.agent)
    if untied_file and not report.merged:
        arguments = ("import", str(untied_file), "--as", report.agent, "--workdir", "DIR")
        yield suggestion("Tie it to your clone:", *arguments)
    if report.latest_session:
        yield suggestion("Resume, in its folder:", "restore", report.latest_session)


def _sync_lines(report: SyncReport) -> Iterator[Line]:
    others = ", ".join(map(one_line, report.machines))
    yield Line(
        DONE, ("Synced", "bold"), f" with {others}." if others else ". No other machine was found there."
    )
    yield row("Sent", counts({"log": report.sent}))
    agents = [f"in {output.first_few(report.agents)}"] if report.agents else []
    yield row("Received", counts({"log": report.received, "new message": report.messages}) + agents)
    if report.excluded:
        yield row("Left out", [f"what is excluded of {output.first_few(report.excluded)}"])
    if report.waiting:
        yield Line(f"Waiting for the next run, as not arrived whole: {counted(report.waiting, 'log')}.")


def _restore_lines(report: RestoreReport) -> Iterator[Line]:
    yield Line(DONE, (f"Restored {report.session_id}", "bold"), f" for {one_line(report.cwd)}.")
    yield from path_lines(report.files)
    yield Line()
    yield Line(("Resume it:  ", "dim"), (shlex.join(report.command), "cyan"), fit="whole")
