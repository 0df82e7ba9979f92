"""Runs a BERT model that has no ONNX file, with NumPy over its memory-mapped safetensors."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.embedding.model_config import ModelConfig
from crawlerproj.processing.embedding.model_files import ModelFiles

_Matrix = NDArray[Any]
_NUMBER_TYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8"}


class BertNetwork:
    def __init__(self, files: ModelFiles) -> None:
        config = files.config("config.json")
        is_plain_bert = (
            config.get("architectures") == ["BertModel"]
            and config.get("hidden_act", "gelu").startswith("gelu")
            and config.get("position_embedding_type", "absolute") == "absolute"
        )
        if not is_plain_bert or ModelConfig.of(files).has_dense_layer:
            raise Unavailable("it has no ONNX file, and only a plain BertModel runs without one")
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._weights = _read_safetensors(files.weights)
        # Callers bring their own threads, and those of BLAS would spin between the products.
        threadpool_limits(1, "blas")

    def __call__(self, ids: Sequence[int]) -> NDArray[np.float32]:
        weights = self._weights
        tokens = weights["embeddings.word_embeddings.weight"][list(ids)].astype(np.float32)
        tokens += weights["embeddings.position_embeddings.weight"][: len(ids)]
        tokens += weights["embeddings.token_type_embeddings.weight"][0]
        tokens = self._normalize(tokens, "embeddings")
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attend(tokens, f"{layer}.attention.self")
            tokens = self._add(tokens, attended, f"{layer}.attention.output")
            widened = _gelu(self._linear(tokens, f"{layer}.intermediate.dense"))
            tokens = self._add(tokens, widened, f"{layer}.output")
        return tokens

    def _attend(self, tokens: _Matrix, name: str) -> _Matrix:
        by_head = (len(tokens), self._heads, -1)
        queries, keys, values = (
            self._linear(tokens, f"{name}.{part}").reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = (queries / math.sqrt(keys.shape[-1])) @ keys.swapaxes(1, 2)
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        mixed: _Matrix = scores @ values / scores.sum(-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(tokens.shape)

    def _add(self, tokens: _Matrix, update: _Matrix, name: str) -> _Matrix:
        return self._normalize(tokens + self._linear(update, f"{name}.dense"), name)

    def _linear(self, tokens: _Matrix, name: str) -> _Matrix:
        # With the weights on the left, BLAS is faster for short texts such as queries.
        result: _Matrix = (self._weights[f"{name}.weight"] @ tokens.T).T
        result += self._weights[f"{name}.bias"]
        return result

    def _normalize(self, tokens: _Matrix, name: str) -> _Matrix:
        result: _Matrix = tokens - tokens.mean(-1, keepdims=True)
        result /= np.sqrt(np.square(result).mean(-1, keepdims=True) + self._epsilon)
        result *= self._weights[f"{name}.LayerNorm.weight"]
        result += self._weights[f"{name}.LayerNorm.bias"]
        return result


def _gelu(x: _Matrix) -> _Matrix:
    """Use the usual approximation, because NumPy has no error function."""
    result: _Matrix = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)))
    return result


def _read_safetensors(path: Path) -> dict[str, _Matrix]:
    """Map the tensors, so that processes share them and unused words take no memory.

    The file holds the length of a JSON header in eight bytes, the header, and then the numbers.
    """
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    if start > len(content):
        raise Unavailable(f"its {path.name} is damaged")
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    tensors = {}
    for name, tensor in header.items():
        if tensor["dtype"] not in _NUMBER_TYPES:
            raise Unavailable(f"it has no ONNX file, and its {tensor['dtype']} numbers need one")
        begin, end = tensor["data_offsets"]
        if start + end > len(content):
            raise Unavailable(f"its {path.name} is cut short")
        numbers = content[start + begin : start + end].view(_NUMBER_TYPES[tensor["dtype"]])
        tensors[name] = numbers.reshape(tensor["shape"])
    return tensors
