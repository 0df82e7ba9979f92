"""Spaces out requests to host names that share an IP address, since they may be one server."""

_SITES_WORTH = 4  # An address gets as many requests as this many sites would.
# The gap is capped so that a very slow crawler does not hold up others on a shared host.
_WIDEST_GAP_S = 0.25
_ALONE_FOR_S = 1
_MOST_LATE_S = 1
_MOST_REMEMBERED = 50_000


def address_gap_s(interval_s: float) -> float:
    return min(interval_s / _SITES_WORTH, _WIDEST_GAP_S)


class AddressTurns:
    """The turns that one process has booked with the fleet.

    A site books once for each request, so a thousand waiting sites cost no more than one.
    """

    def __init__(self) -> None:
        self._booked: dict[str, float] = {}
        self._alone_until: dict[str, float] = {}

    def turn_of(self, site: str, now: float) -> float | None:
        """Return when the site may send, or None if it has to book. A due turn is used up."""
        turn = self._booked.get(site)
        if turn is not None and turn > now:
            return turn
        self._booked.pop(site, None)
        is_valid = turn is not None and turn >= now - _MOST_LATE_S
        return now if is_valid or now < self._alone_until.get(site, 0) else None

    def note_booked(self, site: str, turn: float, *, alone: bool) -> None:
        """Keep a turn. A site that has its address to itself need not book for a moment."""
        if len(self._booked) + len(self._alone_until) > _MOST_REMEMBERED:
            self._booked.clear()
            self._alone_until.clear()
        self._booked[site] = turn
        self._alone_until[site] = turn + _ALONE_FOR_S if alone else 0
