"""A task keeps its fields when it is packed for Redis and unpacked again."""

from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.model.task import Kind, RequestTask, Task
from crawlerproj.stores.frontier.messages import pack_task, unpack_task

SITE = "https://a.test"
OF_REQUESTS = [Kind.REQUEST, Kind.MESSAGE]
OF_LINKS = [kind for kind in Kind if kind not in OF_REQUESTS]


@given(st.sampled_from(OF_LINKS), st.lists(st.sampled_from(["dns", "http_503"]), max_size=30))
def test_a_task_survives_the_frontier(kind, reasons):
    task = Task(SITE + "/a", 2, SITE + "/", attempts=len(reasons), kind=kind, trap_state="3.ab.cd")
    for at, reason in enumerate(reasons):
        task.note_failure(reason, at)
    back = unpack_task(f"2 {task.attempts}{task.failures} 0 {pack_task(task)}")
    assert back == task and [reason for _, reason in back.earlier_attempts()] == reasons[-20:]


@given(st.sampled_from(OF_REQUESTS), st.integers(-1000, 1000))
def test_a_request_keeps_its_key_and_priority_and_leaves_its_payload_out(kind, priority):
    task = RequestTask(SITE + "/a", kind=kind, key="k-1", priority=priority, payload=b"secret")
    back = unpack_task(f"{task.rank} 0 0 {pack_task(task)}")
    assert (back.id, back.kind, back.priority, back.payload) == ("k-1", kind, priority, b"")
