import os
import zlib

import numpy as np
import pytest
from faults.scenarios import SCENARIOS

from tellback.embedding import EmbedderLoader
from tellback.features.doctor.examine import CHECKS


class _Embedder:
    """The real model would be loaded again after each of some hundred faults."""

    def embed(self, texts):
        return np.array([np.random.default_rng(zlib.crc32(text.encode())).random(8) for text in texts])


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(EmbedderLoader, "embedder", lambda *arguments, **options: _Embedder())
    monkeypatch.setattr("tellback.embedding.worker._MESSAGES_PER_STEP", 1)
    monkeypatch.setattr(
        "tellback.features.doctor.examine.CHECKS", [check for check in CHECKS if check[0] != "model"]
    )
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # what is written outlives a kill anyway


@pytest.fixture(params=SCENARIOS, ids=lambda scenario: scenario.__name__)
def scenario(request, library, log, tmp_path):
    return request.param(library.home, log, tmp_path)
