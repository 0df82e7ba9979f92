"""Reads how a model wants to be used from the files that sentence-transformers writes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.embedding.model_files import ModelFiles

POOLINGS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "mean": lambda tokens: tokens.mean(0),
    "max": lambda tokens: tokens.max(0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
_USUAL_TOKENS, _MOST_TOKENS = 256, 512
_E5 = re.compile(r"\be5\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ModelConfig:
    pooling: str = "mean"
    most_tokens: int = _USUAL_TOKENS
    query_prefix: str = ""
    passage_prefix: str = ""
    has_dense_layer: bool = False  # Such a layer follows the pooling.

    @classmethod
    def of(cls, files: ModelFiles) -> Self:
        if files.is_default:  # Other files in its folder have not been checked.
            return cls()
        config = files.config("config.json")
        limit = files.config("sentence_bert_config.json").get("max_seq_length") or _USUAL_TOKENS
        prompts = files.config("config_sentence_transformers.json").get("prompts") or {}
        query, passage = prompts.get("query"), prompts.get("document") or prompts.get("passage")
        # The e5 models need prefixes, but only their descriptions say so.
        if not (query or passage) and _E5.search(f"{files.name} {config.get('_name_or_path')}"):
            query, passage = "query: ", "passage: "
        return cls(
            _pooling(files.config("1_Pooling/config.json")),
            min(limit, config.get("max_position_embeddings", limit), _MOST_TOKENS),
            query or "",
            passage or "",
            any(module["type"].endswith("Dense") for module in files.config("modules.json")),
        )


def _pooling(config: dict[str, Any]) -> str:
    """Read either form: `"pooling_mode": "cls"` or `"pooling_mode_cls_token": true`."""
    flags = [key for key, value in config.items() if key.startswith("pooling_mode_") and value]
    modes = config.get("pooling_mode") or [flag.split("_")[2] for flag in flags] or "mean"
    pooling = modes if isinstance(modes, str) else " and ".join(modes)
    if pooling not in POOLINGS:
        raise Unavailable(f"its pooling is {pooling}, and not one of {', '.join(POOLINGS)}")
    return pooling
