"""Asking before a command changes something."""

import sys

import click

from tellback.ui.cli.failures import Failure


def ask(question: str, *, otherwise: str) -> None:
    """`otherwise` is the start of the sentence that ends the command, such as "Nothing was changed"."""
    if not sys.stdin.isatty():
        raise Failure(f"{otherwise}, as there is no terminal to ask on; add --yes.")
    if not click.confirm(question, err=True):
        raise Failure(f"{otherwise}.")
