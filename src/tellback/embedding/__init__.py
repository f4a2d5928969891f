"""Turns text into vectors, with a local ONNX model or an OpenAI-compatible endpoint.

Importing this package is cheap: NumPy and the runtimes load in `load_embedder`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from tellback.core.settings import EmbeddingSettings
from tellback.embedding.identity import embedder_id
from tellback.embedding.model_folders import model_files, require_model

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["Embedder", "embedder_id", "load_embedder", "model_files"]


class Embedder(Protocol):
    """Can be shared between threads."""

    id: str
    """Vectors can be compared only if this is equal."""

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """One row of unit length a text, in order. Raises `EmbeddingUnavailable`."""

    def close(self) -> None: ...


def load_embedder(
    settings: EmbeddingSettings, *, models_folder: Path, download: bool, notify: Callable[[str], None]
) -> Embedder:
    """Raises `EmbeddingUnavailable`. Uses the network only to download a missing model, if allowed."""
    if settings.url:
        from tellback.embedding.endpoint import EndpointEmbedder

        return EndpointEmbedder(embedder_id(settings), settings)

    files = require_model(settings, models_folder, download=download, notify=notify)
    from tellback.embedding.local import LocalEmbedder

    return LocalEmbedder(embedder_id(settings), files)
