"""The library's `config.json`: the only place from which sources, endpoints and bindings are acted on."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PureWindowsPath
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct, field

from tellback.core.errors import InvalidInput
from tellback.core.files import BACKSLASH_ADVICE, locked, read_json_object, write_json
from tellback.core.results import RecallMoment

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
SMALL_MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_NAMES = {"multilingual": DEFAULT_MODEL, "small": SMALL_MODEL}
_SURELY_A_TYPO = 0.8
# "C:\temp" is valid JSON, with a tab in it.
_UNESCAPED_PATH = re.compile(r"[A-Za-z]:(?:[\\/].*)?[\b\f\n\r\t]")

T = TypeVar("T", bound=Struct)


class Source(Struct, omit_defaults=True):
    """A log file or folder that the library follows."""

    path: str
    agent: str | None = None
    in_place: bool = False


class EmbeddingSettings(Struct, omit_defaults=True, frozen=True):
    model: str = ""
    """A Hugging Face repository or a folder; with `url`, the endpoint's name for the model.

    `Registry.embedding` says which is meant when none is named.
    """
    url: str | None = None
    """The base of an OpenAI-compatible API, such as `http://localhost:11434/v1`."""
    api_key_env: str | None = None
    """The environment variable that holds the endpoint's key."""
    query_prefix: str | None = None
    passage_prefix: str | None = None
    """What the model wants before a text. A local model's own files may say so too."""


Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Rates(Struct, kw_only=True, omit_defaults=True):
    """Dollars a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write_5m: Dollars | None = None
    cache_write_1h: Dollars | None = None


class Tier(Rates, kw_only=True, omit_defaults=True):
    above: Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]
    """These rates hold for all of a response whose prompt has more tokens than this."""


class ModelPrice(Rates, kw_only=True, omit_defaults=True):
    tiers: list[Tier] = []
    fast: Dollars | None = None
    """How many times as much fast mode costs."""


class TrackingSettings(Struct, omit_defaults=True, frozen=True):
    mode: Literal["auto", "jsonl", "mcp_tool", "disabled"] = "auto"
    jsonl_path: str | None = None
    """A log file or folder to follow besides the sources."""
    buffer_size: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 10

    def __post_init__(self) -> None:
        if self.jsonl_path and not os.path.isabs(os.path.expanduser(self.jsonl_path)):
            raise ValueError("jsonl_path must be an absolute path, or start with ~")

    def log_path(self) -> str | None:
        """Return `jsonl_path` in full, in the modes that read logs."""
        if self.jsonl_path and self.mode in ("auto", "jsonl"):
            return os.path.realpath(os.path.expanduser(self.jsonl_path))
        return None


class GraphModel(Struct, omit_defaults=True, frozen=True):
    url: str
    """The base of an OpenAI-compatible API."""
    model: str
    api_key_env: str | None = None


class GraphitiSettings(Struct, omit_defaults=True, frozen=True):
    url: str
    """`falkor://host:port`, or Neo4j's `bolt://host:port`."""
    llm: GraphModel
    embedder: GraphModel
    user: str | None = None
    password_env: str | None = None
    daily_tokens: Annotated[int, msgspec.Meta(ge=0)] = 500_000
    file_saves: bool = False
    database: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    """Neo4j's database, by default `neo4j`."""

    def __post_init__(self) -> None:
        if not self.url.startswith(("falkor://", "falkors://", "bolt://", "bolt+s", "neo4j://", "neo4j+s")):
            raise ValueError("url must start with falkor://, falkors://, bolt:// or neo4j://")
        if self.database and self.url.startswith("falkor"):
            raise ValueError(
                "database is for Neo4j; on FalkorDB each project has its own graph, so remove it"
            )
        if any("@" in url for url in (self.url, self.llm.url, self.embedder.url)):
            raise ValueError("a url must hold no password; use password_env or api_key_env")


class WatchSettings(Struct, omit_defaults=True):
    repositories: list[str] = []
    files: bool = True
    """Saved files are recorded."""
    file_characters: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 4000
    debounce_seconds: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 2.0
    context_messages: Annotated[int, msgspec.Meta(ge=0, le=100)] = 5
    context_characters: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 500


class RecallSettings(Struct, omit_defaults=True):
    off: list[RecallMoment] = []
    """The moments at which the hooks say nothing."""


class TeamSettings(Struct, omit_defaults=True):
    shared: dict[str, str] = {}
    """The id and the UUID of each agent that is pushed."""
    forgotten: list[str] = []
    """The UUIDs of shared agents that were forgotten, until a push has removed them."""


class Settings(Struct, omit_defaults=True):
    sources: list[Source] = []
    exclude: list[str] = []
    """Folders of projects or logs, or patterns of them, that are not indexed."""
    projects: dict[str, str] = {}
    """A project's folder, and the UUID of the agent that its new sessions join."""
    repositories: dict[str, list[str]] = {}
    """A remote or a root commit, and the UUIDs of the agents that hold its history. Clones join the first."""
    aliases: dict[str, str] = {}
    """The ids and UUIDs that agents had before a merge, or have on another machine, and their UUIDs here."""
    agent_folders: list[str] = []
    """Agents that live outside the library's own folder."""
    databases: dict[str, str] = {}
    """Agents whose database lies elsewhere than their folder: the id, and the file."""
    embedding: EmbeddingSettings = field(default_factory=EmbeddingSettings)
    prices: dict[str, ModelPrice] = {}
    conversation_tracking: TrackingSettings = field(default_factory=TrackingSettings)
    graphiti: GraphitiSettings | None = None
    watch: WatchSettings = field(default_factory=WatchSettings)
    team: TeamSettings = field(default_factory=TeamSettings)
    recall: RecallSettings = field(default_factory=RecallSettings)
    service: bool = False
    """A background service keeps the logs as they are written."""

    def followed(self) -> list[Source]:
        """Return the sources, with the log that conversation tracking names."""
        log = self.conversation_tracking.log_path()
        if log and os.path.exists(log) and not any(Path(log).is_relative_to(s.path) for s in self.sources):
            return [*self.sources, Source(log)]
        return self.sources


def default_home() -> Path:
    if home := os.environ.get("TELLBACK_HOME"):
        return Path(home).expanduser()
    import platformdirs

    return platformdirs.user_data_path("tellback", appauthor=False)


def load_settings(home: Path) -> Settings:
    path = home / "config.json"
    settings = parse_settings(read_json_object(path), Settings, path)
    for source in settings.sources:
        source.path = _full_path(source.path, path)
    for folders in (settings.agent_folders, settings.watch.repositories):
        folders[:] = [_full_path(folder, path) for folder in folders]
    return settings


def _full_path(written: str, file: Path) -> str:
    """Return a configured path in full, and refuse a relative one.

    A path of another system stays as it is, like that of a disk that is not plugged in.
    """
    path = os.path.expanduser(written)
    if os.path.isabs(path):
        return os.path.normpath(path)
    if not PureWindowsPath(path).root:
        raise InvalidInput(f"{file} has the relative path {written!r}; write it in full, or start it with ~.")
    return path


@contextmanager
def changing_settings(home: Path) -> Iterator[Settings]:
    """Load, let the caller change, and save, with other processes kept out meanwhile."""
    with locked(home / "locks" / "config"):
        settings = load_settings(home)
        before = msgspec.to_builtins(settings)
        yield settings
        if (after := msgspec.to_builtins(settings)) != before:
            write_json(home / "config.json", after)


def parse_settings(document: object, shape: type[T], path: Path, warnings: list[str] | None = None) -> T:
    """Convert a JSON document to `shape`, or raise an error that names what is mistyped, at any depth.

    Give `warnings` for a file that other programs share: unknown keys pass, and likely typos are added there.
    """
    try:
        _check(document, shape, warnings)
        values = document if warnings is None else _without_nulls(document, shape)
        return msgspec.convert(values, shape, strict=False)
    except InvalidInput as error:
        raise InvalidInput(f"{path} has {error}") from None
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"{path} has a wrong value: {error}. Correct it there.") from None


def _check(value: object, shape: Any, warnings: list[str] | None, key: str = "") -> None:
    if isinstance(value, str):
        _check_text(value, shape, key)
    elif get_origin(shape) is UnionType:
        _check(value, get_args(shape)[0], warnings, key)
    elif get_origin(shape) in (list, dict):
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            _check(item, get_args(shape)[-1], warnings, key)
    elif isinstance(value, dict) and isinstance(shape, type) and issubclass(shape, Struct):
        known = _field_types(shape)
        for name, item in value.items():
            if name in known:
                _check(item, known[name], warnings, name)
            elif warnings is None:
                raise InvalidInput(f"an unknown setting {name!r}; {_advice(name, known)}")
            elif meant := _nearest(name, known.keys() - value.keys(), _SURELY_A_TYPO):
                warnings.append(f"the setting {name!r} is passed over; did you mean {meant!r}?")


def _check_text(text: str, shape: Any, key: str) -> None:
    if get_origin(shape) is Literal and text not in get_args(shape):
        raise InvalidInput(f"a wrong value for {key!r}: {text!r}; {_advice(text, get_args(shape))}")
    if _UNESCAPED_PATH.match(text):
        raise InvalidInput(f"a wrong value for {key!r}: {text!r}; {BACKSLASH_ADVICE}.")
    if "\0" in text:
        raise InvalidInput(f"a wrong value for {key!r}: {text!r} holds a NUL character; remove it.")


def _advice(word: str, choices: Collection[str]) -> str:
    nearest = _nearest(word, choices, 0.6)
    return f"did you mean {nearest!r}?" if nearest else f"those here are {', '.join(choices)}."


def _nearest(word: str, choices: Collection[str], likeness: float) -> str | None:
    import difflib

    word = word.lower()
    # Two swapped letters leave little of a short word alike.
    swapped = [choice for choice in choices if sorted(choice) == sorted(word)]
    return next(iter(swapped or difflib.get_close_matches(word, choices, 1, likeness)), None)


def _without_nulls(value: object, shape: Any) -> object:
    """Drop the nulls in each section, so that they stand for the default."""
    if not (isinstance(value, dict) and isinstance(shape, type) and issubclass(shape, Struct)):
        return value
    known = _field_types(shape)
    return {name: _without_nulls(item, known.get(name)) for name, item in value.items() if item is not None}


@cache
def _field_types(shape: type[Struct]) -> dict[str, Any]:
    return {info.name: info.type for info in msgspec.structs.fields(shape)}
