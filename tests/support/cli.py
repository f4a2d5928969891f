"""Runs `tellback` as a user does: in a process of its own, in the test's scratch home."""

import json
import os
import re
import struct
import subprocess
import sys
import time

import pytest

COMMAND = [sys.executable, "-m", "tellback"]
_STYLE = re.compile(r"\x1b\[[0-9;]*m")


def run(*arguments, code=0, env=None, **options):
    """The finished process. Its exit code must be `code`, and it must not have crashed."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"} | (env or {}),
        **options,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def ask(command, *arguments, **options):
    """The one JSON document that a command prints."""
    return json.loads(run(command, "--json", *arguments, **options).stdout)


def on_terminal(*arguments, columns=80, code=0, keys=()):
    """All that a command sends to a terminal of this width, less its colours.

    `keys` are pairs: text to wait for, and what to type then. For Ctrl-C, that is SIGINT.
    """
    termios = pytest.importorskip("termios")
    import fcntl

    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
    env = os.environ | {"TERM": "xterm", "COLUMNS": str(columns), "PYTHONIOENCODING": "utf-8"}
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    received, seen, keys = b"", 0, list(keys)
    with subprocess.Popen([*COMMAND, *map(str, arguments)], env=env, **streams) as process:
        os.close(terminal)
        try:
            while chunk := os.read(screen, 65536):
                received += chunk
                while keys and (found := received.find(keys[0][0].encode(), seen)) >= 0:
                    seen, (_, typed) = found + 1, keys.pop(0)
                    if isinstance(typed, str):
                        os.write(screen, typed.encode())
                    else:
                        time.sleep(0.3)  # Python overlooks a signal that comes just before it waits for a key
                        process.send_signal(typed)
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(screen)
    assert process.returncode == code, received
    return _STYLE.sub("", received.decode()).replace("\r\n", "\n")
