"""An item that a user's spider yielded."""

import json
from dataclasses import dataclass
from hashlib import blake2b

LARGEST_ITEM_BYTES = 15_000_000  # It has to fit into one MongoDB document.


def digest_of(item: str) -> str:
    return blake2b(item.encode(), digest_size=12).hexdigest()


@dataclass(frozen=True, slots=True)
class ItemBatch:
    """The items of one task. They replace those of an earlier attempt at that task."""

    source: str  # The task's key. It is the same whenever the task runs.
    url: str | None  # Items from a spider's `start` have none.
    items: list[str]  # Each is a JSON object.
    # The items of `parse_page` and of its requests belong to this page, and last until it changes.
    page: str | None = None


@dataclass(frozen=True, slots=True)
class StoredItem:
    cursor: str  # A listing goes on after this.
    url: str | None
    json: str

    def as_json(self) -> dict[str, object]:
        # NaN and Infinity are no JSON, and would break any strict reader.
        return {"url": self.url, "item": json.loads(self.json, parse_constant=lambda _: None)}
