"""Names the configured embedding model, and loads it once. Naming it imports nothing heavy."""

from __future__ import annotations

import logging
import threading
import time
from hashlib import blake2b
from typing import TYPE_CHECKING

from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.operator_settings import Settings

if TYPE_CHECKING:
    from crawlerproj.processing.embedding.model import Model

logger = logging.getLogger(__name__)
RETRY_AFTER_S = 600
_loading = threading.Lock()
_models: dict[str, Model] = {}
_failed_at: dict[str, float] = {}


def model_tag(settings: Settings) -> str | None:
    """Return the name under which the model's vectors are kept, or None for keywords only."""
    name = settings.embedding_model
    return None if name.lower() == "none" else blake2b(name.encode(), digest_size=6).hexdigest()


def loaded_model(settings: Settings, *, wait: bool = True) -> Model | None:
    """Return the model, or None if it cannot be had now. That is said once in a process."""
    name = settings.embedding_model
    if name in _models or model_tag(settings) is None or not _loading.acquire(blocking=wait):
        return _models.get(name)
    try:
        rests = name in _failed_at and time.monotonic() - _failed_at[name] < RETRY_AFTER_S
        if name not in _models and not rests:
            from crawlerproj.processing.embedding.model import load_model

            _models[name] = load_model(name)
    except CrawlerprojError as error:
        if name not in _failed_at:
            logger.warning("Search works by keywords only: %s.", str(error).rstrip("."))
        _failed_at[name] = time.monotonic()
    finally:
        _loading.release()
    return _models.get(name)
