"""Holds the library's embedder, which is loaded on first use and follows the settings."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tellback.core.errors import TellbackError
from tellback.core.settings import EmbeddingSettings
from tellback.embedding import Embedder, embedder_id, load_embedder


class EmbedderLoader:
    def __init__(self, home: Path, settings: Callable[[], EmbeddingSettings]) -> None:
        self._folder = home / "models"
        self._settings = settings
        self._loaded: dict[EmbeddingSettings, Embedder] = {}
        self._lock = threading.Lock()

    def model_id(self) -> str:
        """Raises `EmbeddingUnavailable` if the settings name no usable model."""
        return embedder_id(self._settings())

    def embedder(self, on_download: Callable[[str], None] | None = None) -> Embedder:
        """A missing model is downloaded only for a caller that can tell the user so."""
        settings = self._settings()
        with self._lock:
            if settings not in self._loaded:
                self._loaded[settings] = load_embedder(
                    settings,
                    models_folder=self._folder,
                    download=on_download is not None,
                    notify=on_download or (lambda text: None),
                )
            return self._loaded[settings]

    def load_soon(self) -> None:
        """An endpoint has nothing to load, and whoever needs the model is told what is wrong with it."""

        def load() -> None:
            with suppress(TellbackError):
                if not self._settings().url:
                    self.embedder()

        threading.Thread(target=load, name="load-model").start()

    def close(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()
