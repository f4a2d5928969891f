"""Real JACK servers on the dummy driver, JackTrip between them, and a person to talk on them."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from support.needs import missing
from support.speech import RATE, recording
from support.waiting import wait_until

PERIOD = 2048  # 93 ms, which a busy machine can keep to


@contextmanager
def running(command, log, env=None, **options):
    if not shutil.which(command[0]):
        missing(f"needs `{command[0]}` on PATH")
    quiet = {"JACK_NO_AUDIO_RESERVATION": "1", "JACK_NO_START_SERVER": "1"}
    with open(log, "ab") as output:
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output} | options
        process = subprocess.Popen(list(map(str, command)), env=os.environ | quiet | (env or {}), **options)
    with process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()


class Server:
    def __init__(self, label, folder):
        self.name, self.folder = f"tellback-{os.getpid()}-{label}", folder

    @contextmanager
    def running(self, rate=RATE):
        # In synchronous mode it waits for a late client instead of losing its sound.
        command = ["jackd", "-n", self.name, "--no-realtime", "--sync", "--timeout", "5000"]
        with running([*command, "-d", "dummy", "-r", rate, "-p", PERIOD], self.folder / f"{self.name}.log"):
            wait_until(lambda: "system:capture_1" in self.ports(), "JACK to start")
            yield self

    def ports(self):
        return self._tool("jack_lsp").stdout.splitlines()

    def connect(self, source, target):
        wait_until(lambda: self._tool("jack_connect", source, target).returncode == 0, f"{source} {target}")

    def disconnect(self, source, target):
        self._tool("jack_disconnect", source, target).check_returncode()

    def _tool(self, *command):
        env = os.environ | {"JACK_DEFAULT_SERVER": self.name, "JACK_NO_START_SERVER": "1"}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)

    @contextmanager
    def person(self, name="person"):
        heard = self.folder / f"{self.name}-{name}.raw"
        heard.write_bytes(b"")
        command = [sys.executable, Path(__file__).with_name("jack_person.py"), self.name, name, heard]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with running(command, self.folder / "person.log", **pipes) as process:
            assert process.stdout.readline() == "ready\n"
            try:
                yield Person(process, heard)
            finally:
                # A client that is killed holds a synchronous server up.
                process.stdin.close()
                process.wait(30)

    @contextmanager
    def trip(self, name, *arguments):
        """One end of a JackTrip link. With 32 bits some builds send only silence.

        Each end needs its own name: JACK names a client's socket by that alone, whichever its server.
        """
        command = ["jacktrip", *arguments, "-n", 1, "-q", 6, "-b", 16, "-z", "-D", "-J", name]
        with running(command, self.folder / f"{self.name}-trip.log", {"JACK_DEFAULT_SERVER": self.name}):
            yield


class Person:
    def __init__(self, process, heard):
        self._process, self._heard, self._count = process, heard, 0
        self._start = 0

    def say(self, text):
        self._count += 1
        path = recording(self._heard.with_suffix(f".{self._count}.wav"), 0.5, text)
        self._start = len(self._all_heard())
        print(path, file=self._process.stdin, flush=True)

    def heard(self):
        """Since it last spoke."""
        return self._all_heard()[self._start :]

    def wait_for_quiet(self, seconds=1.5):
        """All of an answer: some sound, and then this much silence."""

        def has_ended():
            loud = np.flatnonzero(np.abs(samples := self.heard()) > 0.01)
            return len(loud) and len(samples) - loud[-1] > seconds * RATE

        wait_until(has_ended, "an audible answer", 180)
        return self.heard()

    def _all_heard(self):
        return np.fromfile(self._heard, np.float32)
