"""`tellback doctor`"""

import click

from tellback.ui.cli import options, output
from tellback.ui.cli.failures import FAILED
from tellback.ui.cli.opening import open_library
from tellback.ui.cli.progress import working
from tellback.ui.cli.views.doctor import doctor_lines


@click.command("doctor", epilog=options.examples("tellback doctor", "tellback doctor --fix"))
@click.option("--fix", is_flag=True, help="Repair what can be rebuilt.")
@options.as_json
def command(fix: bool, as_json: bool) -> None:
    """Check the library, and say what to do.

    It exits with 1 if there is a fault; warnings and notes do not count.
    """
    with open_library() as library, working("Checking the library"):
        report = library.doctor(fix=fix)
    if as_json:
        output.print_json(report)
    else:
        output.print_lines(doctor_lines(report))
    if not report.ok:
        raise click.exceptions.Exit(FAILED)
