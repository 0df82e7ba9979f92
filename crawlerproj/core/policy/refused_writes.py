"""Keeps one item that a store refuses for good from holding up the rest of its batch."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from crawlerproj.core.model.errors import WriteRefused

Item = TypeVar("Item")


def write_around_refusals(
    items: Sequence[Item],
    write: Callable[[Sequence[Item]], object],
    on_refusal: Callable[[Item, WriteRefused], object],
) -> None:
    """Write the items in order, and bisect a refused batch until each bad item is isolated.

    `write` must be safe to repeat, since a refused batch may have been written in part.
    """
    try:
        write(items)
    except WriteRefused as refusal:
        if not items:
            raise
        if len(items) == 1:
            on_refusal(items[0], refusal)
            return
        middle = len(items) // 2
        write_around_refusals(items[:middle], write, on_refusal)
        write_around_refusals(items[middle:], write, on_refusal)
