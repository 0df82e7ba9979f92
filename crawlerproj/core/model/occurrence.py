"""An occurrence: what one page says of one entity, and what it has stopped saying."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from crawlerproj.core.model.entity import Entity

# A loss is named by a path, such as `offers.price`. This one stands for the whole entity.
WHOLE = ""


class PageVersion(NamedTuple):
    serial: int  # The execution with this serial stored it.
    hash: str | None
    stored_at: str | None


UNKNOWN_VERSION = PageVersion(0, None, None)


class Cause(StrEnum):
    """Why a value is lost. A removed page gives its row's reason in place of these."""

    PAGE_CHANGED = "page_changed"
    CONNECTOR_CHANGED = "connector_changed"
    DUPLICATE = "duplicate"
    MOVED = "moved"


class Loss(NamedTuple):
    serial: int  # The execution with this serial found it.
    cause: str
    is_kept: bool = False  # The owner has chosen to keep the old value.


@dataclass(frozen=True, slots=True)
class Occurrence:
    entity: Entity  # Its fields include the lost values, until the guard lets them go.
    versions: dict[str, PageVersion] = field(default_factory=dict)  # Each value came with these.
    losses: dict[str, Loss] = field(default_factory=dict)
    # Since the feed last reported its entity, it has appeared, or it has changed in any way.
    is_new: bool = field(default=False, compare=False)
    has_changed: bool = field(default=False, compare=False)

    def version_of(self, path: str) -> PageVersion:
        """An object's member has a version of its own only if that is older than the object's."""
        own = self.versions.get(path)
        return own or self.versions.get(path.partition(".")[0], UNKNOWN_VERSION)
