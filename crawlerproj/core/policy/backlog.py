"""Limits the responses that wait for a worker's CPU, by holding back only those who have some."""

from collections import Counter

_LEAST_BYTES = 250_000  # A small page can be as much work as one of this size.
_CRAWLER_BYTES = 8_000_000
_BRAND_BYTES = 32_000_000
_ALL_BYTES = 128_000_000


class Backlog:
    def __init__(self) -> None:
        self._waiting: dict[object, tuple[str, str, int]] = {}
        self._bytes: Counter[tuple[str, ...]] = Counter()

    def add(self, response: object, brand: str, crawler: str, size: int) -> None:
        if response not in self._waiting:
            self._waiting[response] = entry = brand, crawler, max(size, _LEAST_BYTES)
            self._count(*entry)

    def remove(self, response: object) -> bool:
        """Return whether the response was waiting."""
        if entry := self._waiting.pop(response, None):
            brand, crawler, size = entry
            self._count(brand, crawler, -size)
        return entry is not None

    def holds_back(self, brand: str, crawler: str) -> bool:
        if not self._waiting:
            return False
        own, brands = self._bytes[brand, crawler], self._bytes[(brand,)]
        return (
            own >= _CRAWLER_BYTES
            or (own > 0 and brands >= _BRAND_BYTES)
            or (brands > 0 and self._bytes[()] >= _ALL_BYTES)
        )

    def _count(self, brand: str, crawler: str, size: int) -> None:
        for owner in ((), (brand,), (brand, crawler)):
            self._bytes[owner] += size
            if not self._bytes[owner]:
                del self._bytes[owner]
