"""Runs a sentence-embedding model on the CPU."""

import json
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from rapidfuzz import process
from rapidfuzz.distance import OSA
from tokenizers import Tokenizer, Truncation


class Model:
    """A vector is one signed byte for each dimension. Any thread may call any method."""

    floor = 0.0  # Unrelated texts have about this cosine.

    def __init__(self, name: str) -> None:
        self._tokenizer_file = hf_hub_download(name, "tokenizer.json")
        tokenizer = Tokenizer.from_file(self._tokenizer_file)
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=256), None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        path = hf_hub_download(name, "onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(path, options)

    def understands(self, language: str) -> bool:
        """Tell whether the model reads this language well. "" is an unknown one."""
        return language in ("", "en")

    def embed_query(self, query: str) -> bytes:
        return self.embed_passage(query)

    def embed_passage(self, passage: str) -> bytes:
        ids = np.array([self._tokenizer.encode(passage).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        vector = self._session.run(None, inputs)[0][0].mean(0)
        return bytes(np.round(vector * 127 / np.abs(vector).max()).astype(np.int8).tobytes())

    def knows(self, word: str) -> bool:
        """Tell whether this lower-case word without accents is an ordinary one."""
        return word in self._words

    def similar_words(self, word: str) -> Sequence[str]:
        """Return the ordinary words that are one edit away, the most common first."""
        found = process.extract(word, self._words.keys(), scorer=OSA.distance, score_cutoff=1)
        return sorted((each[0] for each in found), key=self._words.__getitem__)

    @cached_property
    def _words(self) -> dict[str, int]:
        with open(self._tokenizer_file) as file:  # noqa: PTH123
            return {w: n for w, n in json.load(file)["model"]["vocab"].items() if w.isalpha()}


def load_model(name: str) -> Model:
    """Return the model with this hub name or folder, or raise a CrawlerprojError that says why."""
    return Model(name)
