"""A sentence model run in this process by ONNX Runtime.

Each text is run alone. A quantised model scales its numbers by the whole input, so batching or padding
would make a vector depend on its neighbours. Single-threaded runs side by side are also the fastest.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellback.core.errors import EmbeddingUnavailable
from tellback.core.files import read_json_object
from tellback.core.machine import usable_cores
from tellback.embedding.models import POOLING, TOKENIZER, weights_of

MAX_TOKENS = 256
# Far more than 256 tokens of any ordinary text, so that a huge message costs no more than a long one.
_MAX_CHARACTERS = 8192
_MAX_THREADS = 8
# Not Core ML: every macOS wheel has it, so it is no choice of the user's, and it compiles at each start.
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider")


class LocalEmbedder:
    def __init__(self, id: str, files: dict[str, Path]) -> None:
        self.id = id
        self._weights = weights_of(files)
        try:
            self._tokenize = _load_tokenizer(files[TOKENIZER])
            self._session = _load_session(self._weights)
            pooling = read_json_object(files[POOLING]) if POOLING in files else {}
        except Exception as error:  # both runtimes raise plain exceptions
            raise self._unusable(error) from error
        self._first_token_only = bool(pooling.get("pooling_mode_cls_token"))
        self._inputs = [item.name for item in self._session.get_inputs()]
        outputs = [item.name for item in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.empty((0, len(self._vector(""))), np.float32)
        threads = min(len(texts), usable_cores(), _MAX_THREADS)
        if threads == 1:
            return np.stack([self._vector(text) for text in texts])
        from concurrent.futures import ThreadPoolExecutor

        # Threads made for each call take the caller's priority, and none outlives an interrupt.
        pool = ThreadPoolExecutor(threads, thread_name_prefix="embed")
        try:
            # The longest first, so that no core waits at the end for another's long text.
            jobs = {text: pool.submit(self._vector, text) for text in sorted(texts, key=len, reverse=True)}
            return np.stack([jobs[text].result() for text in texts])
        finally:
            pool.shutdown(cancel_futures=True)

    def close(self) -> None:
        """Do nothing: the model's memory goes with the object, so that a call in flight can finish."""

    def _vector(self, text: str) -> NDArray[np.float32]:
        # Logs can hold half a surrogate pair, which the tokenizer refuses.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        try:
            ids = np.array([self._tokenize(text)], np.int64)
            known = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            output = self._session.run([self._output], {name: known[name] for name in self._inputs})[0][0]
        except Exception as error:
            raise self._unusable(error) from error
        if output.ndim == 2:
            output = output[0] if self._first_token_only else output.mean(axis=0)
        vector: NDArray[np.float32] = output.astype(np.float32)
        length = np.linalg.norm(vector)
        if not 0 < length < np.inf:
            raise self._unusable(ValueError("it gave a vector without a direction"))
        return vector / length

    def _unusable(self, error: Exception) -> EmbeddingUnavailable:
        reason = " ".join(str(error).split())[-160:].rstrip(".")
        return EmbeddingUnavailable(
            f"The embedding model at {self._weights} cannot be run ({reason}); "
            "replace its files, or set another embedding.model in config.json."
        )


def _load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):  # the interface changed in tokenizers 1.0
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
    return lambda text: tokenizer.encode(text).ids


def _load_session(path: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures reach the user as exceptions
    installed = onnxruntime.get_available_providers()
    providers = [name for name in _GPU_PROVIDERS if name in installed]
    return onnxruntime.InferenceSession(str(path), options, providers=[*providers, "CPUExecutionProvider"])
