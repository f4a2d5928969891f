"""Turns text into vectors, with a local ONNX model or an OpenAI-compatible endpoint.

Importing this package is cheap: NumPy and the runtimes load in `load_embedder`.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from tellback.core.errors import TellbackError
from tellback.core.settings import EmbeddingSettings
from tellback.embedding.models import embedder_id, model_files, require_model

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["Embedder", "EmbedderLoader", "embedder_id", "load_embedder", "model_files"]


class Embedder(Protocol):
    """Turns texts into vectors. It can be shared between threads."""

    id: str
    """Vectors can be compared only if this is equal."""

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> "NDArray[np.float32]":
        """Return one row of unit length for each text, in order. Raises `EmbeddingUnavailable`."""

    def close(self) -> None: ...


def load_embedder(
    settings: EmbeddingSettings, models_folder: Path, on_download: Callable[[str], None] | None = None
) -> Embedder:
    """Return the embedder that the settings name, or raise `EmbeddingUnavailable`.

    It uses the network only to download a missing model, for a caller that can tell the user.
    """
    if settings.url:
        from tellback.embedding.endpoint import EndpointEmbedder

        return EndpointEmbedder(embedder_id(settings), settings)

    files = require_model(settings, models_folder, on_download)
    from tellback.embedding.local import LocalEmbedder

    return LocalEmbedder(embedder_id(settings), files, settings)


_Load = Callable[[EmbeddingSettings, Path, Callable[[str], None] | None], Embedder]


class EmbedderLoader:
    """Holds the library's embedder, which is loaded on first use and follows the settings."""

    def __init__(
        self, home: Path, settings: Callable[[], EmbeddingSettings], load: _Load | None = None
    ) -> None:
        self._load = load or load_embedder
        self._folder = home / "models"
        self._settings = settings
        self._loaded: dict[EmbeddingSettings, Embedder] = {}
        self._lock = threading.Lock()

    def model_id(self) -> str:
        """Return the model's id, or raise `EmbeddingUnavailable` if the settings name no usable one."""
        return embedder_id(self._settings())

    def must_download(self) -> bool:
        settings = self._settings()
        return not settings.url and not model_files(settings, self._folder)

    def embedder(self, on_download: Callable[[str], None] | None = None, model: str = "") -> Embedder:
        """Return the library's embedder, or that of the built-in `model`.

        A missing model is downloaded only for a caller that can tell the user.
        """
        settings = EmbeddingSettings(model) if model else self._settings()
        with self._lock:
            if settings not in self._loaded:
                self._loaded[settings] = self._load(settings, self._folder, on_download)
            return self._loaded[settings]

    def load_soon(self) -> None:
        """Start loading a local model in the background. An endpoint has nothing to load.

        Errors are dropped here: whoever needs the model is told what is wrong with it.
        """

        def load() -> None:
            with suppress(TellbackError):
                if not self._settings().url:
                    self.embedder()

        threading.Thread(target=load, name="load-model").start()

    def close(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()
