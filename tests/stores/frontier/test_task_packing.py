"""A task keeps its fields when it is packed for Redis and unpacked again."""

from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.model.task import Kind, Task
from crawlerproj.stores.frontier.messages import pack_task, unpack_task

SITE = "https://a.test"


@given(st.sampled_from(Kind), st.lists(st.sampled_from(["dns", "http_503"]), max_size=30))
def test_a_task_survives_the_frontier(kind, reasons):
    task = Task(SITE + "/a", 2, SITE + "/", attempts=len(reasons), kind=kind, trap_state="3.ab.cd")
    for at, reason in enumerate(reasons):
        task.note_failure(reason, at)
    back = unpack_task(f"2 {task.attempts}{task.failures} 0 {pack_task(task)}")
    assert back == task and [reason for _, reason in back.earlier_attempts()] == reasons[-20:]
