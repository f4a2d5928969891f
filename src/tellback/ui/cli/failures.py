"""The one place where a failure, or a refusal to go on, becomes a sentence and an exit code."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from tellback.core.errors import InvalidInput, TellbackError
from tellback.ui.cli import output

FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130  # what shells report for Ctrl-C


class Failure(click.ClickException):
    def __init__(self, message: str, code: int = FAILED) -> None:
        super().__init__(message)
        self.code = code


def run(command: click.Command) -> int:
    """Run the command line, and return its exit code."""
    try:
        with as_failures():
            # On Windows, Click would expand *, ~ and %X% in queries too. Paths do it themselves.
            code = command.main(prog_name="tellback", standalone_mode=False, windows_expand_args=False)
            return int(code or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_USAGE
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "tellback"
        message = error.format_message()
        stop = "" if message.endswith((".", "?", "?)")) else "."
        output.notice(f"{message}{stop} See `{path} --help`.", style="red")
        return WRONG_USAGE
    except Failure as error:
        if error.message:
            output.notice(error.message, style="" if error.code == INTERRUPTED else "red")
        return error.code


@contextmanager
def as_failures() -> Iterator[None]:
    """Turn what can go wrong for a user into a `Failure`, before Click deals with it in silence."""
    try:
        yield
    except TellbackError as error:
        raise Failure(str(error), WRONG_USAGE if isinstance(error, InvalidInput) else FAILED) from None
    except (KeyboardInterrupt, click.Abort):
        raise Failure("Stopped.", INTERRUPTED) from None
    except UnicodeEncodeError:
        if sys.getfilesystemencoding() == "utf-8":
            raise
        raise Failure("This locale cannot spell one of the library's paths; set PYTHONUTF8=1.") from None
    except BrokenPipeError:
        _drop_unwritten_output()
        raise Failure("") from None  # whoever reads through `head` wanted no more
    except OSError as error:
        _drop_unwritten_output()
        subject = f"use {error.filename}" if error.filename else "finish"
        advice = "Check the path, its permissions and the free disk space, and try again."
        raise Failure(f"Could not {subject}: {error.strerror or error}. {advice}") from None


def _drop_unwritten_output() -> None:
    """Discard output that cannot be written. Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def confirm(question: str, *, otherwise: str) -> None:
    """Ask before changing something, and end the command unless the answer is yes.

    `otherwise` is the start of the sentence that ends the command, such as "Nothing was changed".
    """
    if not sys.stdin.isatty():
        raise Failure(f"{otherwise}, as there is no terminal to ask on; add --yes.")
    if not click.confirm(question, err=True):
        raise Failure(f"{otherwise}.")
