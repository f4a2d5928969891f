"""Speech to text, with faster-whisper."""

import os
from collections.abc import Callable

from tellback.assistant.voice.audio import Samples
from tellback.assistant.voice.config import WhisperSettings
from tellback.assistant.voice.extra import VoiceUnavailable


class Whisper:
    def __init__(self, settings: WhisperSettings, notify: Callable[[str], None]) -> None:
        from faster_whisper import WhisperModel

        self._settings = settings
        try:
            self._model = WhisperModel(
                _folder(settings.model, notify),
                device=settings.device,
                compute_type="int8",
                cpu_threads=settings.threads,
            )
        # The hub's client, CTranslate2 and the tokenizer share no class of error.
        except Exception as error:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise VoiceUnavailable(
                f"The Whisper model {settings.model!r} cannot be loaded: {reason}. Set voice.whisper.model "
                "to a size such as base, which is downloaded once, or to the folder of a CTranslate2 model."
            ) from None
        if settings.language not in (None, *self._model.supported_languages):
            known = ", ".join(self._model.supported_languages)
            raise VoiceUnavailable(f"Set voice.whisper.language to one that the model knows: {known}.")

    def transcribe(self, samples: Samples) -> str:
        if not len(samples):
            return ""
        # The wake phrase is no hotword: Whisper would then hear it in noise, and in other hosts' names.
        segments, _ = self._model.transcribe(
            samples,
            language=self._settings.language,
            hotwords=" ".join(self._settings.hotwords) or None,
            beam_size=1,
            temperature=0,
            without_timestamps=True,
            condition_on_previous_text=False,
        )
        return " ".join(segment.text.strip() for segment in segments).strip()


def _folder(model: str, notify: Callable[[str], None]) -> str:
    from faster_whisper import download_model

    if os.path.isabs(model):
        if not os.path.isdir(model):
            raise FileNotFoundError("there is no such folder")
        return model
    try:
        folder = str(download_model(model, local_files_only=True))
        if os.path.exists(os.path.join(folder, "model.bin")):
            return folder
    except OSError:
        pass
    notify(f"Downloading the Whisper model {model}, once.")
    return str(download_model(model))
