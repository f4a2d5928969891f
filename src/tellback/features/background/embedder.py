"""Runs the background worker's embedding model in a child process, which ends when it is idle."""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.settings import EmbeddingSettings
from tellback.embedding import Embedder, embedder_id, load_embedder
from tellback.embedding.models import require_model
from tellback.features.background.on_demand import ChildEnded, OnDemand, answer_calls

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class ChildEmbedder:
    """An `Embedder`, made as `load_embedder` makes one."""

    def __init__(
        self, settings: EmbeddingSettings, models_folder: Path, on_download: Callable[[str], None] | None
    ) -> None:
        self.id = embedder_id(settings)
        if not settings.url:
            require_model(settings, models_folder, on_download)
        self._settings = settings
        self._child = OnDemand(__name__, str(models_folder))

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> "NDArray[np.float32]":
        try:
            vectors: NDArray[np.float32] = self._child.call(self._settings, texts, is_query)
        except ChildEnded as error:
            raise EmbeddingUnavailable(
                "The embedding model's process ended, perhaps for lack of memory; free some and try again."
            ) from error
        return vectors

    def close(self) -> None:
        self._child.close()


@lru_cache(maxsize=1)
def _loaded(settings: EmbeddingSettings) -> Embedder:
    return load_embedder(settings, Path(sys.argv[1]))


if __name__ == "__main__":
    answer_calls(lambda settings, texts, is_query: _loaded(settings).embed(texts, is_query=is_query))
