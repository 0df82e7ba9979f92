"""Runs a sentence-embedding model on the CPU."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from crawlerproj.core.model.errors import CrawlerprojError, Unavailable, without_secrets
from crawlerproj.processing.embedding.model_config import POOLINGS, ModelConfig
from crawlerproj.processing.embedding.model_files import TOKENIZER, ModelFiles
from crawlerproj.processing.embedding.model_hub import find_model
from crawlerproj.processing.embedding.vocabulary import Vocabulary, is_english_only

# It turns token ids into one row for each token, or into the text's finished vector.
Network = Callable[[Sequence[int]], NDArray[np.float32]]

_UNRELATED_QUERIES = ("how do I renew a passport", "guitar strings", "why is my laptop so slow")
_UNRELATED_PASSAGES = (
    "Simmer the lentils with an onion until they are soft.",
    "The glacier has retreated by two miles since it was first mapped.",
    "Shareholders will vote on the merger in spring.",
)


class Model:
    """A vector is one signed byte for each dimension. Any thread may call any method.

    Texts are embedded one at a time. A quantised network scales its numbers by the whole batch,
    so in a batch a text's vector would depend on its neighbours.
    """

    floor = 0.0  # Unrelated texts have about this cosine.

    def __init__(self, files: ModelFiles) -> None:
        self._config = ModelConfig.of(files)
        self._network = _network_of(files)
        definition = (files.folder / TOKENIZER).read_bytes()
        tokenizer = Tokenizer.from_str(definition.decode())
        tokenizer.truncation = Truncation(max_length=self._config.most_tokens)
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        self._vocabulary = Vocabulary(definition)
        self._is_english_only = is_english_only(self._tokenizer)
        if not files.is_default:  # The ranking is tuned on the default's cosines as they are.
            self.floor = self._measure_floor()

    def understands(self, language: str) -> bool:
        """Tell whether the model reads this language well. "" is an unknown one."""
        return language in ("", "en") or not self._is_english_only

    def embed_query(self, query: str) -> bytes:
        return self._embed(self._config.query_prefix + query)

    def embed_passage(self, passage: str) -> bytes:
        return self._embed(self._config.passage_prefix + passage)

    def knows(self, word: str) -> bool:
        """Tell whether this lower-case word without accents is an ordinary one."""
        return word in self._vocabulary

    def similar_words(self, word: str) -> Sequence[str]:
        """Return the ordinary words that are one edit away, the most common first."""
        return self._vocabulary.similar_words(word)

    def _embed(self, text: str) -> bytes:
        # The tokenizer rejects lone surrogates, which JSON and command lines can carry.
        ids = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
        output = self._network(ids or [0])
        vector = output if output.ndim == 1 else POOLINGS[self._config.pooling](output)
        return bytes(np.round(vector * 127 / np.abs(vector).max()).astype(np.int8).tobytes())

    def _measure_floor(self) -> float:
        queries = [_unit(self.embed_query(each)) for each in _UNRELATED_QUERIES]
        passages = [_unit(self.embed_passage(each)) for each in _UNRELATED_PASSAGES]
        floor = float(np.mean([query @ passage for query in queries for passage in passages]))
        if not floor < 0.99:
            raise Unavailable("it gives unrelated texts the same vector")
        return max(floor, 0.0)


def load_model(name: str) -> Model:
    """Return the model with this hub name or folder, or raise a CrawlerprojError that says why."""
    try:
        return Model(find_model(name))
    except Exception as error:  # The errors of ONNX Runtime share no narrower class.
        cause = " ".join(str(error).split())
        if not isinstance(error, CrawlerprojError):
            cause = f"{type(error).__name__}: {cause[:300]}"
        message = f"the model {name} (EMBEDDING_MODEL) cannot be used: {cause}"
        raise Unavailable(without_secrets(message)) from error


def _network_of(files: ModelFiles) -> Network:
    if files.weights.suffix == ".onnx":
        from crawlerproj.processing.embedding.onnx_network import OnnxNetwork

        return OnnxNetwork(files)
    from crawlerproj.processing.embedding.bert_network import BertNetwork

    return BertNetwork(files)


def _unit(vector: bytes) -> NDArray[np.float64]:
    numbers = np.frombuffer(vector, np.int8).astype(np.float64)
    return numbers / float(np.linalg.norm(numbers))
