import pytest

from tellback.embedding import load_embedder
from tellback.settings import EmbeddingSettings


@pytest.fixture(scope="session")
def minilm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return load_embedder(EmbeddingSettings(), models_folder=folder, download=True, notify=print)
