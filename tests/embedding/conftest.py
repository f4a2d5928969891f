import pytest

from tellback.core.settings import SMALL_MODEL, EmbeddingSettings
from tellback.embedding import load_embedder


@pytest.fixture(scope="session")
def minilm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return load_embedder(EmbeddingSettings(SMALL_MODEL), models_folder=folder, on_download=print)
