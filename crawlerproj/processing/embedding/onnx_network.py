"""Runs a model's ONNX file, in the calling thread alone."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.embedding.model_config import ModelConfig
from crawlerproj.processing.embedding.model_files import ModelFiles

# ONNX Runtime reports to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

_INPUTS: dict[str, Callable[[Sequence[int]], Sequence[int]]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": lambda ids: [1] * len(ids),
    "token_type_ids": lambda ids: [0] * len(ids),
    "position_ids": lambda ids: range(len(ids)),
}
_POOLED = "sentence_embedding"
_OUTPUTS = (_POOLED, "last_hidden_state", "token_embeddings")
_FATAL_ONLY = 4  # Other errors are raised, and need not be printed too.


class OnnxNetwork:
    def __init__(self, files: ModelFiles) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # It would keep the memory of the busiest moment.
        options.log_severity_level = _FATAL_ONLY
        self._session = onnxruntime.InferenceSession(
            files.weights, options, providers=["CPUExecutionProvider"]
        )
        self._types = {
            each.name: np.int32 if each.type == "tensor(int32)" else np.int64
            for each in self._session.get_inputs()
        }
        if unknown := sorted(self._types.keys() - _INPUTS.keys()):
            raise Unavailable(f"it takes inputs other than text, such as {unknown[0]}")
        self._output = _output_of(self._session)
        if self._output != _POOLED and ModelConfig.of(files).has_dense_layer:
            raise Unavailable("its ONNX file lacks the model's last, dense layer")

    def __call__(self, ids: Sequence[int]) -> NDArray[np.float32]:
        inputs = {name: np.array([_INPUTS[name](ids)], kind) for name, kind in self._types.items()}
        return np.asarray(self._session.run([self._output], inputs)[0][0], np.float32)


def _output_of(session: Any) -> str:
    ranks = {str(each.name): len(each.shape) for each in session.get_outputs()}
    per_token = [name for name, rank in ranks.items() if rank == 3 and name != "logits"]
    if found := [name for name in (*_OUTPUTS, *per_token) if name in ranks]:
        return found[0]
    raise Unavailable(f"it is not an embedding model: it gives only {', '.join(ranks)}")
