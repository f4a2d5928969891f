"""`voice_assistant_config.json`. Other programs keep keys in it too, so unknown ones are passed over."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from tellback.core.errors import NotFound
from tellback.core.files import read_json_object
from tellback.core.settings import parse_settings

FILE = "voice_assistant_config.json"

Tokens = Annotated[int, Meta(ge=0, le=100_000_000)]


class DatabaseConfig(Struct):
    enabled: bool = True
    backend: str = "sqlite"
    path: str | None = None


class SessionConfig(Struct):
    inactivity_timeout_minutes: Annotated[float, Meta(gt=0)] = 30
    max_context_tokens: Tokens = 30_000
    recall_tokens: Tokens = 500


class ModelConfig(Struct):
    url: str | None = None
    model: str | None = None
    api: Literal["auto", "ollama", "openai"] = "auto"
    api_key_env: str | None = None
    context_window: Annotated[int, Meta(ge=256, le=100_000_000)] | None = None
    answer_tokens: Annotated[int, Meta(ge=1, le=100_000_000)] | None = None
    system_prompt: str | None = None
    think: bool | Literal["low", "medium", "high", "max"] | None = None
    """For Ollama. None leaves it to the model."""


class _Sections(Struct):
    database: DatabaseConfig = field(default_factory=DatabaseConfig)
    session: SessionConfig = field(default_factory=SessionConfig)
    llm: ModelConfig = field(default_factory=ModelConfig)
    hostname: str | None = None
    voice: Any = None
    """As it was written: only `voice` reads it."""


class AssistantConfig(_Sections, kw_only=True):
    home: Path
    path: Path | None
    warnings: list[str]
    """Sentences that name likely typos."""
    is_trusted: bool
    """False for a file that merely lay in the current folder: anyone may have put it there."""

    def database_path(self) -> Path | None:
        if not self.database.path or self.path is None:
            return None
        return self.path.parent / os.path.expanduser(self.database.path)


def load_config(path: Path | None, home: Path) -> AssistantConfig:
    """Read the file named, else the one in the current folder, else the one in `home`, else defaults."""
    if path is not None:
        path = path.expanduser().absolute()
        if not path.is_file():
            raise NotFound(f"There is no configuration file {path}; check the path.")
    found = path or next((folder / FILE for folder in (Path.cwd(), home) if (folder / FILE).is_file()), None)
    document = read_json_object(found) if found else {}
    warnings: list[str] = []
    sections = parse_settings(document, _Sections, found or home, warnings)
    return AssistantConfig(
        **msgspec.structs.asdict(sections),
        home=home,
        path=found,
        warnings=[f"In {found}, {warning}" for warning in warnings],
        is_trusted=path is not None or found is None or found.parent.resolve() == home.resolve(),
    )
