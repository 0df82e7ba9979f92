"""Which failures are retried, after how long, and how suspected poison tasks are isolated."""

from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.policy.retry_rules import failure_for, may_join_suspects, retry_wait_s


@given(st.integers(1, 100), st.floats(0, 1, exclude_max=True))
def test_waits_double_within_a_quarter_up_to_fifteen_minutes(failures, jitter):
    nominal = 2 ** (failures - 1)
    assert (
        min(0.75 * nominal, 900)
        <= retry_wait_s(failures, jitter=jitter)
        <= min(1.25 * nominal, 900)
    )


def test_only_what_may_pass_is_transient():
    statuses = (400, 401, 403, 404, 408, 410, 429, 500, 501, 502, 503, 504, 522, 999)
    passing = [status for status in statuses if failure_for(status).error == "transient"]
    assert passing == [408, 429, 500, 502, 503, 504, 522]


def test_suspects_go_in_ever_smaller_company():
    assert may_join_suspects(2, [2] * 1000 + [4])
    assert may_join_suspects(3, [3] * 31) and not may_join_suspects(3, [3] * 32)
    assert may_join_suspects(4, [2, 3]) and not may_join_suspects(4, [4])
