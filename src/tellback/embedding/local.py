"""A sentence model run in this process by ONNX Runtime.

Each text is run alone. A quantised model scales its numbers by the whole input, so batching or padding
would make a vector depend on its neighbours. Single-threaded runs side by side are also the fastest.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.files import locked, read_json_object
from tellback.core.machine import usable_cores
from tellback.core.settings import EmbeddingSettings
from tellback.embedding.models import (
    CONFIG,
    LENGTH,
    POOLING,
    PROMPTS,
    SAFETENSORS,
    TOKENIZER,
    converted_folder,
    known_as,
    weights_of,
)
from tellback.embedding.runtime import load_optimised, load_session

CENTRE = Path(__file__).with_name("centre.txt")
MOST_TOKENS = 512
_USUAL_TOKENS = 256
# A huge query costs no more than a long one.
_MAX_CHARACTERS = 4096
_MAX_THREADS = 8


class LocalEmbedder:
    def __init__(self, id: str, files: dict[str, Path], settings: EmbeddingSettings) -> None:
        self.id = id
        self._weights = weights_of(files)
        self._is_converted = SAFETENSORS in files
        try:
            self._tokenize, self._session = load_parts(files)
            pooling, length, prompts = (
                read_json_object(files[name]) if name in files else {} for name in (POOLING, LENGTH, PROMPTS)
            )
            usual = MOST_TOKENS if self._is_converted else _USUAL_TOKENS
            self._most_tokens = min(int(length.get("max_seq_length") or usual), MOST_TOKENS)
            own = prompts.get("prompts") or {}
            self._prefixes = (
                str(settings.passage_prefix or own.get("document") or own.get("passage") or ""),
                str(settings.query_prefix or own.get("query") or ""),
            )
        except Exception as error:  # both runtimes raise plain exceptions
            raise self._unusable(error) from error
        self._first_token_only = bool(pooling.get("pooling_mode_cls_token"))
        self._inputs = [item.name for item in self._session.get_inputs()]
        outputs = [item.name for item in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> NDArray[np.float32]:
        vectors = self._embed(texts, self._prefixes[is_query])
        if is_query and self._is_converted:
            vectors -= np.outer(vectors @ self._brevity, self._brevity)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    @cached_property
    def _brevity(self) -> NDArray[np.float32]:
        """The direction in which the default model puts all short texts, whatever they say."""
        return self._unit(sum(self._vector("", text) for text in ("", "ok", "Yes.", "what?")))

    def _embed(self, texts: Sequence[str], prefix: str) -> NDArray[np.float32]:
        vector = partial(self._vector, prefix)
        if not texts:
            return np.empty((0, len(vector(""))), np.float32)
        threads = min(len(texts), usable_cores(), _MAX_THREADS)
        if threads == 1:
            return np.stack([vector(text) for text in texts])
        from concurrent.futures import ThreadPoolExecutor

        # Threads made for each call take the caller's priority, and none outlives an interrupt.
        pool = ThreadPoolExecutor(threads, thread_name_prefix="embed")
        try:
            # The longest first, so that no core waits at the end for another's long text.
            jobs = {text: pool.submit(vector, text) for text in sorted(texts, key=len, reverse=True)}
            return np.stack([jobs[text].result() for text in texts])
        finally:
            pool.shutdown(cancel_futures=True)

    def close(self) -> None:
        """Do nothing: the model's memory goes with the object, so that a call in flight can finish."""

    def _vector(self, prefix: str, text: str) -> NDArray[np.float32]:
        # Logs can hold half a surrogate pair, which the tokenizer refuses.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        try:
            total = sum(map(self._run, self._pieces(prefix, text)))
        except Exception as error:
            raise self._unusable(error) from error
        return self._unit(total)

    def _unit(self, total: ArrayLike) -> NDArray[np.float32]:
        length = np.linalg.norm(vector := np.asarray(total, np.float32))
        if not 0 < length < np.inf:
            raise self._unusable(ValueError("it gave a vector without a direction"))
        return vector / np.float32(length)

    def _pieces(self, prefix: str, text: str) -> list[list[int]]:
        """Return a text's tokens, in as many pieces as the model needs to read them all."""
        tokens, half = self._tokenize(prefix + text), len(text) // 2
        if len(tokens) <= self._most_tokens or not half:
            return [tokens[: self._most_tokens]]
        return self._pieces(prefix, text[:half]) + self._pieces(prefix, text[half:])

    def _run(self, tokens: list[int]) -> NDArray[np.float32]:
        ids = np.array([tokens], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run([self._output], {name: known[name] for name in self._inputs})[0][0]
        if output.ndim == 2:
            output = output[0] if self._first_token_only else output.mean(axis=0)
        return np.asarray(output, np.float32)

    def _unusable(self, error: Exception) -> EmbeddingUnavailable:
        reason = " ".join(str(error).split())[-160:].rstrip(".")
        return EmbeddingUnavailable(
            f"The embedding model at {self._weights} cannot be run ({reason}); "
            "replace its files, or set another embedding.model in config.json."
        )


def load_parts(files: dict[str, Path]) -> tuple[Callable[[str], list[int]], Any]:
    """Return the model's tokenizer and its session. The default model is first converted, once."""
    if SAFETENSORS not in files:
        weights = weights_of(files)
        # Not for a user's own model, which may be large, and change without its fingerprint changing.
        session = (
            load_optimised(weights, converted_folder(files)) if known_as(files) else load_session(weights)
        )
        return _load_tokenizer(files[TOKENIZER]), session
    from tellback.embedding.vocabulary import Vocabulary

    folder = converted_folder(files)
    if not (folder / "tokens").exists():
        _convert(files, folder)
    return Vocabulary(folder / "tokens").encode, load_session(folder / "model.onnx")


def _convert(files: dict[str, Path], folder: Path) -> None:
    from tellback.embedding.modernbert import write_graph
    from tellback.embedding.vocabulary import write_vocabulary

    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "lock"):
        if not (folder / "tokens").exists():
            centre = np.loadtxt(CENTRE, np.float32).ravel()
            config = read_json_object(files[CONFIG])
            write_graph(files[SAFETENSORS], config, MOST_TOKENS, centre, folder / "model.onnx")
            write_vocabulary(files[TOKENIZER], folder / "tokens")


def _load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):  # the interface changed in tokenizers 1.0
        tokenizer.padding = tokenizer.truncation = None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
    return lambda text: tokenizer.encode(text).ids
