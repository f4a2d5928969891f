"""The child processes that hold the model and the caches only while they are needed."""

import os
import signal
from contextlib import closing

import pytest
from support.waiting import wait_until

from tellback.core.errors import EmbeddingUnavailable, InvalidInput
from tellback.core.settings import SMALL_MODEL, EmbeddingSettings
from tellback.embedding import load_embedder
from tellback.features.background import on_demand
from tellback.features.background.embedder import ChildEmbedder

CHILD = """
import os
from tellback.core.errors import InvalidInput
from tellback.features.background.on_demand import answer_calls

def answer(wish):
    print("noise", flush=True)
    if wish == "refuse":
        raise InvalidInput("No.")
    return os._exit(1) if wish == "crash" else os.getpid()

answer_calls(answer)
"""


@pytest.fixture
def child(tmp_path, monkeypatch):
    (tmp_path / "answering.py").write_text(CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with closing(on_demand.OnDemand("answering")) as child:
        yield child


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_one_child_answers_until_it_is_idle(child, monkeypatch):
    first = child.call("pid")
    with pytest.raises(InvalidInput, match="No"):
        child.call("refuse")
    monkeypatch.setattr(on_demand, "IDLE_SECONDS", 0.01)
    assert child.call("pid") == first
    wait_until(lambda: not is_running(first), "the child's end")
    assert child.call("pid") != first


def test_a_child_that_crashed_or_was_killed_is_replaced(child):
    with pytest.raises(on_demand.ChildEnded, match="try again"):
        child.call("crash")
    os.kill(killed := child.call("pid"), signal.SIGKILL)
    os.waitpid(killed, 0)
    assert child.call("pid") != killed


def test_the_model_in_a_child_gives_the_same_vectors_and_errors(tmp_path):
    small, texts = EmbeddingSettings(SMALL_MODEL), ["a puppy", "an invoice"]
    expected = load_embedder(small, tmp_path, print).embed(texts)
    with closing(ChildEmbedder(small, tmp_path, None)) as embedder:
        assert (embedder.embed(texts) == expected).all()
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("damaged")
    with (
        closing(ChildEmbedder(EmbeddingSettings(str(tmp_path)), tmp_path, None)) as embedder,
        pytest.raises(EmbeddingUnavailable, match="cannot be run"),
    ):
        embedder.embed(texts)
