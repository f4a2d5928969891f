"""The default model, which is converted from its published weights, and switching between models."""

import numpy as np
import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st
from support.stored import query

from tellback import Library, TellbackError
from tellback.core.settings import DEFAULT_MODEL, SMALL_MODEL, EmbeddingSettings
from tellback.embedding import load_embedder, model_files
from tellback.embedding.local import CENTRE, load_parts


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    settings, folder = EmbeddingSettings(DEFAULT_MODEL), tmp_path_factory.mktemp("models")
    load_embedder(settings, folder, on_download=print)
    return model_files(settings, folder)


@pytest.fixture(scope="module")
def both_tokenizers(files):
    theirs = tokenizers.Tokenizer.from_file(str(files["tokenizer.json"]))
    theirs.no_padding()
    return load_parts(files)[0], theirs


@given(st.text(st.characters(max_codepoint=0xD7FF), max_size=60))
@example("We'll rename getUserById() — 設定ファイル, конфигурация\n\n  \x05 12345 😀")
def test_its_tokens_are_those_of_the_publishers_tokenizer(both_tokenizers, text):
    ours, theirs = both_tokenizers
    assert ours(text) == theirs.encode(text).ids


def test_it_gives_the_cosine_that_its_publisher_states(files):
    tokenize, session = load_parts(files)
    question = "What is the tallest mountain in Japan?"
    answer = "富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。"
    first, second = (
        session.run(None, {"input_ids": np.array([tokenize(each)])})[0][0] for each in (question, answer)
    )
    centre = np.loadtxt(CENTRE).ravel()
    assert (first + centre) @ (second + centre) == pytest.approx(0.8869, abs=0.01)


def model_of(library):
    return query(library, "SELECT value FROM meta WHERE name = 'embedding_model'")[0][0]


def test_a_library_keeps_its_model_until_it_is_switched(library, logs, log):
    log.prompt("Passwords are hashed with Argon2.")
    library.index(logs, model="small")
    with library._registry.home.changing_settings() as settings:  # as the first release left it
        settings.embedding = EmbeddingSettings()
    with Library() as later:
        assert (later.index().passages_embedded, model_of(later)) == (0, SMALL_MODEL)
        assert later.search("credentials", type="semantic")

        later.index(embed=False, model="multilingual")
        assert later.search("passwords")
        assert (later.index().passages_embedded, model_of(later)) == (1, DEFAULT_MODEL)
        assert later.search("пароли", type="semantic")


def test_a_model_that_does_not_answer_is_not_switched_to(library, logs, log, tmp_path):
    log.prompt("Passwords are hashed with Argon2.")
    library.index(logs)
    with pytest.raises(TellbackError, match="neither"):
        library.index(model=str(tmp_path / "nothing"))
    assert library.search("credentials", type="semantic")
