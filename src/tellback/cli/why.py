"""`tellback why`"""

import click

from tellback.cli import options, output
from tellback.cli.opening import reading_library
from tellback.cli.views.why import why_lines


@click.command(
    "why",
    epilog=options.examples(
        "tellback why HEAD",
        "tellback why main..feature",
        "tellback why src/cart.py:42",
        "tellback why old/deleted.py",
    ),
)
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option("--limit", default=20, metavar="N", help="At most N commits of a range or a path (default 20).")
@options.no_refresh
@options.as_json
def command(targets: tuple[str, ...], limit: int, no_refresh: bool, as_json: bool) -> None:
    """Tell why a commit, a file or a line exists.

    TARGET is a revision, a range, a path (a deleted one too) or PATH:LINE. Run it inside the repository.
    """
    with reading_library(no_refresh=no_refresh) as library:
        answer = library.why(targets, limit=limit)

    if as_json:
        output.print_json(answer)
    elif answer.commits:
        output.print_lines(why_lines(answer))
    else:
        output.notice("That holds no commits and no changes.", style="")
    for notice in answer.notices:
        output.notice(notice)
