"""Converts OpenAI's Whisper weights for CTranslate2, by a table of where each tensor goes."""

import json
import shutil
from functools import reduce

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file

FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")

# CTranslate2's place, and the modules whose tensors are stacked there.
_EVERY_LAYER = {
    "self_attention.layer_norm": ["self_attn_layer_norm"],
    "self_attention.linear.0": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attention.linear.1": ["self_attn.out_proj"],
    "ffn.layer_norm": ["final_layer_norm"],
    "ffn.linear_0": ["fc1"],
    "ffn.linear_1": ["fc2"],
}
_DECODER_LAYER = _EVERY_LAYER | {
    "attention.layer_norm": ["encoder_attn_layer_norm"],
    "attention.linear.0": ["encoder_attn.q_proj"],
    "attention.linear.1": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "attention.linear.2": ["encoder_attn.out_proj"],
}
_SAME_NAME = ("encoder.conv1", "encoder.conv2", "encoder.layer_norm", "decoder.layer_norm")


def convert_whisper(files, folder):
    shape, decoding, tokenizer = (json.loads(files[name].read_bytes()) for name in FILES[:3])
    tensors = load_file(files["model.safetensors"])
    spec = WhisperSpec(
        shape["encoder_layers"],
        shape["encoder_attention_heads"],
        shape["decoder_layers"],
        shape["decoder_attention_heads"],
    )
    for place, modules in _places(shape):
        weights = [tensors[f"model.{module}.weight"] for module in modules]
        biases = [
            tensors.get(f"model.{module}.bias", np.zeros_like(weight, shape=len(weight)))
            for module, weight in zip(modules, weights, strict=True)
        ]
        names = ("gamma", "beta") if place.endswith("layer_norm") else ("weight", "bias")
        for name, parts in zip(names, (weights, biases), strict=True):
            _put(spec, f"{place}.{name}", np.concatenate(parts))
    for side in ("encoder", "decoder"):
        _put(spec, f"{side}.position_encodings.encodings", tensors[f"model.{side}.embed_positions.weight"])
    for place in ("embeddings", "projection"):
        _put(spec, f"decoder.{place}.weight", tensors["model.decoder.embed_tokens.weight"])

    spec.register_vocabulary(_vocabulary(tokenizer, shape["vocab_size"]))
    spec.config.lang_ids = sorted(decoding["lang_to_id"].values())
    spec.config.suppress_ids = decoding["suppress_tokens"]
    spec.config.suppress_ids_begin = decoding["begin_suppress_tokens"]
    spec.validate()
    spec.optimize("int8")
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))
    shutil.copyfile(files["tokenizer.json"], folder / "tokenizer.json")


def _places(shape):
    yield from ((name, [name]) for name in _SAME_NAME)
    for side, table in (("encoder", _EVERY_LAYER), ("decoder", _DECODER_LAYER)):
        for number in range(shape[f"{side}_layers"]):
            for place, modules in table.items():
                yield f"{side}.layer.{number}.{place}", [f"{side}.layers.{number}.{each}" for each in modules]


def _put(spec, path, tensor):
    *steps, name = path.split(".")
    owner = reduce(lambda node, step: node[int(step)] if step.isdigit() else getattr(node, step), steps, spec)
    setattr(owner, name, tensor)


def _vocabulary(tokenizer, size):
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    tokens |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    # The rest are times, in steps of 20 ms.
    return [tokens.get(number, f"<|{(number - len(tokens)) / 50:.2f}|>") for number in range(size)]
