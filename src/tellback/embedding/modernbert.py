"""Writes an int8 ONNX graph for a ModernBERT model from its published weights, without torch.

The graph takes the tokens of one text, and gives the first token's state as `sentence_embedding`.
"""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - it teaches NumPy the weights' bfloat16
import numpy as np
import onnx
from numpy.typing import NDArray
from safetensors import safe_open

# With all eight bits, sums overflow on x86 processors that lack VNNI.
_WEIGHT_PEAK = 63
_ROWS_AT_ONCE = 8192

_START = """
<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
encoder (int64[1, length] input_ids) => (float[1, width] sentence_embedding) {{
    packed = Gather(vocabulary, input_ids)
    embedded = Cast<to = 1>(packed)
    length = Shape<start = 1>(input_ids)
    stops = Concat<axis = 0>(length, length)
    window = Slice(windows, corner, stops, last_two)
    {}
}}
"""


def write_graph(
    weights: Path, config: dict[str, Any], most_tokens: int, centre: NDArray[np.float32], target: Path
) -> None:
    """Write the graph to `target`, and its numbers beside it. `centre` is taken off each unit vector."""
    with safe_open(weights, "np") as file:
        graph = _Graph(file, config, most_tokens)
        state = graph.norm("embedded", "embeddings.norm")
        for layer in range(config["num_hidden_layers"]):
            state = graph.layer(state, layer)
        unit = graph.add("LpNormalization", graph.norm(state, "final_norm"))
    graph.lines.append(f"sentence_embedding = Sub({unit}, {graph.constant(centre)})")
    model = onnx.parser.parse_model(_START.format("\n".join(graph.lines)))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in graph.values.items())
    target.with_name("weights").unlink(missing_ok=True)  # a killed run's would be added to
    # ONNX Runtime maps a separate file into memory, so only the words that are used are ever read.
    onnx.save(model, target, save_as_external_data=True, location="weights")


class _Graph:
    def __init__(self, file: Any, config: dict[str, Any], most_tokens: int) -> None:
        self._file, self._config = file, config
        self.lines: list[str] = []
        table = file.get_tensor("embeddings.tok_embeddings.weight")
        # Each row's scale is dropped, as the norm that follows undoes it.
        rows = [_quantize(part, 127)[0] for part in np.array_split(table, len(table) // _ROWS_AT_ONCE + 1)]
        places = np.arange(most_tokens)
        is_near = abs(places[:, None] - places) <= config["local_attention"] // 2
        self.values: dict[str, NDArray[Any]] = {
            "vocabulary": np.concatenate(rows),
            "windows": np.where(is_near, 0, -1e4).astype(np.float32)[None, None],
            "corner": np.zeros(2, np.int64),
            "last_two": np.array([2, 3], np.int64),
            "first": np.zeros(1, np.int64),
            "zero": np.array(0, np.int64),
        }
        head = config["hidden_size"] // config["num_attention_heads"]
        for reach in ("global", "local"):
            angles = np.outer(places, config[f"{reach}_rope_theta"] ** (-np.arange(0, head, 2) / head))
            self.values[f"{reach}_cos"] = np.cos(angles).astype(np.float32)
            self.values[f"{reach}_sin"] = np.sin(angles).astype(np.float32)

    def constant(self, value: NDArray[Any]) -> str:
        self.values[name := f"c{len(self.values)}"] = value
        return name

    def add(self, operator: str, *inputs: str) -> str:
        self.lines.append(f"{(name := f'v{len(self.lines)}')} = {operator}({', '.join(inputs)})")
        return name

    def split(self, value: str, count: int) -> list[str]:
        names = [f"{value}_{number}" for number in range(count)]
        self.lines.append(f"{', '.join(names)} = Split<axis = -1>({value})")
        return names

    def norm(self, value: str, name: str) -> str:
        scale = self.constant(self._file.get_tensor(f"{name}.weight").astype(np.float32))
        return self.add(f"LayerNormalization<epsilon = {self._config['norm_eps']:e}>", value, scale)

    def linear(self, value: str, name: str) -> str:
        """Multiply in int8. Each token gets its own scale, since a few are far larger than the rest."""
        weights, scales = _quantize(self._file.get_tensor(f"{name}.weight"), _WEIGHT_PEAK)
        peaks = self.add("ReduceMax<axes = [-1]>", self.add("Abs", value))
        inputs = self.add("Div", value, peaks), self.constant(weights.T.copy()), self.constant(scales)
        return self.add("Mul", self.add("com.microsoft.DynamicQuantizeMatMul", *inputs), peaks)

    def layer(self, state: str, number: int) -> str:
        config, name = self._config, f"layers.{number}"
        reach = "local" if number % config["global_attn_every_n_layers"] else "global"
        normal = self.norm(state, f"{name}.attn_norm") if number else state
        *turned, values = self.split(self.linear(normal, f"{name}.attn.Wqkv"), 3)
        angles = "first", f"{reach}_cos", f"{reach}_sin"
        queries, keys = (self.add("com.microsoft.RotaryEmbedding", each, *angles) for each in turned)
        attention = f"com.microsoft.MultiHeadAttention<num_heads = {config['num_attention_heads']}>"
        mixed = self.add(attention, queries, keys, values, *(['""', '""', "window"] * (reach == "local")))
        state = self.add("Add", state, self.linear(mixed, f"{name}.attn.Wo"))
        if number == config["num_hidden_layers"] - 1:
            state = self.add("Gather<axis = 1>", state, "zero")
        inner, gate = self.split(self.linear(self.norm(state, f"{name}.mlp_norm"), f"{name}.mlp.Wi"), 2)
        silu = self.add("com.microsoft.QuickGelu<alpha = 1.0>", inner)
        return self.add("Add", state, self.linear(self.add("Mul", silu, gate), f"{name}.mlp.Wo"))


def _quantize(weights: NDArray[Any], peak: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return each row in whole numbers up to `peak`, and its scale."""
    weights = weights.astype(np.float32)
    scales = np.maximum(np.abs(weights).max(axis=1), 1e-12) / peak
    return np.rint(weights / scales[:, None]).astype(np.int8), scales
