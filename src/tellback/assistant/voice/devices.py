"""Live audio, through the system's default microphone and speakers or through JACK."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from tellback.assistant.voice import VoiceUnavailable
from tellback.assistant.voice.audio import Audio, FileAudio, LiveAudio, Samples
from tellback.assistant.voice.config import JackSettings, VoiceSettings

_RETRY_SECONDS = 0.5


@contextmanager
def open_audio(
    settings: VoiceSettings,
    notify: Callable[[str], None],
    *,
    source: Path | None = None,
    target: Path | None = None,
    listens: bool = True,
) -> Iterator[Audio]:
    """Open the audio that the settings ask for. The files `source` and `target` replace the devices."""
    listens = listens and source is None
    with ExitStack() as stack:
        live: JackAudio | DeviceAudio | None = None
        if listens or target is None:
            jack = settings.jack
            live = JackAudio(jack, notify, listens=listens) if jack else DeviceAudio(listens=listens)
            stack.callback(live.close)
        if live and not (source or target):
            yield live
        else:
            yield stack.enter_context(closing(FileAudio(source, target, live)))


class DeviceAudio(LiveAudio):
    def __init__(self, *, listens: bool) -> None:
        super().__init__()
        try:
            import sounddevice
        except OSError:
            raise VoiceUnavailable(
                "PortAudio is not installed; install it (Debian: `apt install libportaudio2`)."
            ) from None
        self._streams: list[Any] = []
        try:
            # Two streams, as the microphone and the speakers may be two cards, each with its clock and rate.
            # Given no rate, a stream takes its own device's.
            form = {"channels": 1, "dtype": "float32", "latency": "high"}
            self._streams.append(
                sounddevice.OutputStream(callback=lambda block, *_: self._fill(block[:, 0]), **form)
            )
            if listens:
                self._streams.append(
                    sounddevice.InputStream(callback=lambda block, *_: self._record(block[:, 0]), **form)
                )
            rates = [round(stream.samplerate) for stream in self._streams]
            self._begin(input_rate=rates[-1], output_rate=rates[0])
            for stream in self._streams:
                stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            self.close()
            raise VoiceUnavailable(
                f"The default sound device cannot be opened ({error}). "
                "Connect one, set voice.jack, or use --input and --output."
            ) from None

    def read(self) -> Samples:
        samples = super().read()
        if not len(samples) and not all(stream.active for stream in self._streams):
            raise VoiceUnavailable("The sound device has stopped; connect it and start again.")
        return samples

    def close(self) -> None:
        while self._streams:
            self._streams.pop().close()


class JackAudio(LiveAudio):
    """Audio through JACK. A thread keeps the client open and its ports connected, whatever comes and goes."""

    def __init__(self, settings: JackSettings, notify: Callable[[str], None], *, listens: bool) -> None:
        super().__init__()
        self._jack = _load_jack()
        self._settings, self._notify, self._listens = settings, notify, listens
        self._client: Any = None
        self._is_lost = False
        self._closing = threading.Event()
        self.problem: str | None = self._reconnect()
        """What keeps sound from flowing just now."""
        if self.problem:
            notify(f"{self.problem} Waiting for it.")
        self._watcher = threading.Thread(target=self._stay_connected, name="jack-watcher", daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()
        self._close_client()

    def _stay_connected(self) -> None:
        while not self._closing.wait(_RETRY_SECONDS):
            problem = self._reconnect()
            if problem != self.problem:
                self._notify(f"{problem} Waiting for it." if problem else "JACK is connected.")
            self.problem = problem

    def _reconnect(self) -> str | None:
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
            self._record(self._input.get_array())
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
        """Try to connect a port. That fails until its client is active, and the next round tries again."""
        with suppress(self._jack.JackError, ValueError):  # a port that has just closed has no direction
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
