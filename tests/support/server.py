"""Runs the real `tellback serve`, on a free loopback port and in the test's scratch home."""

import re
import subprocess
import tempfile
from contextlib import contextmanager

from support.cli import COMMAND


@contextmanager
def server_process(*arguments):
    """The process, with its `url`. Afterwards `printed` is its output; it must have ended cleanly."""
    command = [*COMMAND, "serve", "--port", "0", *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            first_line = process.stdout.readline()
            if address := re.search(r"https?://\S+", first_line):
                process.url = address[0]
                yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
            errors.seek(0)
            process.printed = first_line + process.stdout.read() + errors.read()
            print(process.printed)  # pytest shows it if the test fails
    assert address, process.printed
    assert "Traceback" not in process.printed, process.printed
    assert process.returncode == 0, process.printed


@contextmanager
def running_server(*arguments):
    """Its URL, without a slash at the end."""
    with server_process(*arguments) as process:
        yield process.url
