"""When the removal guard keeps pages that seem to be gone."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import TaskRow
from crawlerproj.core.policy.removal import Missed, guard

SITE = "https://a.test"


def gone(count, held_in=()):
    now = datetime.now(UTC)
    row = TaskRow(SITE + "/", Outcome.FAILED, "http_404", *[None] * 3, 1, 1, *[None] * 5, now)
    return [Missed(row, 0, held_in=held_in)] * count


@given(st.integers(0, 40), st.integers(0, 40))
def test_the_guard_holds_ten_or_more_that_are_over_half(going, staying):
    removed, held = guard(gone(going), {"a.test": going + staying}, 5)
    assert len(held) == (going if going >= 10 and going > staying else 0) == going - len(removed)


@pytest.mark.parametrize(("held_in", "goes"), [((4,), False), ((2, 4), False), ((3, 4, 5), True)])
def test_only_executions_in_a_row_agree(held_in, goes):
    assert bool(guard(gone(10, held_in), {"a.test": 10}, 5)[0]) == goes
