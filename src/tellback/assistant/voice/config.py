"""The "voice" section of the assistant's configuration."""

import os
import re
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from tellback.assistant.chat.config import AssistantConfig
from tellback.assistant.voice.phrases import WakePhrases, words_of
from tellback.core.errors import InvalidInput
from tellback.core.settings import parse_settings

_BARE_NAME = re.compile(r"\w[\w.-]*(?<!\.onnx)")


class JackSettings(Struct):
    server: str | None = None
    name: Annotated[str, Meta(pattern=r"^[^:]{1,40}$")] = "tellback"
    inputs: list[str] | None = None
    """The ports to listen to. None means the first physical one."""
    outputs: list[str] | None = None
    """The ports to speak into. None means the first two physical ones."""


class WhisperSettings(Struct):
    model: Annotated[str, Meta(min_length=1)] = "base"
    language: str | None = "en"
    hotwords: list[str] = []
    device: Literal["cpu", "cuda"] = "cpu"
    threads: Annotated[int, Meta(ge=1, le=256)] = max(1, min(4, (os.cpu_count() or 1) // 2))


class PiperSettings(Struct):
    voice: Annotated[str, Meta(min_length=1)] | None = None
    program: Annotated[str, Meta(min_length=1)] | None = None
    url: str | None = None
    """A Wyoming server, used instead of the program."""

    def __post_init__(self) -> None:
        if self.url is not None:
            address = urlsplit(self.url)
            if address.scheme != "tcp" or not address.hostname or not address.port:
                raise ValueError("url must be like tcp://127.0.0.1:10200")


class VoiceSettings(Struct):
    wake: str | list[str] | dict[str, str | list[str]] = "computer"
    """This host's phrases, or those of every host by its name."""
    start_phrase: str = "start recording"
    stop_phrase: str = "stop recording"
    interrupt_phrase: str | None = "stop"
    """After a wake phrase, it cuts an answer short. With None, nothing listens during an answer."""
    chime: bool = True
    pause_seconds: Annotated[float, Meta(ge=0.2, le=10)] = 0.7
    dictation_seconds: Annotated[float, Meta(ge=1, le=600)] = 8.0
    echo_seconds: Annotated[float, Meta(ge=0, le=10)] = 0.4
    jack: JackSettings | None = None
    whisper: WhisperSettings = field(default_factory=WhisperSettings)
    piper: PiperSettings = field(default_factory=PiperSettings)

    def __post_init__(self) -> None:
        if not words_of(self.start_phrase) or not words_of(self.stop_phrase):
            raise ValueError("start_phrase and stop_phrase must each hold a word")
        if self.interrupt_phrase is not None and not words_of(self.interrupt_phrase):
            raise ValueError("interrupt_phrase must hold a word, or be null")


class _File(Struct):
    voice: VoiceSettings


@dataclass(frozen=True)
class VoiceConfig:
    settings: VoiceSettings
    wake: WakePhrases


def load_voice(config: AssistantConfig) -> VoiceConfig:
    path = config.path or config.home
    settings = parse_settings({"voice": {} if config.voice is None else config.voice}, _File, path).voice
    if config.path:
        if not config.is_trusted:
            _refuse_risky_settings(settings, path)
        _locate_files(settings, path.absolute().parent)
    hostname = config.hostname or socket.gethostname()
    return VoiceConfig(settings, _wake_phrases(settings, hostname, path))


def _refuse_risky_settings(settings: VoiceSettings, path: Path) -> None:
    """Refuse programs, addresses and paths, as the current folder may be anybody's, such as a clone."""
    piper = settings.piper
    risky = {
        "piper.program": piper.program,
        "piper.url": piper.url,
        "piper.voice": piper.voice and not is_name(piper.voice),
        "whisper.model": not is_name(settings.whisper.model),
    }
    if keys := [f"voice.{key}" for key, is_set in risky.items() if is_set]:
        raise InvalidInput(
            f"{path} sets {' and '.join(keys)}, which a file that is merely in the current folder may not. "
            "If it is yours, name it with --config."
        )


def is_name(value: str) -> bool:
    """Return whether it is a bare name, as opposed to a path or a repository."""
    return bool(_BARE_NAME.fullmatch(value))


def _locate_files(settings: VoiceSettings, folder: Path) -> None:
    def located(value: str) -> str:
        return value if is_name(value) else str(folder / os.path.expanduser(value))

    piper, whisper = settings.piper, settings.whisper
    piper.program = piper.program and located(piper.program)
    piper.voice = piper.voice and located(piper.voice)
    # `owner/name` is a repository, unless there is such a folder.
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", whisper.model) or (folder / whisper.model).is_dir():
        whisper.model = located(whisper.model)


def _wake_phrases(settings: VoiceSettings, hostname: str, path: Path) -> WakePhrases:
    table = settings.wake if isinstance(settings.wake, dict) else {hostname: settings.wake}
    hosts = {host.casefold(): [each] if isinstance(each, str) else each for host, each in table.items()}
    names = (hostname.casefold(), hostname.casefold().partition(".")[0])
    own = next((hosts.pop(name) for name in names if name in hosts), None)
    if not own:
        raise InvalidInput(f"{path} has no wake phrase for this host, {hostname!r}; add one to voice.wake.")
    wake = WakePhrases(own, [phrase for phrases in hosts.values() for phrase in phrases])
    for phrase in own:
        if wake.after(phrase) is None:
            raise InvalidInput(
                f"The wake phrase {phrase!r} in {path} has no word, or sounds like another host's; change it."
            )
    return wake
