"""One brand's page in progress, crash or hanging webhooks hold up no other brand."""

import os

import psutil
import pytest

from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.control.operations.operator_files import read_crawlers_file
from crawlerproj.processing.backlog import crawlers_to_process
from tests.support.servers import wait_until
from tests.support.site import Says, tree


@pytest.fixture
def cli(lone_cli):
    lone_cli.env |= {"LEASE_SECONDS": "2", "HOOK": "s3cret"}
    return lone_cli


def crawled(cli, brand, site):
    done = cli.run("crawl", site.url, "--brand", brand, "--name", "c", "--rate=0", "--no-process")
    assert done.code == 0, done.stderr
    return cli.backends.records.crawlers.get(brand, "c")


def runners_of(processor):
    (forker,) = psutil.Process(processor.process.pid).children()
    return forker.children()


@pytest.mark.long
def test_a_page_that_never_ends_and_then_kills_its_process_costs_others_nothing(cli, serve):
    records, giant = cli.backends.records, crawled(cli, "giant", serve(tree(1)))
    (pack,) = (cli.home / "content").rglob("*.warc.gz")
    pack.rename(aside := cli.folder / "pack")
    os.mkfifo(pack)  # Opening it never ends.
    processor = cli.start("process")
    wait_until(lambda: records.processing.state(giant.id).get("holder"), "the giant's turn")
    (stuck,) = runners_of(processor)

    small = crawled(cli, "small", serve(tree(3)))
    wait_until(lambda: crawlers_to_process(records) == {giant.id}, "the small brand is done")
    assert cli.backends.index.position(small.id) == records.processing.state(small.id)["seq"]

    stuck.suspend()
    aside.replace(pack)
    stuck.kill()
    wait_until(lambda: not crawlers_to_process(records), "another process has taken over")
    assert "died while it worked on pages of the brand giant" in processor.stderr

    family = psutil.Process(processor.process.pid).children(recursive=True)
    processor.process.kill()
    wait_until(lambda: not any(map(is_alive, family)), "its children have ended too")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.long
def test_a_webhook_is_called_while_another_brands_hang(cli, serve):
    hanging = serve(tree(1) | {"/hook": Says(after_s=60)})
    healthy = serve(tree(1) | {"/hook": "ok"})

    def run(brand, site, crawlers):
        (path := cli.folder / "crawlers.toml").write_text(
            "".join(
                f'[[crawler]]\nname = "c{n}"\nurls = ["{site.url}"]\nrate = 0\n'
                f'webhook = {{ url = "{site.url}hook", secret_env = "HOOK" }}\n'
                for n in range(crawlers)
            )
        )
        for crawler in cli.backends.records.crawlers.save_all(read_crawlers_file(path, brand)):
            queue_for_workers(cli.backends, crawler)

    cli.start("worker", "--no-process")
    cli.start("process")
    run("giant", hanging, 40)
    wait_until(lambda: len(hanging.requests("/hook")) >= 16, "the giant's webhooks hang")
    run("small", healthy, 1)
    wait_until(lambda: healthy.requests("/hook"), "the small brand's is called")
    # In order of arrival, all 40 would have been called before it.
    called_at = healthy.requests("/hook")[0].at
    assert sum(request.at < called_at for request in hanging.requests("/hook")) < 40
