"""The coordinator's steps, called directly."""

import asyncio
import threading
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.control.coordinator.retention import apply_retention
from crawlerproj.control.coordinator.scheduled_runs import start_scheduled_run
from crawlerproj.control.coordinator.tidying import Tidying
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.schedules import first_run_time, next_run_time
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import JobContext
from tests.support.servers import wait_until
from tests.support.site import html

NOON = datetime(2026, 3, 27, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("schedule", "timezone", "later"),
    [
        ("hourly", "UTC", timedelta(hours=1)),
        ("Weekly", "UTC", timedelta(days=7)),
        ("every 90s", "UTC", timedelta(seconds=90)),
        ("every 15 minutes", "UTC", timedelta(minutes=15)),
        ("30 9 * * *", "America/New_York", timedelta(hours=1.5)),
        ("30 2 * * SUN", "Europe/Berlin", timedelta(days=1, hours=13)),  # 2:30 is skipped then.
    ],
)
def test_the_first_turn(schedule, timezone, later):
    assert first_run_time(Options(schedule=schedule, timezone=timezone), NOON) == NOON + later


@pytest.mark.parametrize(
    "options",
    [
        *({"schedule": text} for text in ("sometimes", "every 0s", "61 * * * *", "0 0 31 2 *", "")),
        *({"timezone": text} for text in ("Mars/Olympus", "../etc", "", "Europe")),
    ],
)
def test_a_bad_schedule_names_its_key(options):
    with pytest.raises(BadInput, match=f"^{min(options)}: "):
        first_run_time(Options(**options), NOON)


@given(st.sampled_from(["every 60s", "hourly", "*/5 * * * *", "0 3 * * 1"]), st.integers(0, 10**7))
def test_however_late_a_turn_is_taken_the_next_lies_ahead(schedule, late_s):
    options = Options(schedule=schedule, timezone="Europe/Berlin")
    turn = first_run_time(options, NOON)
    now = turn + timedelta(seconds=late_s)
    assert now < next_run_time(options, turn, now) <= first_run_time(options, now)


def test_the_hour_that_a_clock_change_repeats_gives_no_turn_in_the_past():
    options = Options(schedule="30 2 * * *", timezone="Europe/Berlin")
    now = datetime(2026, 10, 25, 1, 10, tzinfo=UTC)
    assert first_run_time(options, now) == datetime(2026, 10, 26, 1, 30, tzinfo=UTC)


def test_missed_turns_run_once_and_wait_for_an_unfinished_execution(cli):
    records = cli.backends.records
    spec = check_crawler(["127.0.0.1:1"], {"schedule": "hourly"}, brand="default", name=cli.name)
    crawler = records.crawlers.save(spec)
    first = records.crawlers.next_scheduled_times()[crawler.id]
    assert (
        records.crawlers.save(spec) == crawler
        and records.crawlers.next_scheduled_times()[crawler.id] == first
    )

    late = first + timedelta(days=3)
    started = start_scheduled_run(cli.backends, crawler, first, late)
    second = records.crawlers.next_scheduled_times()[crawler.id]
    assert second == late + timedelta(hours=1)

    assert start_scheduled_run(cli.backends, crawler, second, second) is None
    records.executions.end(started, State.FINISHED)
    assert (
        start_scheduled_run(cli.backends, crawler, first, late) == started
    )  # A coordinator that was frozen.
    assert start_scheduled_run(cli.backends, crawler, second, second + timedelta(minutes=1))
    assert [execution.turn for execution in cli.executions(cli.name)] == [first, second]


def test_old_rows_go_and_a_pack_goes_a_day_after_its_last_use(cli, serve):
    site = serve({"/": html("Home", "/news"), "/news": html("News 1")})
    cli.env["KEEP_EXECUTIONS"] = "1"
    for edition in (1, 2, 3, 4):
        site.routes["/news"] = html(f"News {edition}")
        cli.crawl(site.url)
    assert [execution.rows_expired for execution in cli.executions(cli.name)] == [True] * 3 + [
        False
    ]
    assert "expired" in cli.run("pages", cli.name, "--execution", "1").stderr
    home, second, *last_two = cli.packs()  # `diff` needs the version before the latest.

    backends = Backends(Settings(crawlerproj_home=cli.home, keep_executions=1))
    crawler = backends.records.crawlers.get("default", cli.name)
    for hours, packs in [
        (25, [home, second, *last_two]),
        (48, [home, second, *last_two]),
        (50, [home, *last_two]),
    ]:
        while apply_retention(backends, datetime.now(UTC) + timedelta(hours=hours), crawler):
            pass
        assert cli.packs() == packs
    backends.close()

    site.routes["/news"] = html("News 2")  # Its bytes were in the pack that has gone.
    assert cli.crawl(site.url).counts == {"changed": 1, "unchanged": 1}
    assert cli.run("cat", cli.name, site.origin + "/news").stdout.decode() == html("News 2")
    assert [s["counts"]["new"] for s in cli.run("executions", cli.name, "--json").json] == [
        2,
        0,
        0,
        0,
        0,
    ]


def test_tidying_goes_on_after_a_lost_session_has_cancelled_a_slow_step(cli, monkeypatch):
    calls, answer = [], threading.Event()

    def collect(*_):
        calls.append(answer.is_set())
        return len(calls) == 1 and answer.wait(60)

    async def two_sessions():
        job, context = Tidying(), JobContext(cli.backends, None, "worker", None)
        first = asyncio.create_task(job.step(context))
        await asyncio.to_thread(wait_until, lambda: calls, "the step has begun")
        first.cancel()
        await asyncio.wait([first])
        try:
            return await job.step(context)
        finally:
            answer.set()

    monkeypatch.setattr(cli.backends.records.replaced_url_lists, "collect", collect)
    assert (asyncio.run(two_sessions()), calls) == (True, [False, False])
