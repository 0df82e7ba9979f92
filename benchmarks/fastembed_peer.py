"""fastembed with a model from a folder: it embeds a JSON list of texts, and saves the vectors.

Usage: .venv-fastembed/bin/python -m benchmarks.fastembed_peer ONNX_FILE TEXTS VECTORS [BATCH_SIZE].
With a batch size it runs in one thread, and without one it has its defaults.
"""

import json
import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

NAME, DIMENSIONS = "local/model", 384


def embed(weights, texts, batch_size=None):
    TextEmbedding.add_custom_model(
        NAME, PoolingType.MEAN, True, ModelSource(hf=NAME), DIMENSIONS, weights.name
    )
    folder = str(weights.parent)
    model = TextEmbedding(
        NAME, cache_dir=folder, specific_model_path=folder, threads=1 if batch_size else None
    )
    return list(model.embed(texts, batch_size) if batch_size else model.embed(texts))


if __name__ == "__main__":
    weights, texts, vectors = map(Path, sys.argv[1:4])
    np.save(vectors, embed(weights, json.loads(texts.read_text()), *map(int, sys.argv[4:])))
