"""Paginates lists. A cursor holds the key of the last item, so every page costs the same."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request

from crawlerproj.web import limits
from crawlerproj.web.authentication import CurrentCaller, CurrentService
from crawlerproj.web.error_responses import Json, Refused

Item = TypeVar("Item")


class Pager:
    def __init__(
        self,
        request: Request,
        service: CurrentService,
        caller: CurrentCaller,
        limit: Annotated[int, Query(ge=1, le=limits.PAGE_SIZE)] = limits.USUAL_PAGE_SIZE,
        cursor: Annotated[str, Query(description="The `next` of the page before.")] = "",
    ) -> None:
        self._signer, self._limit = service.signer, limit
        self._purpose = ["cursor", caller.brand, request.scope["path"]]
        self.wanted = limit + 1  # One extra item shows whether another page follows.
        self.after: Any = self._signer.read(self._purpose, cursor) if cursor else None
        if cursor and self.after is None:
            raise Refused(422, "cursor: it is not one that this list gave", "cursor")

    def page(
        self, found: Iterable[Item], key: Callable[[Item], object], shown: Callable[[Item], object]
    ) -> Json:
        items = list(islice(found, self.wanted))
        more, items = len(items) > self._limit, items[: self._limit]
        following = self._signer.sign(self._purpose, key(items[-1])) if more else None
        return Json({"items": list(map(shown, items)), "next": following})

    def page_by_position(self, rest: Iterable[object]) -> Json:
        """Return a page of a list that has no key. `rest` must start at position `after`."""
        return self.page(enumerate(rest, (self.after or 0) + 1), lambda e: e[0], lambda e: e[1])

    def part_of(self, whole: Sequence[object]) -> Json:
        return self.page_by_position(whole[self.after :])


Paged = Annotated[Pager, Depends()]
