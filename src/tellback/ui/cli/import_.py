"""`tellback import`"""

from pathlib import Path

import click

from tellback.ui.cli import options, output
from tellback.ui.cli.opening import open_library
from tellback.ui.cli.progress import working
from tellback.ui.cli.views.transfer import import_lines


@click.command(
    "import",
    epilog=options.examples("tellback import shop.tar.gz", "tellback import shop.tar.gz --workdir ~/shop"),
)
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@click.option("--as", "name", metavar="ID", help="Give the agent this name.")
@click.option(
    "--workdir",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The project's folder here; new sessions in it join the agent.",
)
@options.as_json
def command(file: Path, name: str | None, workdir: Path | None, as_json: bool) -> None:
    """Add an exported agent to the library.

    The file is verified first, and nothing is overwritten: a later export adds only its news.
    """
    with open_library() as library, working("Importing"):
        report = library.import_agent(file, name=name, workdir=workdir)
    for notice in report.notices:
        output.notice(notice)
    if as_json:
        output.print_json(report)
    else:
        output.print_lines(import_lines(report, untied_file=None if workdir else file))
