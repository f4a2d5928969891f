"""Names the space that a setting's vectors live in, without loading the model."""

import os
from pathlib import Path

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.settings import DEFAULT_MODEL, EmbeddingSettings
from tellback.embedding.model_folders import POOLING, TOKENIZER, is_repository, require_folder, weights_of

_DEFAULT_FINGERPRINT = "02813ffe2ca2ed5a"
_SAMPLES = 64
_SAMPLE_BYTES = 4096


def embedder_id(settings: EmbeddingSettings) -> str:
    """The same on every machine. Raises `EmbeddingUnavailable` for a bad URL or an unreadable folder."""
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
    """An endpoint's host and path, without the user, password and query, which can hold a key."""
    from urllib.parse import urlsplit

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
    """Hashes each file's size and evenly spread samples, since every search asks and weights are large."""
    import hashlib

    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            digest.update(size.to_bytes(8))
            for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
