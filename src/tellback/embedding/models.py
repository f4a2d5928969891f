"""Finds, downloads and identifies embedding models, without loading them.

Only a download imports `huggingface_hub`, which takes 200 ms.
"""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.settings import DEFAULT_MODEL, SMALL_MODEL, EmbeddingSettings

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
LENGTH = "sentence_bert_config.json"
PROMPTS = "config_sentence_transformers.json"
CONFIG = "config.json"
SAFETENSORS = "model.safetensors"
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""In order of preference."""


class _Known(NamedTuple):
    megabytes: int
    fingerprint: str
    checksums: dict[str, str]
    """Of each file, the weights last."""


_KNOWN = {
    DEFAULT_MODEL: _Known(
        220,
        "bea68539da612f8e",
        {
            TOKENIZER: "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
            CONFIG: "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
            SAFETENSORS: "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
        },
    ),
    SMALL_MODEL: _Known(
        23,
        "02813ffe2ca2ed5a",
        {
            TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
            WEIGHTS[0]: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        },
    ),
}

_HUB_TIMEOUT = 5
_SAMPLES = 64
_SAMPLE_BYTES = 4096


def is_repository(model: str) -> bool:
    """Return whether the model is a Hugging Face repository rather than a folder.

    It is decided by spelling, so that the working directory cannot change which model is loaded.
    """
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model))


def model_files(settings: EmbeddingSettings, models_folder: Path) -> dict[str, Path] | None:
    """Return the model's files by relative name, or None for an endpoint or a model that is not here."""
    if settings.url:
        return None
    if not is_repository(settings.model):
        return files_in(settings.model)
    name = settings.model.replace("/", "--")
    folders = [models_folder / name, *_snapshots(_hub_cache() / f"models--{name}")]
    return next(filter(None, (files_in(folder, settings.model) for folder in folders)), None)


def files_in(folder: Path | str, model: str = "") -> dict[str, Path] | None:
    """Return a model's files, the weights last. Without a known name, it must be ONNX or the default."""
    root = Path(os.path.expanduser(folder))
    weights = [name for name in WEIGHTS if os.path.isfile(root / name)]
    if weights and model not in _KNOWN:
        settings = (name for name in (POOLING, LENGTH, PROMPTS) if os.path.isfile(root / name))
        names = [TOKENIZER, *settings, weights[0]]
    else:
        names = list(_KNOWN.get(model, _KNOWN[DEFAULT_MODEL]).checksums)
    files = {name: root / name for name in names}
    if not all(map(os.path.isfile, files.values())):
        return None
    is_other = SAFETENSORS in files and model != DEFAULT_MODEL and known_as(files) != DEFAULT_MODEL
    return None if is_other else files


def is_genuine(model: str, files: dict[str, Path]) -> bool:
    """Return whether these can be the model's files. Those of a built-in one are checked by every byte."""
    checksums = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
    return model not in _KNOWN or checksums == _KNOWN[model].checksums


def weights_of(files: dict[str, Path]) -> Path:
    return [*files.values()][-1]


def require_folder(folder: str) -> dict[str, Path]:
    if files := files_in(folder):
        return files
    raise EmbeddingUnavailable(
        f"The embedding model {folder!r} is neither an owner/name repository nor a folder with "
        f"{TOKENIZER} and model.onnx; correct embedding.model in config.json."
    )


def require_model(
    settings: EmbeddingSettings, models_folder: Path, on_download: Callable[[str], None] | None
) -> dict[str, Path]:
    model = settings.model
    if not is_repository(model):
        return require_folder(model)
    if files := model_files(settings, models_folder):
        return files
    if not on_download:
        raise EmbeddingUnavailable(
            f"The embedding model {model} is not on this machine; run `tellback index` to download it."
        )

    size = f" ({_KNOWN[model].megabytes} MB)" if model in _KNOWN else ""
    on_download(f"Downloading the embedding model {model}{size} from Hugging Face. This happens once.")
    try:
        _download(model)
    except Exception as error:  # the hub's errors share no base class, and differ between its versions
        raise EmbeddingUnavailable(
            f"The embedding model {model} could not be downloaded ({type(error).__name__}); check the name "
            f"and the connection, or put its files in {models_folder / model.replace('/', '--')}."
        ) from error
    if files := model_files(settings, models_folder):
        return files
    raise EmbeddingUnavailable(
        f"The repository {model} lacks {TOKENIZER} or model.onnx; set embedding.model to an ONNX export."
    )


def converted_folder(files: dict[str, Path]) -> Path:
    """Return the folder for what is made from a model's files. All libraries share it."""
    return _hub_folder("assets", "HF_ASSETS_CACHE") / "tellback" / _fingerprint(files)


def _hub_cache() -> Path:
    return _hub_folder("hub", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")


def _hub_folder(name: str, *variables: str) -> Path:
    """Return one of Hugging Face's folders, found in the same order as in `huggingface_hub.constants`."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or os.path.join(caches, "huggingface")
    folder = next(filter(None, map(os.environ.get, variables)), os.path.join(home, name))
    return Path(os.path.expandvars(os.path.expanduser(folder)))


def _snapshots(repository: Path) -> list[Path]:
    """Return them all, `main` first, as another program can move that to one with other files."""
    try:
        main = (repository / "refs" / "main").read_text(encoding="ascii").strip()
    except (OSError, ValueError):
        main = ""
    return sorted(repository.glob("snapshots/*"), key=lambda path: (path.name != main, path.name))


def _download(repository: str) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    def exists(name: str) -> bool:
        # A download retries for a long time when offline; this request does not.
        try:
            get_hf_file_metadata(hf_hub_url(repository, name), timeout=_HUB_TIMEOUT)
        except EntryNotFoundError:
            return False
        return True

    known = list(_KNOWN[repository].checksums) if repository in _KNOWN else []
    weights = next(filter(exists, known[-1:] or WEIGHTS), None)
    if weights is None:
        return
    # The weights come last, so that an interrupted download never looks complete.
    for name in known or [*filter(exists, (TOKENIZER, POOLING, LENGTH, PROMPTS)), weights]:
        hf_hub_download(repository, name, cache_dir=_hub_cache())


def embedder_id(settings: EmbeddingSettings) -> str:
    """Return the name of the space that a setting's vectors live in, the same on every machine.

    Raises `EmbeddingUnavailable` for a bad URL or an unreadable folder.
    """
    if settings.url:
        name = f"{settings.model}@{public_address(settings.url)}"
    elif is_repository(settings.model):
        name = settings.model
    else:
        files = require_folder(settings.model)
        name = known_as(files) or f"onnx:{_fingerprint(files)}"
    return f"{name}+{settings.passage_prefix.strip()}" if settings.passage_prefix else name


def known_as(files: dict[str, Path]) -> str | None:
    """Return the name of the built-in model whose files these are, if any."""
    fingerprint = _fingerprint(files)
    return next((name for name, known in _KNOWN.items() if known.fingerprint == fingerprint), None)


def public_address(url: str) -> str:
    """Return an endpoint's host and path, without the user, password and query, which can hold a key."""
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise EmbeddingUnavailable(
            "The setting embedding.url in config.json is not a web address like http://localhost:11434/v1."
        )
    return parts.netloc.rpartition("@")[2].lower() + parts.path.rstrip("/").removesuffix("/embeddings")


def _fingerprint(files: dict[str, Path]) -> str:
    """Hash each file's size and evenly spread samples, since every search asks and weights are large."""
    digest = hashlib.sha256()
    for path in (weights_of(files), *(files[name] for name in (TOKENIZER, POOLING) if name in files)):
        try:
            with path.open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                digest.update(size.to_bytes(8))
                for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                    file.seek(offset)
                    digest.update(file.read(_SAMPLE_BYTES))
        except OSError as error:
            raise EmbeddingUnavailable(
                f"The model's file {path} cannot be read ({error.strerror}); check its permissions."
            ) from error
    return digest.hexdigest()[:16]
