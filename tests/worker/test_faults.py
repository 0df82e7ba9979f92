"""Interruptions, deaths and outages lose nothing."""

import os
import signal
from contextlib import contextmanager

import pytest
from redis import Redis

from crawlerproj.stores.local.local_servers import LocalMongo, LocalRedis
from tests.support.packs import bodies_in
from tests.support.servers import wait_until
from tests.support.site import Says, html, moved, tree

QUICK = ("-s", "LEASE_SECONDS=3", "-s", "FLUSH_SECONDS=0.3")


@contextmanager
def under_way(cli, site, *arguments, requests=60):
    """Yield a crawl that has made this many requests. It cannot finish before the block ends."""
    site.hold_after(requests + 100)
    crawl = cli.start_crawl(site.url, *arguments)
    wait_until(lambda: len(site.log) > requests, f"{requests} requests")
    yield crawl
    site.release()


def interrupt(crawl, how=signal.SIGINT):
    crawl.process.send_signal(how)
    wait_until(lambda: "Another Ctrl-C" in crawl.stderr, "it drains")


def assert_whole(report, site, packs):
    assert (report.summary["state"], report.counts) == ("finished", {"new": len(site.routes)})
    stored = dict(bodies_in(packs))
    assert stored == {site.origin + path: says.body.encode() for path, says in site.routes.items()}


def local_packs(cli):
    return [pack.read_bytes() for pack in cli.packs() if pack.suffix == ".gz"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGHUP])
def test_an_interruption_drains_and_the_same_command_resumes(cli, serve, how):
    site = serve(tree(200, after_s=0.02))
    with under_way(cli, site) as crawl:
        interrupt(crawl, how)
    paused = cli.report(crawl)
    assert (paused.code, paused.summary["state"]) == (130, "paused")
    assert paused.counts == {"new": len(site.requests())}

    resumed = cli.crawl(site.url, "--max-pages", "1")
    assert_whole(resumed, site, local_packs(cli))
    assert (resumed.summary["number"], len(site.requests())) == (1, 200)
    assert "keeps the URLs and options that it started with" in resumed.stderr


def test_a_second_ctrl_c_stops_at_once_and_still_pauses_and_frees_the_site(cli, serve):
    site = serve({"/": html("Home")})
    site.hold_after(1)
    crawl = cli.start_crawl(site.url, "--timeout", "600", "-s", "LEASE_SECONDS=600")
    wait_until(site.requests, "the request is open")
    interrupt(crawl)
    crawl.process.send_signal(signal.SIGINT)
    assert (crawl.wait().code, cli.executions(cli.name)[0].state) == (130, "paused")
    site.release()
    assert cli.crawl(site.url).counts == {"new": 1}


def test_a_killed_crawl_resumes(cli, serve):
    site = serve(tree(300, after_s=0.02))
    with under_way(cli, site, *QUICK, requests=150) as crawl:
        crawl.process.kill()
    assert_whole(cli.crawl(site.url), site, local_packs(cli))
    assert len(site.requests()) < 420


def test_a_crawl_that_was_frozen_past_its_lease_overwrites_nothing(cli, serve):
    site = serve(tree(200, after_s=0.02))
    with under_way(cli, site, *QUICK) as frozen:
        frozen.process.send_signal(signal.SIGSTOP)
    assert_whole(cli.crawl(site.url), site, local_packs(cli))
    requests = len(site.log)
    frozen.process.send_signal(signal.SIGCONT)
    assert_whole(cli.report(frozen), site, local_packs(cli))
    assert len(site.log) <= requests + 2  # Those that it was about to write to their sockets.


def test_a_second_command_joins_the_execution(cli, serve):
    sites = [serve(tree(60, after_s=0.1)) for _ in range(4)]
    urls = [site.url for site in sites]
    crawls = [cli.start_crawl(*urls, "-s", "CONCURRENT_REQUESTS=2") for _ in range(2)]
    reports = [cli.report(crawl) for crawl in crawls]
    assert [(report.summary["number"], report.counts) for report in reports] == [
        (1, {"new": 240})
    ] * 2
    assert all(site.fetched == sorted(site.routes) for site in sites)


def test_a_page_that_kills_its_workers_fails_as_poison_and_alone(cli, serve):
    def kill(_):
        crawls[-1].process.kill()
        return Says(after_s=0.2)

    site = serve({"/": html("Home", "/poison", "/bystander"), "/poison": kill, "*": html("Fine")})
    crawls = []
    while not crawls or crawls[-1].process.wait(60) < 0:
        assert len(crawls) < 9
        crawls.append(
            cli.start_crawl(site.url, "-s", "LEASE_SECONDS=2", "-s", "FLUSH_SECONDS=0.01")
        )
    assert cli.report(crawls[-1]).verdicts == {"/": "new", "/poison": "poison", "/bystander": "new"}


def test_the_frontier_is_rebuilt_when_redis_loses_everything(lone_cli, serve):
    site = serve(tree(300, branches=2, after_s=0.02))
    start = serve({"/start": moved(site.url)})
    site.hold_after(250)
    crawl = lone_cli.start_crawl(start.origin + "/start", *QUICK)
    wait_until(lambda: len(site.log) > 150, "150 requests")
    Redis.from_url(LocalRedis(lone_cli.home).url).flushall()
    site.release()
    assert lone_cli.report(crawl).counts == {"new": 300, "redirected": 1}
    assert len(site.requests()) < 380 and start.fetched == ["/start"]


@pytest.mark.parametrize("server", [LocalRedis, LocalMongo])
@pytest.mark.long
def test_a_killed_local_server_is_restarted_and_nothing_is_lost(lone_cli, serve, server):
    site = serve(tree(300, after_s=0.02))
    with under_way(lone_cli, site, *QUICK) as crawl:
        os.kill(server(lone_cli.home).pid, signal.SIGKILL)
    assert_whole(lone_cli.report(crawl), site, local_packs(lone_cli))


@pytest.mark.long
def test_fetching_pauses_while_s3_is_down_and_nothing_is_acknowledged(cli, serve, s3):
    bucket, site = s3.new_bucket(), serve(tree(400, after_s=0.03))
    cli.env |= s3.env | {"CONTENT_STORE": f"s3://{bucket}"}
    site.hold_after(60)
    crawl = cli.start_crawl(site.url, *QUICK)
    wait_until(lambda: len(site.log) > 60, "60 requests")
    s3.kill()
    storable = sum(request in site.requests() for request in site.log[:60])
    site.hold_after(80)
    wait_until(lambda: "CONTENT_STORE" in crawl.stderr, "the outage is reported")

    requests, lines = len(site.log), crawl.stderr.count("waiting:")
    site.release()
    wait_until(lambda: crawl.stderr.count("waiting:") >= lines + 2, "two more progress lines")
    assert len(site.log) <= requests + 2  # Each connection may have had a request on its way.
    (summary,) = cli.run("executions", cli.name, "--json").json
    status = cli.run("status", "--json").json[0]
    (done,) = [entry["done"] for entry in status["executions"] if entry["crawler"] == cli.name]
    assert done <= summary["counts"]["new"] <= storable < len(site.requests())

    s3.start()
    assert_whole(cli.report(crawl), site, s3.objects(bucket).values())
    assert len(site.requests()) == 400


def test_ctrl_c_during_an_outage_ends_and_the_next_run_makes_up_for_it(cli, serve):
    site, store = serve(tree(200, after_s=0.02)), cli.folder / "store"
    cli.env["CONTENT_STORE"] = str(store)
    with under_way(cli, site, *QUICK) as crawl:
        store.rename(cli.folder / "unplugged")
    wait_until(lambda: "CONTENT_STORE" in crawl.stderr, "the outage is reported")
    crawl.process.send_signal(signal.SIGINT)
    assert crawl.wait().code == 130
    (cli.folder / "unplugged").rename(store)
    report = cli.crawl(site.url)
    assert_whole(report, site, [pack.read_bytes() for pack in store.rglob("*.warc.gz")])


def test_cancel_ends_a_running_crawl_and_keeps_its_pages(cli, serve):
    site = serve(tree(3000, after_s=0.05))
    with under_way(cli, site, requests=20) as crawl:
        assert "cancel it first" in cli.run("delete", cli.name, "--yes").stderr
        assert cli.run("cancel", cli.name).code == 0
    report = cli.report(crawl)
    assert (report.code, report.summary["state"]) == (1, "cancelled")
    assert report.counts == {"new": len(site.requests())}


def test_ctrl_c_pauses_although_a_killed_predecessor_still_has_its_lease(cli, serve):
    site = serve(tree(900, after_s=0.05))
    with under_way(cli, site, "-s", "LEASE_SECONDS=600", requests=5) as crawl:
        crawl.process.kill()
    again = cli.start_crawl(site.url)
    wait_until(lambda: again.stderr.count("waiting:") >= 2, "it waits for the lease")
    again.process.send_signal(signal.SIGINT)
    assert cli.report(again).summary["state"] == "paused"
