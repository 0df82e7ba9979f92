"""Hands out scrapy-redis's messages, and removes each one only after its work is saved.

scrapy-redis itself pops a batch, which is lost if the process then dies.
"""

import json
import logging
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from scrapy.settings import BaseSettings

from crawlerproj.core.model.errors import CrawlerprojError, without_secrets
from crawlerproj.core.model.execution import iso
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.start_url_queue import Form, Message, StartUrlQueue

logger = logging.getLogger(__name__)
LONGEST_MESSAGE = 65_536
_SECRETS = re.compile(
    r"""((?:pass|token|secret|auth|cookie|key)\w{0,20}["']\s*:\s*["'])[^"']*"""
    r"""|(?<![^\s"'])[^\s"'/:]+:(?!//)[^\s"'@]*(?=@)""",
    re.IGNORECASE,
)
_QUOTED_JSON = re.compile(r"%7B.*")  # scrapy-redis takes broken JSON for a URL, and quotes it.
_URL = re.compile(r"""(?:^\s*(?=\w)|"url"\s*:\s*")([^\s"?]*)""")


@dataclass(slots=True)
class Batch:
    """Each new message that is handled goes into `accepted` or `rejected`. Others stay in Redis."""

    new: list[Message]
    repeats: list[Message]  # These were handled before, but their removal was lost.
    accepted: list[Message] = field(default_factory=list)
    rejected: dict[Message, Exception] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.new or self.repeats)


class MessageReader:
    """Its calls block. The work for a message must be safe to repeat under the message's id."""

    def __init__(self, backends: Backends, key: str, settings: BaseSettings) -> None:
        self.role = f"start-urls {key}"  # Two readers of one key would get the same messages.
        self._queue = StartUrlQueue(backends.redis, key, _form_named_by(settings))
        self._handled = backends.records.handled_messages

    def waiting(self) -> int:
        return self._queue.length()

    def peek(self, most: int) -> Batch:
        messages = self._queue.peek(most)
        handled = self._handled.among([m.id for m in messages]) if messages else set()
        return Batch(
            [message for message in messages if message.id not in handled],
            [message for message in messages if message.id in handled],
        )

    def acknowledge(self, batch: Batch) -> None:
        if batch.accepted:
            self._handled.add([message.id for message in batch.accepted])
        rejections = {m: self._rejection(m, error) for m, error in batch.rejected.items()}
        # Equal messages can be removed only in the order of their ordinals.
        messages = sorted([*batch.repeats, *batch.accepted, *rejections], key=lambda m: m.ordinal)
        self._queue.remove(messages, rejections)

    def _rejection(self, message: Message, error: Exception) -> str:
        """Log why a message is set aside, and return its entry for the rejected list."""
        text = _masked(message.text[:LONGEST_MESSAGE].decode(errors="backslashreplace"))
        reason = str(error)
        if not isinstance(error, CrawlerprojError):  # Its repr may hold the whole message.
            reason = _masked(f"{type(error).__name__}: {error}"[:1000])
            reason = _QUOTED_JSON.sub("(broken JSON)", reason)
        url = _URL.search(text)  # The log must not have the form data or the meta.
        subject = f"{url[1]!r:.200}" if url else "a message"
        logger.warning("Set aside in %s: %s: %s", self._queue.rejected_key, subject, reason)
        return json.dumps({"message": text, "reason": reason, "at": iso(datetime.now(UTC))})


def _form_named_by(settings: BaseSettings) -> Form:
    if settings.getbool("REDIS_START_URLS_AS_SET"):
        return Form.SET
    return Form.SORTED_SET if settings.getbool("REDIS_START_URLS_AS_ZSET") else Form.LIST


def _masked(text: str) -> str:
    return _SECRETS.sub(lambda found: (found[1] or "") + "***", without_secrets(text))
