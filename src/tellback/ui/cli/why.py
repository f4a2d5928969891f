"""`tellback why`"""

import click

from tellback.core.errors import NotFound
from tellback.ui.cli import completion, options, output
from tellback.ui.cli.failures import Failure
from tellback.ui.cli.opening import reading_library
from tellback.ui.cli.views.why import why_lines

_WORDS_OF_A_QUESTION = 3


@click.command(
    "why",
    epilog=options.examples(
        "tellback why HEAD",
        "tellback why main..feature",
        "tellback why src/cart.py:42",
        "tellback why old/deleted.py",
    ),
)
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True, shell_complete=completion.paths)
@click.option("--limit", default=20, metavar="N", help="At most N commits of a range or a path (default 20).")
@options.no_refresh
@options.as_json
def command(targets: tuple[str, ...], limit: int, no_refresh: bool, as_json: bool) -> None:
    """Tell why a commit, a file or a line exists.

    TARGET is a revision, a range, a path (a deleted one too) or PATH:LINE. Run it inside the repository.
    """
    with reading_library(no_refresh=no_refresh) as library:
        try:
            answer = library.why(targets, limit=limit)
        except NotFound as error:
            if len(" ".join(targets).split()) < _WORDS_OF_A_QUESTION:
                raise
            raise Failure(f"{error} To ask a question, use `tellback search`.") from None

    if as_json:
        output.print_json(answer)
    elif answer.commits:
        output.print_lines(why_lines(answer))
    else:
        output.notice("That holds no commits and no changes.", style="")
    cut_short = answer.cut_short.values()
    for notice in answer.notices:
        output.notice(f"{notice} A higher --limit shows them." if notice in cut_short else notice)
