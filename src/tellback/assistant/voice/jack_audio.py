"""Audio through JACK. A thread keeps the client open and its ports connected, whatever comes and goes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tellback.assistant.voice.audio import LiveAudio
from tellback.assistant.voice.config import JackSettings
from tellback.assistant.voice.extra import VoiceUnavailable

_RETRY_SECONDS = 0.5


class JackAudio(LiveAudio):
    def __init__(self, settings: JackSettings, notify: Callable[[str], None], *, listens: bool) -> None:
        super().__init__()
        self._jack = _load_jack()
        self._settings, self._notify, self._listens = settings, notify, listens
        self._client: Any = None
        self._is_lost = False
        self._closing = threading.Event()
        self.problem: str | None = self._mend()
        """What keeps sound from flowing just now."""
        if self.problem:
            notify(f"{self.problem} Waiting for it.")
        self._keeper = threading.Thread(target=self._keep, name="jack-keeper", daemon=True)
        self._keeper.start()

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        self._close_client()

    def _keep(self) -> None:
        while not self._closing.wait(_RETRY_SECONDS):
            problem = self._mend()
            if problem != self.problem:
                self._notify(f"{problem} Waiting for it." if problem else "JACK is connected.")
            self.problem = problem

    def _mend(self) -> str | None:
        if self._is_lost:
            self._close_client()
        try:
            if self._client is None:
                self._open_client()
            return self._connect()
        except self._jack.JackError:
            self._close_client()
            return f"The JACK server {self._settings.server or 'default'!r} is not running."

    def _open_client(self) -> None:
        client = self._jack.Client(
            self._settings.name, servername=self._settings.server, no_start_server=True
        )
        self._client, self._is_lost = client, False
        self._input, self._output = client.inports.register("in"), client.outports.register("out")
        self._begin(input_rate=client.samplerate, output_rate=client.samplerate)
        client.set_process_callback(self._process)
        client.set_shutdown_callback(self._on_shutdown)
        client.activate()

    def _close_client(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()
            self._drop_unplayed()

    def _process(self, frames: int) -> None:
        if self._listens:
            self._take(self._input.get_array())
        self._fill(self._output.get_array())

    def _on_shutdown(self, status: object, reason: str) -> None:
        self._is_lost = True

    def _connect(self) -> str | None:
        problems = [self._connect_side(self._output, self._settings.outputs, is_input=True)]
        if self._listens:
            problems.append(self._connect_side(self._input, self._settings.inputs, is_output=True))
        return " ".join(filter(None, problems)) or None

    def _connect_side(self, own: Any, wanted: list[str] | None, **direction: bool) -> str | None:
        ports = self._client.get_ports(is_audio=True, **direction)
        names = [port.name for port in ports]
        purpose = "listen to" if own.is_input else "speak into"
        if wanted is None:
            wanted = [port.name for port in ports if port.is_physical][: 1 if own.is_input else 2]
            if not wanted:
                return f"JACK has no sound card to {purpose}; name ports in voice.jack."
        if absent := [name for name in wanted if not self._connect_port(own, name, names)]:
            return f"JACK has no port {', '.join(absent)} to {purpose}, only {', '.join(names) or 'none'}."
        return None

    def _connect_port(self, own: Any, name: str, suitable: list[str]) -> bool:
        """A port cannot be connected until its client is active. The next round tries again."""
        with suppress(self._jack.JackError):
            port = self._client.get_port_by_name(name)  # JACK also knows it by its aliases
            if port.name in suitable:
                if not own.is_connected_to(port):
                    own.connect(port)
                return True
        return False


def is_jack_running() -> bool:
    with suppress(VoiceUnavailable):
        jack = _load_jack()
        with suppress(jack.JackError):
            jack.Client("tellback-probe", no_start_server=True).close()
            return True
    return False


def _load_jack() -> Any:
    try:
        import jack
    except OSError:
        raise VoiceUnavailable(
            "JACK is not installed; install it (Debian: `apt install jackd2`), or remove voice.jack."
        ) from None
    # The library prints five lines for each attempt to reach a server.
    jack.set_error_function(lambda message: None)
    jack.set_info_function(lambda message: None)
    return jack
