"""Audio through the system's default microphone and speakers."""

from typing import Any

from tellback.assistant.voice.audio import LiveAudio, Samples
from tellback.assistant.voice.extra import VoiceUnavailable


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
                    sounddevice.InputStream(callback=lambda block, *_: self._take(block[:, 0]), **form)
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
