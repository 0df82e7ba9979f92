"""The processor survives crashes and freezes, beside a worker and alone."""

import signal
import time

import psutil
import pytest

from crawlerproj.processing.backlog import crawlers_to_process
from crawlerproj.processing.processor import Processor
from crawlerproj.processing.webhooks import deliver
from tests.support.knowledge import STORES, busy_site, client_of, everything, save
from tests.support.servers import wait_until
from tests.support.site import tree

PAGES = 600


@pytest.fixture
def cli(lone_cli):
    lone_cli.env |= {"LEASE_SECONDS": "2"}
    return lone_cli


def signal_the_family(running, number):
    parent = psutil.Process(running.process.pid)
    for process in (*reversed(parent.children(recursive=True)), parent):
        process.send_signal(number)


@pytest.mark.long
def test_a_disturbed_processor_ends_where_a_workers_own_does(cli, serve):
    site = serve(busy_site(PAGES))
    calm, shaken = (save(cli, site.url, STORES, name) for name in ("calm", "shaken"))
    records = cli.backends.records
    worker = cli.start("worker")
    cli.run("run", "calm", "--detach")
    assert cli.wait("calm").counts == {"new": PAGES + 1}
    wait_until(lambda: calm.id not in crawlers_to_process(records), "the worker's processor")
    worker.process.terminate()
    assert worker.wait().code == 0

    def seq():
        return records.processing.state(shaken.id).get("seq", 0)

    cli.run("run", "shaken", "--no-process")
    for blow in (signal.SIGKILL, signal.SIGSTOP):
        before, victim = seq(), cli.start("process")
        deadline = time.monotonic() + 60
        while seq() == before:  # It is just beginning to write.
            assert time.monotonic() < deadline
        signal_the_family(victim, blow)
    # A second death would have the pages processed one at a time, which takes minutes.
    holder = records.processing.state(shaken.id).get("holder", "")
    records.processing.keep(shaken.id, holder, 0, deaths=0)
    assert cli.run("process", "shaken").code == 0
    signal_the_family(victim, signal.SIGCONT)
    # Only the thawed processor can clear this mark, and only after the step that it was frozen in.
    records.marks.mark(shaken.id, [next(records.pages.stored(shaken.id)).row.url])
    wait_until(lambda: not crawlers_to_process(records), "the thawed processor")

    with client_of(cli) as client:
        expected = everything(client, "calm", PAGES)
        assert (len(expected["entities"]), len(expected["all"])) == (2 * PAGES, PAGES)
        assert everything(client, "shaken", PAGES) == expected

    victim.process.terminate()
    assert victim.wait().code == 0
    cli.run("run", "shaken", "--no-process")
    assert records.marks.count(shaken.id) == 0
    assert cli.run("delete", "shaken", "--yes").code == 0
    assert list(records.texts.after(shaken.id, 0)) == []
    assert not (cli.home / "search" / shaken.id).exists()


def test_a_page_that_kills_processors_is_given_up_and_a_private_webhook_refused(
    cli, serve, monkeypatch
):
    site, records = serve(tree(3)), cli.backends.records
    crawler = save(
        cli, site.url, f'webhook = {{ url = "{site.origin}/hook", secret_env = "HOOK" }}'
    )
    cli.crawl(site.url)
    records.processing.take(crawler.id, "dead", 0)
    records.processing.keep(crawler.id, "dead", 0, deaths=4)
    processor = Processor(cli.backends)
    while crawlers_to_process(records):
        processor.step(crawler.id)
    assert [problem[:2] for problem in records.texts.problems(crawler.id)] == [(site.url, "poison")]

    monkeypatch.setenv("HOOK", "s3cret")
    records.executions.start(crawler, retries=0, private_hosts=[])  # As if it started in public.
    assert "not a public address" in deliver(cli.backends, crawler.id)
    assert site.counts["/hook"] == 0
