"""Compares a query with a crawler's vectors, for the ranking."""

from collections.abc import Collection, Sequence

import numpy as np

from crawlerproj.processing.embedding.model import Model
from crawlerproj.stores.search.index_contract import Vectors


class ModelMeaning:
    def __init__(self, model: Model, vectors: Vectors) -> None:
        self._model = model
        self._vectors = vectors

    def understands(self, language: str) -> bool:
        return self._model.understands(language)

    def knows(self, word: str) -> bool:
        return self._model.knows(word)

    def similar_words(self, word: str) -> Sequence[str]:
        return self._model.similar_words(word)

    def embed(self, query: str) -> bytes:
        return self._model.embed_query(query)

    def nearest(self, vector: bytes, count: int) -> list[int]:
        return self._vectors.nearest(vector, count)

    def similarities(self, vector: bytes, keys: Collection[int]) -> dict[int, float]:
        if not (found := self._vectors.get(keys)):
            return {}
        rows = np.frombuffer(b"".join([vector, *found.values()]), np.int8).astype(np.float32)
        rows = rows.reshape(len(found) + 1, -1)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        floor = self._model.floor
        # A matrix product would wake the threads of BLAS, which cost more than the work.
        cosines = (np.einsum("ij,j->i", rows[1:], rows[0]) - floor) / (1 - floor)
        return dict(zip(found, cosines.tolist(), strict=True))
