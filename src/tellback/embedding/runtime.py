"""Opens a model's graph in ONNX Runtime."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

# Not Core ML: every macOS wheel has it, so it is no choice of the user's, and it compiles at each start.
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider")
_CPU_PROVIDER = "CPUExecutionProvider"


def load_session(graph: Path) -> Any:
    return _runtime().InferenceSession(
        str(graph), _options("ENABLE_ALL"), providers=[*_gpus(), _CPU_PROVIDER]
    )


def load_optimised(graph: Path, cache: Path) -> Any:
    """Open the graph as optimised once and kept in `cache`, which takes 20 ms instead of 120."""
    folder = cache / f"onnxruntime-{_runtime().__version__}"
    if not _gpus():
        with suppress(
            Exception
        ):  # the cache may be read-only or damaged; the runtime raises plain exceptions
            if not folder.exists():
                _save_optimised(graph, folder)
            options = _options("DISABLE_ALL")
            return _runtime().InferenceSession(str(folder / "model.onnx"), options, providers=[_CPU_PROVIDER])
    return load_session(graph)


def _save_optimised(graph: Path, folder: Path) -> None:
    import tempfile

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        # The level above this one suits only the processor at hand, and machines may share the cache.
        options = _options("ENABLE_EXTENDED")
        options.optimized_model_filepath = str(draft / "model.onnx")
        # Weights in a file of their own are mapped into memory, not parsed.
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        _runtime().InferenceSession(str(graph), options, providers=[_CPU_PROVIDER])
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        draft.rename(folder)


def _options(optimisation: str) -> Any:
    options = _runtime().SessionOptions()
    options.graph_optimization_level = getattr(_runtime().GraphOptimizationLevel, f"ORT_{optimisation}")
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures reach the user as exceptions
    return options


def _gpus() -> list[str]:
    return [name for name in _GPU_PROVIDERS if name in _runtime().get_available_providers()]


def _runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
