"""A database whose aggregations use the disk only if they do not fit into memory.

MongoDB refuses a query that uses the disk when under 500 MB are free. A debug build, such as
conda-forge's, uses it for every grouping and every count unless that is forbidden.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import OperationFailure

_NEEDS_THE_DISK = 292
_Result = TypeVar("_Result")


class _Collection(Collection[dict[str, Any]]):
    def aggregate(self, *args: Any, **kwargs: Any) -> Any:
        return _memory_first(partial(super().aggregate, *args, **kwargs))

    def count_documents(self, *args: Any, **kwargs: Any) -> int:
        return super().count_documents(*args, **kwargs, allowDiskUse=False)


class MemoryFirstDatabase(Database[dict[str, Any]]):
    def __getitem__(self, name: str) -> Collection[dict[str, Any]]:
        return _Collection(self, name)


def _memory_first(query: Callable[..., _Result]) -> _Result:
    try:
        return query(allowDiskUse=False)
    except OperationFailure as error:
        if error.code != _NEEDS_THE_DISK:
            raise
    return query(allowDiskUse=True)
