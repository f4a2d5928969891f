import json
import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import pytest
from support.ollama import add_model, running_ollama
from support.secrets import fake_key

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.settings import EmbeddingSettings
from tellback.embedding import embedder_id, endpoint, load_embedder

HANG_UP = (0, {}, "")


class Handler(BaseHTTPRequestHandler):
    """Gives the scripted answers, and after them the vector (length, 1) for each text, last first."""

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.server.requests.append({"path": self.path, "key": self.headers["authorization"], "texts": texts})
        data = [{"index": index, "embedding": [len(text), 1]} for index, text in enumerate(texts)]
        status, headers, body = (
            self.server.script.pop(0) if self.server.script else (200, {}, {"data": data[::-1]})
        )
        if status:
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.script = [], []
        running.url = f"http://127.0.0.1:{running.server_port}/v1"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(endpoint.time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def embed(tmp_path):
    def call(url, texts=("a", "b"), model="small", **more):
        settings = EmbeddingSettings(model=model, url=url, **more)
        with closing(load_embedder(settings, models_folder=tmp_path)) as embedder:
            return embedder.embed(texts)

    return call


def test_vectors_come_back_in_order_across_batches(server, embed):
    vectors = embed(server.url + "/", ["x" * length for length in range(1, 151)])
    assert vectors.dtype == np.float32
    assert np.allclose(vectors[:, 0] / vectors[:, 1], range(1, 151))
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert [len(request["texts"]) for request in server.requests] == [64, 64, 22]
    assert server.requests[0]["path"] == "/v1/embeddings"


def test_requests_keep_within_openai_limits(server, embed):
    assert len(embed(server.url, ["", " ", "\ud83d", *["語" * 9000] * 60])) == 63
    for request in server.requests:
        sizes = [len(text.encode()) for text in request["texts"]]
        assert 0 < min(sizes) <= max(sizes) <= 8192
        assert sum(sizes) <= 300_000


def test_passing_faults_are_retried_after_the_wait_asked_for(server, embed, waits):
    server.script = [(429, {"Retry-After": "7"}, ""), (503, {"retry-after-ms": "20"}, ""), HANG_UP]
    server.script.append((500, {"Retry-After": "soon"}, "<html>"))
    assert len(embed(server.url)) == 2
    assert waits[:2] == [7, 0.02]
    assert 1.5 <= waits[2] <= 2 < waits[3] <= 4


@pytest.mark.parametrize(
    ("answer", "requests", "advice"),
    [
        ((500, {}, ""), 5, "try again later"),
        ((429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, ""), 1, "try again later"),
        ((429, {}, {"error": {"code": "insufficient_quota", "message": "No credit."}}), 1, "credit"),
        ((404, {}, {"error": "no such\x1b model"}), 1, "no such  model"),
        ((307, {"Location": "/elsewhere"}, ""), 1, "HTTP 307"),
    ],
)
def test_lasting_faults_end_in_advice(server, embed, waits, answer, requests, advice):
    server.script = [answer] * 9
    with pytest.raises(EmbeddingUnavailable, match=advice):
        embed(server.url)
    assert len(server.requests) == requests == len(waits) + 1


def answer_of(*items):
    return {"data": [{"index": index, "embedding": vector} for index, vector in items]}


@pytest.mark.parametrize(
    "body",
    [
        "<html>",
        {"data": None},
        answer_of((0, [1])),
        answer_of((0, [1]), (0, [1])),
        answer_of((0, [1]), (1, [1, 2])),
        answer_of((0, []), (1, [])),
        answer_of((0, [1]), (1, [0])),
        answer_of((0, [1]), (1, [1e300])),
        answer_of((0, [1]), (1, [float("nan")])),
        answer_of((0, [1]), (1, "AAAA")),
    ],
)
def test_a_malformed_answer_is_refused(server, embed, body):
    server.script = [(200, {}, body)]
    with pytest.raises(EmbeddingUnavailable, match="answered with"):
        embed(server.url)


def test_a_stopped_server_is_not_waited_for(embed, waits):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        with pytest.raises(EmbeddingUnavailable, match="does not answer"):
            embed(f"http://127.0.0.1:{refusing.getsockname()[1]}/v1")
    assert waits == []


def test_the_openai_key_goes_only_to_openai_unless_named(server, embed, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", fake_key())
    embed(server.url)
    embed(server.url, api_key_env="OPENAI_API_KEY")
    assert [request["key"] for request in server.requests] == [None, f"Bearer {fake_key()}"]
    assert endpoint.read_key(None, httpx.URL("https://api.openai.com/v1")) == fake_key()
    assert endpoint.read_key(None, httpx.URL("https://api.openai.com.example/v1")) is None


@pytest.mark.parametrize("status", [400, 401])
def test_errors_never_hold_the_key(server, embed, monkeypatch, status):
    monkeypatch.setenv("THE_KEY", "plainwords")
    server.script = [(status, {}, {"error": {"message": "plainwords is wrong"}})]
    with pytest.raises(EmbeddingUnavailable, match=str(status)) as caught:
        embed(server.url, api_key_env="THE_KEY")
    assert "plainwords" not in str(caught.value)


def test_a_missing_key_names_its_variable_but_a_pasted_key_is_not_repeated(server, embed):
    with pytest.raises(EmbeddingUnavailable, match="variable UNSET_KEY"):
        embed(server.url, api_key_env="UNSET_KEY")
    with pytest.raises(EmbeddingUnavailable, match="variable named by"):
        embed(server.url, api_key_env=fake_key())


def test_the_id_holds_no_credentials():
    settings = EmbeddingSettings(model="small", url="https://me:word@Host.example:8443/v1/?key=abc")
    assert embedder_id(settings) == "small@host.example:8443/v1"


@pytest.mark.parametrize("url", ["localhost:11434", "http://", "http://[", "http://localhost:port/v1"])
def test_a_bad_url_is_explained(embed, url):
    with pytest.raises(EmbeddingUnavailable, match=r"embedding\.url"):
        embed(url)


def test_real_ollama_agrees_with_the_local_model(embed, minilm, tmp_path):
    texts = ["We chose SQLite for offline use.", "The cake needs more sugar.", "", "a long text " * 2000]
    with running_ollama(tmp_path) as url:
        add_model(url, "minilm", "sentence-transformers/all-MiniLM-L6-v2")
        vectors = embed(f"{url}/v1", texts, model="minilm")
        with pytest.raises(EmbeddingUnavailable, match="not found"):
            embed(f"{url}/v1", model="absent")
    assert vectors.shape == (4, 384)
    assert (vectors[:2] * minilm.embed(texts[:2])).sum(axis=1).min() > 0.97
