"""How a site's 429 and 503 responses slow down and pause its requests."""

from datetime import UTC, datetime

import pytest

from crawlerproj.core.policy.pace import Pace, retry_after_s


def refuse_until(pace, start, end):
    now, pauses = start, []
    while now < end:
        pace.refused(503, None, sent_at=now, now=now)
        pauses.append(pace.paused_until - now)
        now = pace.paused_until
    return pauses


def test_pauses_double_and_successes_wear_the_penalty_off_slowly():
    pace = Pace()
    assert refuse_until(pace, 100, 110) == [1, 2, 4, 8]
    pace.answered(sent_at=200, now=200)
    assert 3 < pace.penalty < 4 and pace.gap_s(0) > 0
    for _ in range(40):
        pace.answered(sent_at=200, now=200)
    assert pace.gap_s(0) == 0


def test_a_slow_site_is_paused_for_longer():
    pace = Pace(response_time_s=3)
    assert refuse_until(pace, 100, 101) == [6]


def test_requests_that_were_open_together_count_as_one_refusal():
    pace = Pace()
    pace.refused(429, 30, sent_at=10, now=11)
    pace.refused(429, 1, sent_at=10.5, now=11.1)
    pace.answered(sent_at=10.6, now=11.2)
    assert (pace.penalty, pace.next_start(0)) == (1, 41)


def test_tasks_fail_when_the_site_demands_over_an_hour_or_never_relents():
    pace = Pace()
    pace.refused(429, 7200, sent_at=1, now=1)
    assert pace.should_give_up(retries=12, started_at=0, now=2)
    assert not pace.should_give_up(retries=12, started_at=0, now=3700)

    pace = Pace()
    refuse_until(pace, 100, 150)
    assert not pace.should_give_up(retries=4, started_at=0, now=pace.refused_at)
    refuse_until(pace, pace.paused_until, pace.paused_until + 1)
    assert pace.should_give_up(retries=4, started_at=0, now=pace.refused_at)
    assert not pace.should_give_up(retries=12, started_at=0, now=pace.refused_at)
    assert not pace.should_give_up(retries=4, started_at=pace.refused_at, now=pace.refused_at)


def test_one_page_that_is_refused_again_and_again_does_not_condemn_its_site():
    pace = Pace()
    for now in range(100, 1000, 10):
        pace.refused(503, None, sent_at=now, now=now, again=now > 100)
    assert (pace.penalty, pace.paused_until) == (1, 991)
    assert not pace.should_give_up(retries=4, started_at=0, now=990)


@pytest.mark.parametrize(
    ("header", "date", "seconds"),
    [
        (" 120 ", None, 120),
        ("1.5", None, 1.5),
        ("Thu, 01 Jan 2026 00:01:00 GMT", None, 60),
        ("Thu, 01 Jan 2026 05:00:10 GMT", "Thu, 01 Jan 2026 05:00:00 GMT", 10),
        ("Wed, 31 Dec 2025 00:00:00 GMT", None, None),
        ("soon", None, None),
        ("-5", None, None),
        ("²", None, None),
        (None, None, None),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, date, seconds):
    assert retry_after_s(header, date_header=date, now=datetime(2026, 1, 1, tzinfo=UTC)) == seconds


def test_a_slow_crawler_waits_only_for_the_interval_of_the_faster_one_before_it():
    assert Pace(last_start=100, last_interval_s=0.25).next_start(10) == 100.25
    assert Pace(last_start=100, last_interval_s=10).next_start(10) == 110


def test_a_slow_refusal_counts_with_its_own_response_time():
    pace = Pace(response_time_s=0.1)
    pace.refused(429, None, sent_at=10, now=14)
    assert pace.paused_until == 14 + 2 * 4
