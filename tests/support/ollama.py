"""A real Ollama server on a loopback port, with a home and models of its own."""

import hashlib
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from support.needs import missing

_FILES = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)
_MORE_FILES = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": ("generation_config.json",),
    "sentence-transformers/all-MiniLM-L6-v2": (
        "modules.json",
        "sentence_bert_config.json",
        "1_Pooling/config.json",
    ),
}


@contextmanager
def running_ollama(folder):
    """Yields the server's URL, without `/v1`."""
    program = shutil.which("ollama")
    if program is None:
        missing("needs `ollama` on PATH")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = os.environ | {
        "HOME": str(folder),
        "USERPROFILE": str(folder),
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    log = folder / "ollama.log"
    with log.open("wb") as output:
        server = subprocess.Popen([program, "serve"], env=environment, stdout=output, stderr=output)
    try:
        _wait_until_ready(f"http://{address}", server, log)
        yield f"http://{address}"
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


def add_model(url, name, repository):
    """Import a Hugging Face model. Over HTTP, because `ollama create` drops subfolders."""
    files = {}
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
        for file in (*_FILES, *_MORE_FILES[repository]):
            data = _fetched(repository, file).read_bytes()
            digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
            files[file] = digest
            # The server hangs up on an upload of a blob that it has.
            if not client.head(f"/api/blobs/{digest}").is_success:
                client.post(f"/api/blobs/{digest}", content=data).raise_for_status()
        # More threads than free cores slow it tenfold.
        request = {"model": name, "files": files, "parameters": {"num_thread": 1}, "stream": False}
        response = client.post("/api/create", json=request)
        assert response.is_success, response.text


def _fetched(repository, file):
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file))
    except OSError as error:
        missing(f"needs the model {repository}: {error}")


def _wait_until_ready(url, server, log):
    deadline = time.monotonic() + 60
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            try:
                client.get(f"{url}/api/version").raise_for_status()
                return
            except httpx.HTTPError:
                time.sleep(0.1)
    raise RuntimeError(f"Ollama did not start:\n{log.read_text(errors='replace')}")
