"""Computes the time of a crawler's next scheduled run."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.validation import seconds_in

_NAMED = {"hourly": "every 1h", "daily": "every 1d", "weekly": "every 7d"}


def first_run_time(
    options: Options, now: datetime, spell: Callable[[str], str] = str
) -> datetime | None:
    """Return the first scheduled time after `now`, or None if the crawler has no schedule.

    Raise BadInput for an invalid schedule or time zone.
    """
    try:
        zone = ZoneInfo(options.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError, TypeError):
        raise BadInput(
            f"{spell('timezone')}: {options.timezone!r:.80} is not a name such as Europe/Berlin"
        ) from None
    if options.schedule is None:
        return None
    if interval := _interval(options.schedule):
        return now + interval
    named = f"{spell('schedule')}: {options.schedule!r:.80}"
    if len(options.schedule.split()) != 5:
        raise BadInput(
            f"{named} is not hourly, daily, weekly, an interval such as 'every 15m', or a cron "
            "line of five parts: minute, hour, day of the month, month and day of the week"
        )
    try:
        turns = (turn.astimezone(UTC) for turn in CronSim(options.schedule, now.astimezone(zone)))
        # In the hour that a clock change repeats, the next time on the clock can lie in the past.
        return next(turn for turn in turns if turn > now)
    except CronSimError as error:
        part = str(error).removeprefix("Bad ").replace("-of-", " of the ")
        raise BadInput(f"{named} is not a cron line: check its {part}") from None
    except StopIteration:
        raise BadInput(f"{named} names a date that never comes") from None


def schedule_waits(turn: datetime | None, latest: Execution | None, now: datetime) -> bool:
    """Tell whether a run is due, and starts only when the unfinished execution has ended."""
    return bool(turn and turn <= now and latest and not latest.state.ended)


def next_run_time(options: Options, turn: datetime, now: datetime) -> datetime | None:
    """Return the scheduled time after the run for `turn`, which starts `now`.

    All missed runs count as that one run.
    """
    interval = _interval(options.schedule or "")
    if interval and now - turn < interval / 4:
        return turn + interval  # Counting from the due time keeps small delays from adding up.
    return first_run_time(options, max(now, turn))


def _interval(schedule: str) -> timedelta | None:
    text = " ".join(schedule.lower().split())
    every, _, duration = _NAMED.get(text, text).partition(" ")
    seconds = seconds_in(duration) if every == "every" else None
    return None if seconds is None else timedelta(seconds=seconds)
