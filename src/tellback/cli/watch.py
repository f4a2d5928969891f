"""`tellback watch`"""

import signal
import time
from contextlib import suppress

import click

from tellback.cli import options, output
from tellback.cli.opening import reading_library
from tellback.models import NewMessages, Progress


@click.command("watch", epilog=options.examples("tellback watch", "tellback setup --service"))
def command() -> None:
    """Keep and index logs as they are written, until stopped."""
    # A service manager stops it with SIGTERM, which should close the library as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), reading_library(no_refresh=False) as library, library.follow(_tell):
        output.notice("Following the logs. Ctrl-C stops it.", style="")
        while True:
            time.sleep(3600)


def _tell(news: Progress | NewMessages) -> None:
    if isinstance(news, Progress) and news.stage == "notice":
        output.notice(news.text)
