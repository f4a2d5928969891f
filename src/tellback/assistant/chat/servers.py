"""Talks to a model server: Ollama, or any that speaks OpenAI's chat completions."""

import ipaddress
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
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

Prompt = list[dict[str, str]]

_PULL_ADVICE = "run `ollama pull llama3.2`, or pull another"
_UNKNOWN_WINDOW = 4096
# Beyond the history: the instructions, the question, the answer, and estimates that fall short.
_WINDOW_MARGIN = 2048
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|too many tokens", re.IGNORECASE)
# With these, "too many tokens" is a rate limit, and "too long" a wait.
_TRANSIENT_STATUSES = (408, 429, 502, 503, 504)
_NO_MEMORY = re.compile(r"out of memory|more system memory", re.IGNORECASE)


class Refused(TellbackError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Endpoint:
    """Where the model is, and HTTP to it with faults put into words."""

    def __init__(self, config: AssistantConfig) -> None:
        own = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'") or "127.0.0.1"
        self.url = _parse_address(config.llm.url or own)
        self.address = f"{self.url.scheme}://{self.url.netloc.decode()}"
        is_local = is_loopback(self.url.host)
        if config.llm.url and not (is_local or config.is_trusted):
            raise TellbackError(
                f"{config.path} would send your conversations to {self.address}, and was only found in the "
                f"current folder. If you trust it, name it with --config, or move it to {config.home}."
            )
        self.key = _api_key(config, self.url) if config.llm.url else ""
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


def _parse_address(text: str) -> httpx.URL:
    """Parse a URL or, as Ollama does, a bare host with or without a port."""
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


def _api_key(config: AssistantConfig, url: httpx.URL) -> str:
    is_openai = (url.scheme, url.host) == ("https", "api.openai.com")
    name = config.llm.api_key_env or ("OPENAI_API_KEY" if is_openai else None)
    if name is None:
        return ""
    key = os.environ.get(name, "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise TellbackError("Put the API key in the variable that llm.api_key_env names (or OPENAI_API_KEY).")
    return key


class PromptTooLong(TellbackError):
    """The server refused the prompt rather than cut it."""


@dataclass
class Ending:
    """What a server says once an answer is complete."""

    prompt_tokens: int = 0
    cached_tokens: int = 0
    answer_tokens: int = 0
    ran_out_of_room: bool = False


def connect(endpoint: Endpoint, config: AssistantConfig) -> "Server":
    api, url = config.llm.api, endpoint.url
    with _translating_errors(endpoint):
        if api == "openai" or (api == "auto" and url.path != "/" and not _move_to_ollama(endpoint)):
            return OpenAICompatible(endpoint, config)
        if api == "ollama":
            _move_to_ollama(endpoint)
        try:
            return Ollama(endpoint, config)
        except Refused as error:
            if api == "ollama" or error.status != 404:
                raise
        endpoint.url = url.copy_with(path="/v1")
        return OpenAICompatible(endpoint, config)


def _move_to_ollama(endpoint: Endpoint) -> bool:
    """Switch to Ollama's own routes if it turns out to be there, as its `/v1` cuts a prompt in silence."""
    url = endpoint.url
    endpoint.url = url.copy_with(path=url.path.removesuffix("/v1") or "/")
    with suppress(TellbackError):  # a server that is down is reported by the next request
        if "version" in endpoint.ask("/api/version"):
            return True
    endpoint.url = url
    return False


@contextmanager
def _translating_errors(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.status not in _TRANSIENT_STATUSES and _TOO_LONG.search(str(error)):
            raise PromptTooLong(str(error)) from None
        raise
    except TellbackError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError):
        raise endpoint.garbled() from None


def _only_model(models: list[str], endpoint: Endpoint, advice: str) -> str:
    if len(models) == 1:
        return models[0]
    if not models:
        raise TellbackError(f"{endpoint.address} has no chat model; {advice}.")
    raise TellbackError(f"Choose a model with --model or llm.model: {', '.join(models[:20])}.")


class Ollama:
    name = "Ollama"
    margin = 1.0

    def __init__(self, endpoint: Endpoint, config: AssistantConfig) -> None:
        self._endpoint, self._config = endpoint, config
        listed = endpoint.ask("/api/tags")["models"] or []
        installed = [model["name"] for model in listed if not model.get("remote_host")]
        self.model = config.llm.model or _only_model(self._chat_models(installed), endpoint, _PULL_ADVICE)
        try:
            facts = endpoint.ask("/api/show", {"model": self.model})
        except Refused as error:
            if error.status != 404:
                raise
            others = f", or choose from {', '.join(installed)}" if installed else ""
            raise TellbackError(
                f"Ollama has no model {self.model}; run `ollama pull {self.model}`{others}."
            ) from None
        if (facts.get("remote_host") or self.model.endswith((":cloud", "-cloud"))) and not config.is_trusted:
            raise TellbackError(f"{self.model} runs elsewhere; if you trust {config.path}, pass --config.")
        about = facts.get("model_info") or {}
        session, llm = config.session, config.llm
        wanted = llm.context_window or (
            session.max_context_tokens + session.recall_tokens + (llm.answer_tokens or 0) + _WINDOW_MARGIN
        )
        # Ollama would lower a larger window to this without a word.
        trained = about.get(f"{about.get('general.architecture')}.context_length")
        self.window = min(wanted, int(trained or wanted))

    def answer(self, prompt: Prompt) -> Iterator[str | Ending]:
        with _translating_errors(self._endpoint):
            for part in self._chat(prompt, self._config.llm.answer_tokens):
                if text := part.get("message", {}).get("content"):
                    yield str(text)
                if part.get("done"):
                    yield Ending(
                        prompt_tokens=int(part.get("prompt_eval_count", 0)),
                        answer_tokens=int(part.get("eval_count", 0)),
                        ran_out_of_room=part.get("done_reason") == "length",
                    )
                    return
        raise self._endpoint.broke_off()

    def read_ahead(self, prompt: Prompt) -> None:
        with _translating_errors(self._endpoint):
            list(self._chat(prompt, 1))

    def _chat(self, prompt: Prompt, answer_tokens: int | None) -> Iterator[dict[str, Any]]:
        minutes = min(self._config.session.inactivity_timeout_minutes, 525_600)
        request = {
            "model": self.model,
            "messages": prompt,
            "truncate": False,
            "shift": False,
            "keep_alive": f"{round(minutes * 60) + 60}s",
            "options": {"num_ctx": self.window, "num_predict": answer_tokens or self.window},
        }
        if self._config.llm.think is not None:
            request["think"] = self._config.llm.think
        try:
            yield from map(self._endpoint.parse, self._endpoint.lines("/api/chat", request))
        except Refused as error:
            if not _NO_MEMORY.search(str(error)):
                raise
            # The same model may run well under `ollama run`, whose window is far smaller.
            raise TellbackError(
                f"{error} A window of {self.window:,} tokens was asked for; lower llm.context_window."
            ) from None

    def _chat_models(self, names: list[str]) -> list[str]:
        shown = {name: self._endpoint.ask("/api/show", {"model": name}) for name in names}
        return [name for name in names if "completion" in shown[name].get("capabilities", ["completion"])]


class OpenAICompatible:
    name = "an OpenAI-compatible server"
    margin = 1.25
    """By how much to distrust an estimate. A server that may cut in silence gets more."""

    def __init__(self, endpoint: Endpoint, config: AssistantConfig) -> None:
        self._endpoint, self._answer_tokens = endpoint, config.llm.answer_tokens
        self.window = config.llm.context_window or _UNKNOWN_WINDOW
        self.model = config.llm.model or _only_model(
            [model["id"] for model in endpoint.ask("/models")["data"]], endpoint, "set llm.model"
        )

    def answer(self, prompt: Prompt) -> Iterator[str | Ending]:
        request: dict[str, object] = {"model": self.model, "messages": prompt, "stream": True}
        request["stream_options"] = {"include_usage": True}
        if self._answer_tokens:
            is_openai = self._endpoint.url.host == "api.openai.com"
            request["max_completion_tokens" if is_openai else "max_tokens"] = self._answer_tokens
        ending, is_complete = Ending(), False
        with _translating_errors(self._endpoint):
            for line in self._endpoint.lines("/chat/completions", request):
                if not line.startswith(b"data:"):
                    continue
                if (data := line.removeprefix(b"data:").strip()) == b"[DONE]":
                    is_complete = True
                    break
                part = self._endpoint.parse(data)
                for choice in part.get("choices") or ():
                    delta, reason = choice.get("delta") or {}, choice.get("finish_reason")
                    if text := delta.get("content") or delta.get("refusal"):
                        yield str(text)
                    if reason in ("abort", "error"):  # vLLM's, for an answer that it gave up
                        raise self._endpoint.broke_off()
                    is_complete |= bool(reason)
                    ending.ran_out_of_room |= reason in ("length", "content_filter")
                if usage := part.get("usage"):
                    ending.prompt_tokens = int(usage.get("prompt_tokens") or 0)
                    ending.answer_tokens = int(usage.get("completion_tokens") or 0)
                    details = usage.get("prompt_tokens_details") or {}
                    ending.cached_tokens = int(details.get("cached_tokens") or 0)
        if not is_complete:
            raise self._endpoint.broke_off()
        yield ending

    def read_ahead(self, prompt: Prompt) -> None:
        """Do nothing, since each request may cost money."""


Server = Ollama | OpenAICompatible
