"""The library's `config.json`: the only place from which sources, endpoints and bindings are acted on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from tellback.errors import InvalidInput
from tellback.files import locked, read_json_object, write_json

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Source(Struct, omit_defaults=True):
    """A log file or folder that the library follows."""

    path: str
    agent: str | None = None
    in_place: bool = False


class EmbeddingSettings(Struct, omit_defaults=True, frozen=True):
    model: str = DEFAULT_MODEL
    """A Hugging Face repository or a folder; with `url`, the endpoint's name for the model."""
    url: str | None = None
    """The base of an OpenAI-compatible API, such as `http://localhost:11434/v1`."""
    api_key_env: str | None = None
    """The environment variable that holds the endpoint's key."""


class Settings(Struct, omit_defaults=True):
    sources: list[Source] = []
    projects: dict[str, str] = {}
    """A project's folder, and the UUID of the agent that its new sessions join."""
    agent_folders: list[str] = []
    """Agents that live outside the library's own folder."""
    embedding: EmbeddingSettings = field(default_factory=EmbeddingSettings)


def default_home() -> Path:
    if home := os.environ.get("TELLBACK_HOME"):
        return Path(home).expanduser()
    import platformdirs

    return platformdirs.user_data_path("tellback", appauthor=False)


def load_settings(home: Path) -> Settings:
    path = home / "config.json"
    document = read_json_object(path)
    _check_names(document, Settings, path)
    if isinstance(embedding := document.get("embedding"), dict):
        _check_names(embedding, EmbeddingSettings, path)
    try:
        return msgspec.convert(document, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{path} has a wrong value: {error}.") from None


@contextmanager
def changing_settings(home: Path) -> Iterator[Settings]:
    """Load, let the caller change, and save, with other processes kept out meanwhile."""
    with locked(home / "locks" / "config"):
        settings = load_settings(home)
        before = msgspec.to_builtins(settings)
        yield settings
        if (after := msgspec.to_builtins(settings)) != before:
            write_json(home / "config.json", after)


def _check_names(document: dict[str, Any], shape: type[Struct], path: Path) -> None:
    for name in document:
        if name not in shape.__struct_fields__:
            import difflib

            nearest = difflib.get_close_matches(name, shape.__struct_fields__, n=1, cutoff=0)[0]
            raise InvalidInput(f"{path} has an unknown setting {name!r}; did you mean {nearest!r}?")
