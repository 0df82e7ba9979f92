"""Takes a claim on a crawler, and renews it in a thread while its holder works."""

import contextlib
import os
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.records.claims import Claims


@dataclass(slots=True)
class Claim:
    claims: Claims
    crawler: str
    holder: str
    seconds: float
    previous_state: dict[str, Any]  # The previous holder stored this state.
    final_state: dict[str, Any] = field(default_factory=dict)
    cooldown_s: float = 0  # Nobody may take the claim for this long after its release.

    def keep(self, **state: object) -> bool:
        return self.claims.keep(self.crawler, self.holder, self.seconds, **state)


@contextlib.contextmanager
def claimed(claims: Claims, crawler: str, seconds: float) -> Iterator[Claim | None]:
    holder = f"{os.getpid()}-{secrets.token_hex(6)}"
    if (previous_state := claims.take(crawler, holder, seconds)) is None:
        yield None
        return
    claim, done = Claim(claims, crawler, holder, seconds, previous_state), threading.Event()

    def renew() -> None:
        while not done.wait(seconds / 4):
            with contextlib.suppress(Unavailable):
                claim.keep()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield claim
    finally:
        done.set()
        with contextlib.suppress(Unavailable):
            claims.release(crawler, holder, cooldown_s=claim.cooldown_s, **claim.final_state)
