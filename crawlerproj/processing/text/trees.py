"""Evaluates gradient-boosted trees for many blocks at once, with one bit for each block."""

from dataclasses import dataclass
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from crawlerproj.processing.text.blocks import Floats
from crawlerproj.processing.text.features import Matrix

_AT_ONCE = 1024  # This many blocks keep the work within the processor's cache.
_WORD_BITS = 64


@dataclass(frozen=True, slots=True)
class Trees:
    """Each tree has the same number of leaves, a power of two, of which some may be unreachable.

    A test asks whether a feature exceeds a threshold. With T tests, a step of a path is the number
    of a test that must hold, or T more than that of a test that must fail. Test 0 always holds.
    """

    features: NDArray[np.int16]
    thresholds: NDArray[np.float32]
    paths: NDArray[np.int16]  # The axes are step, leaf and tree.
    values: NDArray[np.float32]  # The axes are tree and leaf.

    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        with np.load(file) as arrays:
            return cls(**arrays)

    def scores(self, matrix: Matrix) -> Floats:
        """Return a probability for each column of `matrix`."""
        starts = range(0, matrix.shape[1], _AT_ONCE)
        sums = np.concatenate([self._sums(matrix[:, at : at + _AT_ONCE]) for at in starts])
        scores: Floats = 1 / (1 + np.exp(-sums.astype(float)))
        return scores

    def _sums(self, matrix: Matrix) -> NDArray[np.float32]:
        count, (trees, leaves) = matrix.shape[1], self.values.shape
        padded = np.zeros((len(matrix), count + -count % _WORD_BITS), np.float32)
        padded[:, :count] = matrix
        holds = np.packbits(padded.take(self.features, 0) > self.thresholds[:, None])
        words = holds.view(np.uint64).reshape(len(self.features), -1)
        steps = np.concatenate([words, ~words])
        reached = steps.take(self.paths[0], 0)
        for step in self.paths[1:]:
            reached &= steps.take(step, 0)
        # A block reaches one leaf of each tree. Halving the leaves gives its number bit by bit.
        leaf = np.zeros((trees, count), np.uint8)
        while half := len(reached) // 2:
            upper = np.bitwise_or.reduce(reached[half:]).view(np.uint8)
            leaf = leaf + leaf + np.unpackbits(upper, 1, count)
            reached = reached[:half] | reached[half:]
        found = self.values.take(leaf + np.arange(0, trees * leaves, leaves)[:, None])
        sums: NDArray[np.float32] = found.sum(0)
        return sums
