"""Fits gradient-boosted trees with LightGBM, and converts them to the form that ships."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crawlerproj.processing.text.blocks import Floats
from crawlerproj.processing.text.features import Matrix
from crawlerproj.processing.text.trees import Trees

_TREES, _LEAVES, _DEPTH = 250, 32, 8
_PARAMETERS = {
    "objective": "cross_entropy",
    "num_leaves": _LEAVES,
    "max_depth": _DEPTH,
    "learning_rate": 0.06,
    "feature_fraction": 0.2,
    "min_data_in_leaf": 100,
    "lambda_l2": 100,
    "max_bin": 63,
    "seed": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}

Node = dict[str, Any]  # This is a split or a leaf, as LightGBM dumps it.
_Step = tuple[int, bool]  # This is a test's number, and whether it must hold.


def fit(matrix: Matrix, labels: Floats, weights: Floats) -> Trees:
    import lightgbm  # Only the `train` extra has it, and the conversion is tested without it.

    rows = lightgbm.Dataset(matrix.T, labels, weight=weights / weights.mean())
    booster = lightgbm.train(_PARAMETERS, rows, _TREES)
    trees = converted([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    sample = matrix[:, ::50]
    np.testing.assert_allclose(trees.scores(sample), booster.predict(sample.T), atol=1e-4)
    return trees


def converted(roots: list[Node]) -> Trees:
    tests = {(0, -np.inf): 0}
    leaves = [list(_leaves(root, [], tests)) for root in roots]
    # A leaf that a tree does not have needs test 0 to fail, which it never does.
    paths = np.full((_DEPTH, _LEAVES, len(roots)), len(tests), np.int16)
    values = np.zeros((len(roots), _LEAVES), np.float32)
    for tree, found in enumerate(leaves):
        for leaf, (steps, value) in enumerate(found):
            numbers = [test if holds else test + len(tests) for test, holds in steps]
            paths[:, leaf, tree] = numbers + [0] * (_DEPTH - len(steps))
            values[tree, leaf] = value
    features, thresholds = zip(*tests, strict=True)
    return Trees(np.array(features, np.int16), np.array(thresholds, np.float32), paths, values)


def _leaves(
    node: Node, steps: list[_Step], tests: dict[tuple[int, float], int]
) -> Iterator[tuple[list[_Step], float]]:
    if "leaf_value" in node:
        yield steps, node["leaf_value"]
        return
    # Rounding down gives the same answers for features of single precision.
    threshold = np.float32(node["threshold"])
    if float(threshold) > node["threshold"]:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    test = tests.setdefault((node["split_feature"], float(threshold)), len(tests))
    yield from _leaves(node["left_child"], [*steps, (test, False)], tests)
    yield from _leaves(node["right_child"], [*steps, (test, True)], tests)
