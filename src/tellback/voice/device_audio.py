"""Audio through the system's default microphone and speakers."""

from typing import Any

from tellback.voice.audio import LiveAudio, Samples
from tellback.voice.extra import VoiceUnavailable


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
            device = sounddevice.query_devices(kind="input" if listens else "output")
            self._begin(int(device["default_samplerate"]))
            form = {"samplerate": self._rate, "channels": 1, "dtype": "float32", "latency": "high"}
            # Two streams, since the microphone and the speakers may be two cards with a clock each.
            self._streams.append(
                sounddevice.OutputStream(callback=lambda block, *_: self._fill(block[:, 0]), **form)
            )
            if listens:
                self._streams.append(
                    sounddevice.InputStream(callback=lambda block, *_: self._take(block[:, 0]), **form)
                )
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
