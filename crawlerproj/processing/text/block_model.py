"""Chooses a page's content among its blocks with the trained model."""

from functools import cache
from importlib.resources import files

import numpy as np

from crawlerproj.processing.text.blocks import Flags, Floats
from crawlerproj.processing.text.trees import Trees

MODEL_FILE = files("crawlerproj.processing.text") / "model" / "trees.npz"
_RECALL_WEIGHT = 0.8  # This is below 1 because the safeguards add blocks afterwards.


@cache
def shipped_model() -> Trees:
    with MODEL_FILE.open("rb") as file:
        return Trees.read(file)


def likeliest(scores: Floats, sizes: Floats) -> Flags:
    """Return the blocks that give the best expected F1, if each score is a probability.

    Unlike a fixed threshold, this keeps the best blocks of a page that the model is unsure about.
    """
    order, content = np.argsort(-scores, kind="stable"), scores * sizes
    expected = content[order].cumsum() / (sizes[order].cumsum() + _RECALL_WEIGHT * content.sum())
    kept: Flags = scores >= scores[order[expected.argmax()]]
    return kept
