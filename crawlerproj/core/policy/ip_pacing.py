"""Spaces out requests to host names that share an IP address, since they may be one server."""

_SITES_WORTH = 4  # An address gets as many requests as this many sites would.
# The gap is capped so that a very slow crawler does not hold up others on a shared host.
_WIDEST_GAP_S = 0.25
_MOST_REMEMBERED = 50_000


class PerIpLimiter:
    """Reserves a send time for each site, so a thousand waiting sites cost no more than one."""

    def __init__(self) -> None:
        self._free_at: dict[object, float] = {}
        self._booked: dict[str, float] = {}

    def reserve_send_time(
        self, site: str, address: object, *, interval_s: float, now: float
    ) -> float:
        """Return when `site` may send.

        A time that is not later than `now` uses up the reservation.
        """
        gap_s = min(interval_s / _SITES_WORTH, _WIDEST_GAP_S)
        turn = self._booked.pop(site, None)
        # A site that missed its reserved time has to reserve a new one.
        if turn is None or turn < now - 1:
            if len(self._free_at) > _MOST_REMEMBERED:
                self._free_at.clear()
                self._booked.clear()
            turn = max(now, self._free_at.get(address, 0))
            self._free_at[address] = turn + gap_s
        if turn > now:
            self._booked[site] = turn
        return turn
