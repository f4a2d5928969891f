"""`tellback export`"""

from pathlib import Path

import click

from tellback.ui.cli import completion, options, output
from tellback.ui.cli.opening import reading_library
from tellback.ui.cli.progress import indexing_progress
from tellback.ui.cli.views.transfer import export_lines


@click.command(
    "export",
    epilog=options.examples("tellback export shop", 'tellback export shop --redact "Acme Ltd" --dry-run'),
)
@click.argument("agent", shell_complete=completion.agents)
@click.option(
    "-o",
    "--output",
    "file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="A file, or a folder for AGENT.tar.gz.",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and write nothing.")
@options.since
@options.until
@click.option("--exclude-session", metavar="ID", multiple=True, help="Leave this session out. Repeatable.")
@click.option("--redact", metavar="TEXT", multiple=True, help="Replace this text, in any case. Repeatable.")
@click.option("--with-model", is_flag=True, help="Bundle the embedding model, for an offline machine.")
@click.option("--raw", is_flag=True, help="Keep secrets and paths, for a machine of your own.")
@options.no_refresh
@options.as_json
def command(
    agent: str,
    file: Path | None,
    dry_run: bool,
    since: str | None,
    until: str | None,
    exclude_session: tuple[str, ...],
    redact: tuple[str, ...],
    with_model: bool,
    raw: bool,
    no_refresh: bool,
    as_json: bool,
) -> None:
    """Write an agent as one file, to hand over.

    Secrets are masked, and your project and home paths become placeholders. The agent stays as it is.
    """
    with reading_library(no_refresh=no_refresh) as library, indexing_progress(command="export") as progress:
        report = library.export(
            agent,
            file,
            since=since,
            until=until,
            exclude_sessions=exclude_session,
            redact=redact,
            with_model=with_model,
            raw=raw,
            dry_run=dry_run,
            progress=progress,
        )
    progress.tell(*report.notices)
    if raw:
        output.notice("A raw export holds every secret and path in the logs. Keep it to yourself.")
    if as_json:
        output.print_json(report)
    else:
        output.print_lines(export_lines(report))
