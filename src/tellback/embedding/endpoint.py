"""Vectors from any server that speaks OpenAI's `POST /embeddings`."""

import os
import random
import time
from collections.abc import Iterator, Sequence
from email.utils import parsedate_to_datetime

import httpx
import msgspec
import numpy as np
from numpy.typing import NDArray

from tellback.core.errors import EmbeddingRefused, EmbeddingUnavailable
from tellback.core.machine import is_loopback
from tellback.core.settings import EmbeddingSettings
from tellback.embedding.models import public_address
from tellback.privacy.masking import mask

# OpenAI takes 8,192 tokens an input, and 2,048 inputs or 300,000 tokens a request. A token is at least
# one byte. Fewer inputs than allowed let a local server on a CPU answer within the timeout.
MAX_INPUT_BYTES = 8000
MAX_REQUEST_BYTES = 280_000
MAX_INPUTS = 64

# A text can cause these. A firewall answers 403 to what looks like an attack, and llama.cpp and Ollama answer
# 500 to a text that is too long or whose vector is not a number.
_REFUSALS = (400, 403, 413, 422, 500)

ATTEMPTS = 5
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60
_TIMEOUT = httpx.Timeout(120, connect=5)


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0  # servers that speak protobuf inside leave a zero out


class _Answer(msgspec.Struct):
    data: list[_Item]


class EndpointEmbedder:
    def __init__(self, id: str, settings: EmbeddingSettings) -> None:
        self.id = id
        self._model = settings.model
        self._address = public_address(settings.url or "")
        self._prefixes = settings.passage_prefix or "", settings.query_prefix or ""
        self._dimensions: int | None = None
        try:
            base = httpx.URL(settings.url or "")
            self._url = base.copy_with(path=base.path.rstrip("/").removesuffix("/embeddings") + "/embeddings")
        except httpx.InvalidURL:
            raise self._failure("is not a valid address; correct embedding.url in config.json") from None
        key = read_key(settings.api_key_env, base)
        self._credentials = [text for text in (key, base.password, *base.params.values()) if text]
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=_TIMEOUT,
            # Text meant for this machine must not leave it through a proxy.
            trust_env=not is_loopback(base.host),
        )

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> NDArray[np.float32]:
        if not texts:
            return np.empty((0, self._dimensions or 0), np.float32)
        texts = [self._prefixes[is_query] + text for text in texts]
        return np.concatenate([self._vectors(self._post(batch), len(batch)) for batch in _batches(texts)])

    def close(self) -> None:
        self._client.close()

    def _post(self, batch: list[str]) -> bytes:
        """Send one request and return the answer's body.

        It retries what OpenAI's own client does: 408, 409, 429, 5xx and broken connections. httpx retries
        only failed connects, and tenacity would add 14 ms of imports to every search.
        """
        body = {"model": self._model, "input": batch, "encoding_format": "float"}
        for attempt in range(1, ATTEMPTS + 1):
            wait = status = None
            try:
                response = self._client.post(self._url, json=body)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ReadTimeout) as error:
                # A search may be waiting, and does better to go on by keyword.
                raise self._failure(
                    f"does not answer ({type(error).__name__}); check that it is running and reachable"
                ) from None
            except httpx.HTTPError as error:
                problem = f"broke off its answer ({type(error).__name__})"
            else:
                if response.is_success:
                    return response.content
                problem, status = self._refusal(response), response.status_code
                wait = _requested_wait(response.headers)
            if attempt == ATTEMPTS or (wait or 0) > _LONGEST_WAIT:
                break
            time.sleep(wait or _FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(0.75, 1))
        raise self._failure(f"{problem}; try again later", status)

    def _refusal(self, response: httpx.Response) -> str:
        """Describe an answer that is worth another try, and raise for any other."""
        status = response.status_code
        if status in (401, 403):  # the body is left out because it quotes part of the key
            raise self._failure(
                f"refused access (HTTP {status}); check the key named by embedding.api_key_env", status
            )
        problem = f"answered HTTP {status}{self._explanation(response)}"
        if b"insufficient_quota" in response.content:
            raise self._failure(f"{problem}; check the account's credit")
        if status not in (408, 409, 429) and status < 500:
            raise self._failure(f"{problem}; check embedding.url and embedding.model in config.json", status)
        return problem

    def _explanation(self, response: httpx.Response) -> str:
        try:
            error = msgspec.json.decode(response.content)["error"]
            text = str(error["message"] if isinstance(error, dict) else error)
        except (msgspec.DecodeError, LookupError, TypeError, ValueError, RecursionError):
            return ""
        for credential in self._credentials:
            text = text.replace(credential, "***")
        printable = "".join(
            character if character.isprintable() else " " for character in mask(text)[0][:200]
        )
        return f" ({printable.rstrip('. ')})"

    def _vectors(self, content: bytes, count: int) -> NDArray[np.float32]:
        try:
            items = sorted(msgspec.json.decode(content, type=_Answer).data, key=lambda item: item.index)
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise self._malformed("something other than embeddings") from None
        if [item.index for item in items] != list(range(count)):
            raise self._malformed("vectors that do not match the texts sent")
        dimensions = self._dimensions or len(items[0].embedding)
        if any(len(item.embedding) != dimensions for item in items):
            raise self._malformed("vectors of different sizes")
        vectors = np.array([item.embedding for item in items], np.float64)
        with np.errstate(over="ignore"):
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise EmbeddingRefused(str(self._malformed("an empty vector")))
        self._dimensions = dimensions
        unit: NDArray[np.float32] = (vectors / lengths).astype(np.float32)
        return unit

    def _malformed(self, what: str) -> EmbeddingUnavailable:
        return self._failure(f"answered with {what}; check embedding.url and embedding.model in config.json")

    def _failure(self, what: str, status: int | None = None) -> EmbeddingUnavailable:
        kind = EmbeddingRefused if status in _REFUSALS else EmbeddingUnavailable
        return kind(f"The embedding endpoint {self._address} {what}.")


def read_key(variable: str | None, url: httpx.URL) -> str | None:
    """Return the endpoint's key from the environment. OpenAI's goes to OpenAI only, unless named."""
    if not variable and (url.scheme, url.host) == ("https", "api.openai.com"):
        variable = "OPENAI_API_KEY"
    if not variable:
        return None
    key = os.environ.get(variable, "").strip()
    if key and key.isascii() and key.isprintable():
        return key
    # A key pasted in place of the variable's name must not be repeated.
    is_name = variable.isidentifier() and variable.isupper()
    name = variable if is_name else "named by embedding.api_key_env"
    raise EmbeddingUnavailable(f"Set the environment variable {name} to the embedding endpoint's key.")


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        data = text[:MAX_INPUT_BYTES].encode(errors="replace")[:MAX_INPUT_BYTES]
        if len(batch) == MAX_INPUTS or size + len(data) > MAX_REQUEST_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(data.decode(errors="ignore").strip() or ".")  # an empty input fails the whole request
        size += len(data)
    yield batch


def _requested_wait(headers: httpx.Headers) -> float | None:
    """Return the seconds to wait, from `retry-after-ms` or from `Retry-After` as a number or a date."""
    value = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif ":" in value:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        else:
            seconds = float(value)
    except (ValueError, OverflowError):
        return None
    return seconds if seconds > 0 else None
