"""Where the model is, and HTTP to it with faults put into words."""

import ipaddress
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from tellback.assistant.chat.config import AssistantConfig
from tellback.core.errors import InvalidInput, TellbackError
from tellback.core.machine import is_loopback
from tellback.privacy.masking import mask

_OLLAMA_PORT = 11434
# A CPU can take many minutes over a long history before the first word.
_TIMEOUT = httpx.Timeout(1800, connect=5)
_ROUTES = ("/api/chat", "/api/generate", "/api", "/chat/completions")


class Refused(TellbackError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Endpoint:
    def __init__(self, config: AssistantConfig) -> None:
        own = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'") or "127.0.0.1"
        self.url = _parse(config.llm.url or own)
        self.address = f"{self.url.scheme}://{self.url.netloc.decode()}"
        is_local = is_loopback(self.url.host)
        if config.llm.url and not (is_local or config.is_trusted):
            raise TellbackError(
                f"{config.path} would send your conversations to {self.address}, and was only found in the "
                f"current folder. If you trust it, name it with --config, or move it to {config.home}."
            )
        self.key = _key(config, self.url) if config.llm.url else ""
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
            timeout=_TIMEOUT,
            trust_env=not is_local,  # text meant for this machine must not leave it through a proxy
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, route: str, body: object = None, seconds: float = 30) -> dict[str, Any]:
        with self._request(route, body, httpx.Timeout(seconds, connect=5)) as response:
            return self.parse(response.read())

    def lines(self, route: str, body: object) -> Iterator[bytes]:
        with self._request(route, body, _TIMEOUT) as response:
            rest = b""
            # Not `iter_lines`, which also breaks at U+2028 and others that JSON may hold.
            for chunk in response.iter_bytes():
                *whole, rest = (rest + chunk).split(b"\n")
                yield from filter(bytes.strip, whole)
            if rest.strip():
                yield rest

    def parse(self, data: bytes) -> dict[str, Any]:
        try:
            value = json.loads(data)
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise self.garbled()
        if value.get("error"):
            raise Refused(f"{self.address} failed: {self._reason(data)}", 200)
        return value

    def garbled(self) -> TellbackError:
        return TellbackError(f"{self.address} sent something that is no model's answer; check llm.url.")

    def broke_off(self) -> TellbackError:
        return TellbackError(f"The answer from {self.address} broke off; ask again.")

    @contextmanager
    def _request(self, route: str, body: object, timeout: httpx.Timeout) -> Iterator[httpx.Response]:
        url = self.url.copy_with(path=self.url.path.rstrip("/") + route)
        method = "GET" if body is None else "POST"
        try:
            with self._client.stream(method, url, json=body, timeout=timeout) as response:
                if not response.is_success:
                    status = response.status_code
                    raise Refused(
                        f"{self.address} answered {status}: {self._reason(response.read())}", status
                    )
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise TellbackError(
                f"Nothing answers at {self.address}. Start it (`ollama serve`, from https://ollama.com), "
                "or set OLLAMA_HOST or llm.url."
            ) from None
        except httpx.HTTPError:
            raise self.broke_off() from None

    def _reason(self, data: bytes) -> str:
        try:
            error = json.loads(data)["error"]
            text = str(error.get("message", error) if isinstance(error, dict) else error)
        except (ValueError, KeyError, TypeError):
            text = data.decode(errors="replace")
        return mask(text.replace(self.key, "[key]") if self.key else text)[0][:300].strip().rstrip(".") + "."


def _parse(text: str) -> httpx.URL:
    """Like Ollama, it takes a bare host, or a host and port."""
    is_bare = "://" not in text
    with suppress(ValueError):
        text = f"[{ipaddress.IPv6Address(text)}]"
    try:
        url = httpx.URL(f"http://{'127.0.0.1' if text.startswith(':') else ''}{text}" if is_bare else text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InvalidInput("llm.url or OLLAMA_HOST is not an address such as http://localhost:11434.")
    if is_bare and url.port is None and not text.endswith(":80"):
        url = url.copy_with(port=_OLLAMA_PORT)
    if url.host in ("0.0.0.0", "::"):  # where a server listens, not where it is reached
        url = url.copy_with(host="127.0.0.1")
    path = url.path.rstrip("/")
    route = next((route for route in _ROUTES if path.endswith(route)), "")
    return url.copy_with(path=path.removesuffix(route) or "/")


def _key(config: AssistantConfig, url: httpx.URL) -> str:
    is_openai = (url.scheme, url.host) == ("https", "api.openai.com")
    name = config.llm.api_key_env or ("OPENAI_API_KEY" if is_openai else None)
    if name is None:
        return ""
    key = os.environ.get(name, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise TellbackError("Put the API key in the variable that llm.api_key_env names (or OPENAI_API_KEY).")
    return key
