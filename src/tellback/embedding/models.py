"""Finds, downloads and identifies embedding models, without loading them.

Only a download imports `huggingface_hub`, which takes 200 ms.
"""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.settings import DEFAULT_MODEL, EmbeddingSettings

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""In order of preference."""

_HUB_TIMEOUT = 5
_DEFAULT_CHECKSUMS = {
    WEIGHTS[0]: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}

_DEFAULT_FINGERPRINT = "02813ffe2ca2ed5a"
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
    return files_in(models_folder / name) or _cached_files(_hub_cache() / f"models--{name}")


def files_in(folder: Path | str) -> dict[str, Path] | None:
    root = Path(os.path.expanduser(folder))
    present = [name for name in (TOKENIZER, POOLING, *WEIGHTS) if os.path.isfile(root / name)]
    weights = [name for name in present if name in WEIGHTS]
    if TOKENIZER not in present or not weights:
        return None
    return {name: root / name for name in present if name not in weights[1:]}


def is_default_model(files: dict[str, Path]) -> bool:
    """Return whether these are the default model's files, by every byte, as others may send them."""
    checksums = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
    return checksums == _DEFAULT_CHECKSUMS


def weights_of(files: dict[str, Path]) -> Path:
    return next(files[name] for name in WEIGHTS if name in files)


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

    size = " (23 MB)" if model == DEFAULT_MODEL else ""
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


def _hub_cache() -> Path:
    """Return Hugging Face's cache folder, found in the same order as in `huggingface_hub.constants`."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or os.path.join(caches, "huggingface")
    hub = (
        os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    )
    return Path(os.path.expandvars(os.path.expanduser(hub)))


def _cached_files(repository: Path) -> dict[str, Path] | None:
    snapshots = repository / "snapshots"
    try:
        main = (repository / "refs" / "main").read_text(encoding="ascii").strip()
    except (OSError, ValueError):
        main = ""
    # Another program can move `main` to a snapshot of which it fetched other files.
    for snapshot in sorted(snapshots.glob("*"), key=lambda path: (path.name != main, path.name)):
        if files := files_in(snapshot):
            return files
    return None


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

    weights = next(filter(exists, WEIGHTS), None)
    if weights is None:
        return
    wanted = [TOKENIZER] if repository == DEFAULT_MODEL else list(filter(exists, (TOKENIZER, POOLING)))
    # The weights come last, so that an interrupted download never looks complete.
    for name in (*wanted, weights):
        hf_hub_download(repository, name, cache_dir=_hub_cache())


def embedder_id(settings: EmbeddingSettings) -> str:
    """Return the name of the space that a setting's vectors live in, the same on every machine.

    Raises `EmbeddingUnavailable` for a bad URL or an unreadable folder.
    """
    if settings.url:
        return f"{settings.model}@{public_address(settings.url)}"
    if is_repository(settings.model):
        return settings.model
    files = require_folder(settings.model)
    paths = [weights_of(files), *(files[name] for name in (TOKENIZER, POOLING) if name in files)]
    try:
        fingerprint = _fingerprint(paths)
    except OSError as error:
        raise EmbeddingUnavailable(
            f"The model in {settings.model} cannot be read ({error.strerror}); check its permissions."
        ) from error
    return DEFAULT_MODEL if fingerprint == _DEFAULT_FINGERPRINT else f"onnx:{fingerprint}"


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


def _fingerprint(paths: list[Path]) -> str:
    """Hash each file's size and evenly spread samples, since every search asks and weights are large."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            digest.update(size.to_bytes(8))
            for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
