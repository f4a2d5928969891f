import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.settings import SMALL_MODEL, EmbeddingSettings
from tellback.embedding import embedder_id, load_embedder, model_files

SMALL = EmbeddingSettings(SMALL_MODEL)
TEXTS = [
    "We sign users in with OAuth.",
    "The cake needs more sugar. " * 30,
    "",
    "数据库",
    "half \ud83d pair\0",
]


def load(settings, models_folder):
    return load_embedder(settings, models_folder=models_folder)


def python(code, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def copy_model(minilm, tmp_path, monkeypatch):
    """Copies the small model, and hides the cache that it came from."""
    files = model_files(SMALL, tmp_path)
    for name in ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)

    def copy(folder):
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / name)
        return EmbeddingSettings(model=str(folder))

    return copy


def test_vectors_are_unit_rows_that_carry_meaning(minilm):
    vectors = minilm.embed(TEXTS)
    assert (vectors.shape, vectors.dtype) == ((5, 384), np.float32)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert (vectors @ minilm.embed(["how does authentication work"])[0]).argmax() == 0
    assert minilm.embed([]).shape == (0, 384)


def test_a_vector_depends_on_neither_its_batch_nor_other_threads(minilm):
    alone = np.concatenate([minilm.embed([text]) for text in TEXTS])
    with ThreadPoolExecutor(3) as pool:
        for vectors in pool.map(minilm.embed, [TEXTS] * 3):
            assert np.array_equal(vectors, alone)


def test_a_passage_longer_than_the_model_reads_counts_whole(minilm):
    cats, dogs = minilm.embed(["сеть " * 130 + end * 20 for end in (" cat", " dog")])
    assert (cats - dogs) @ minilm.embed(["cat"])[0] > 0
    assert np.array_equal(*minilm.embed(["word " * 1_000_000 + end for end in ("cat", "dog")]))


def test_a_models_own_prefixes_are_used(copy_model, minilm, tmp_path):
    settings = copy_model(tmp_path / "a")
    prompts = '{"prompts": {"query": "query: ", "passage": "passage: "}}'
    (tmp_path / "a" / "config_sentence_transformers.json").write_text(prompts)
    own, given = (
        load(settings, tmp_path),
        load(EmbeddingSettings(settings.model, query_prefix="ask "), tmp_path),
    )
    assert np.array_equal(own.embed(["cat"]), minilm.embed(["passage: cat"]))
    assert np.array_equal(own.embed(["cat"], is_query=True), minilm.embed(["query: cat"]))
    assert np.array_equal(given.embed(["cat"], is_query=True), minilm.embed(["ask cat"]))
    assert embedder_id(EmbeddingSettings(SMALL_MODEL, passage_prefix="text: ")) != minilm.id


def test_heavy_imports_wait_until_they_are_needed(minilm):
    output = python(
        "import pathlib, sys\n"
        "from tellback.embedding import *\n"
        "from tellback.core.settings import SMALL_MODEL as SMALL, EmbeddingSettings as Settings\n"
        "embedder_id(Settings(SMALL))\n"
        "print('numpy' in sys.modules)\n"
        "model = load_embedder(Settings(SMALL), models_folder=pathlib.Path.home(), on_download=print)\n"
        "model.embed(['a'])\n"
        "print('huggingface_hub' in sys.modules, 'httpx' in sys.modules)"
    )
    assert output.split() == ["False"] * 3


@pytest.mark.parametrize("cache", ["usable", "unwritable", "damaged"])
def test_the_optimised_graph_gives_the_same_vectors(minilm, tmp_path, monkeypatch, cache):
    assets = tmp_path / "assets"
    monkeypatch.setenv("HF_ASSETS_CACHE", str(assets))
    if cache == "unwritable":
        assets.write_text("a file is in the way")
    load(SMALL, tmp_path)
    saved = list(tmp_path.glob("assets/tellback/*/*/model.onnx"))
    assert len(saved) == (cache != "unwritable")
    if cache == "damaged":
        os.truncate(saved[0], 1000)
    assert np.array_equal(load(SMALL, tmp_path).embed(TEXTS), minilm.embed(TEXTS))


def test_a_bundled_model_is_used(copy_model, minilm, tmp_path):
    with pytest.raises(EmbeddingUnavailable, match="tellback index"):
        load(SMALL, tmp_path)
    copy_model(tmp_path / "Xenova--all-MiniLM-L6-v2")
    assert np.array_equal(load(SMALL, tmp_path).embed(TEXTS[:1]), minilm.embed(TEXTS[:1]))


@pytest.mark.parametrize(
    ("variable", "below"), [("HF_HUB_CACHE", ""), ("HF_HOME", "hub"), ("XDG_CACHE_HOME", "huggingface/hub")]
)
def test_the_hub_cache_is_found(copy_model, tmp_path, monkeypatch, variable, below):
    snapshot = tmp_path / "cache" / below / "models--Xenova--all-MiniLM-L6-v2" / "snapshots" / "abc"
    copy_model(snapshot)
    monkeypatch.setenv(variable, str(tmp_path / "cache"))
    assert model_files(SMALL, tmp_path)["tokenizer.json"] == snapshot / "tokenizer.json"


def test_a_folder_is_known_by_its_files(copy_model, minilm, tmp_path):
    settings = copy_model(tmp_path / "a")
    assert embedder_id(settings) == minilm.id == SMALL_MODEL

    (tmp_path / "a" / "1_Pooling").mkdir()
    (tmp_path / "a" / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    changed = load(settings, tmp_path)
    assert changed.id != SMALL_MODEL
    assert not np.allclose(changed.embed(TEXTS[:1]), minilm.embed(TEXTS[:1]))

    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert embedder_id(EmbeddingSettings(model=str(moved))) == changed.id
    with pytest.raises(EmbeddingUnavailable, match=r"correct embedding\.model"):
        load(settings, tmp_path)


@pytest.mark.parametrize("name", ["tokenizer.json", "onnx/model_quantized.onnx"])
def test_a_damaged_model_is_reported_in_one_line(copy_model, tmp_path, capfd, name):
    settings = copy_model(tmp_path / "model")
    os.truncate(tmp_path / "model" / name, 1000)
    with pytest.raises(EmbeddingUnavailable, match=r"^.*cannot be run.*replace its files.*$"):
        load(settings, tmp_path)
    assert capfd.readouterr() == ("", "")


def test_a_failed_download_says_where_the_files_can_go(tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        output = python(
            "import pathlib\n"
            "from tellback.embedding import load_embedder\n"
            "from tellback.core.errors import EmbeddingUnavailable\n"
            "from tellback.core.settings import SMALL_MODEL as SMALL, EmbeddingSettings as Settings\n"
            "try: load_embedder(Settings(SMALL), models_folder=pathlib.Path.home(), on_download=print)\n"
            "except EmbeddingUnavailable as error: print(error)",
            HF_HUB_CACHE=str(tmp_path),
            HF_ENDPOINT=f"http://127.0.0.1:{refusing.getsockname()[1]}",
            no_proxy="127.0.0.1",
        )
    notice, error = output.splitlines()
    assert notice.startswith("Downloading")
    assert "could not be downloaded" in error
    assert error.endswith("Xenova--all-MiniLM-L6-v2.")
