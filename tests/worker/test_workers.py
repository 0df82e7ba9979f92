"""Standing workers. Each test has servers of its own, since a worker serves everything in them."""

import itertools
import os
import signal
import socket
import threading
import urllib.request

import psutil
import pytest
from redis import Redis

from crawlerproj.cli.supervisor import Supervisor
from crawlerproj.control.operations.fleet_status import progress_from_redis
from crawlerproj.stores.local.local_servers import LocalRedis
from tests.support.servers import free_port, wait_until
from tests.support.site import Says, html, most_open, too_early, tree


@pytest.fixture
def cli(lone_cli):
    lone_cli.env |= {"LEASE_SECONDS": "4", "FLUSH_SECONDS": "0.5"}
    return lone_cli


def status(cli):
    return cli.run("status", "--json").json[0]


def test_a_detached_crawl_waits_for_a_worker_which_drains_on_sigterm(cli, serve):
    site = serve(tree(200, after_s=0.02))
    assert "No worker is alive" in cli.submit("c", site.url).stderr
    assert [(e["state"], e["queued"]) for e in status(cli)["executions"]] == [("queued", 1)]
    assert cli.executions("c")[0].retries == 12 and site.log == []

    site.hold_after(150)
    worker = cli.start("worker")
    wait_until(lambda: len(site.log) > 40, "40 requests")
    worker.process.terminate()
    wait_until(lambda: "Stopping once" in worker.stderr, "it drains")
    site.release()
    assert worker.wait().code == 0
    assert (status(cli)["workers"], cli.executions("c")[0].state) == ([], "running")

    cli.start_scrapy("crawl", "worker")
    report = cli.wait("c")
    assert (report.code, report.counts, len(site.requests())) == (0, {"new": 200}, 200)
    assert "No worker is alive" not in cli.submit("c", site.url).stderr


def test_a_small_crawl_overtakes_a_big_one(cli, serve):
    big, small = [serve(tree(2000, after_s=0.1)) for _ in range(8)], serve(tree(20, after_s=0.1))
    cli.submit("big", *(site.url for site in big), "--brand", "giant")
    cli.start("worker", "--concurrency", "6")
    wait_until(lambda: sum(len(site.log) for site in big) > 60, "a backlog")
    cli.submit("small", small.url)
    assert cli.wait("small").counts == {"new": 20}
    first, last = small.log[0].at, small.log[-1].at
    meanwhile = [r for site in big for r in site.log if first < r.at < last]
    assert 10 <= len(meanwhile) <= 200
    assert most_open([request for site in (*big, small) for request in site.log]) == 6


def test_brands_workers_and_an_attached_crawl_share_one_pace(cli, serve):
    site, options = serve(tree(15, after_s=0.02)), ("--rate", "10", "--connections", "1")
    for brand in "ab":
        cli.submit("c", site.url, "--brand", brand, *options)
    for _ in range(2):
        cli.start("worker")
    assert cli.crawl(site.url, *options).counts == {"new": 15}
    assert [cli.wait("c", "--brand", brand).counts for brand in "ab"] == [{"new": 15}] * 2
    assert (len(site.requests()), most_open(site.log)) == (45, 1)
    assert not too_early(site.log[1:], 0.1, since=site.log[0].until)


def test_workers_leave_an_attached_execution_alone_until_its_process_dies(cli, serve):
    cli.start("worker", "-s", "CONTACT_URL=https://worker.test/")
    site = serve(tree(200, after_s=0.03))
    crawl = cli.start_crawl(site.url)
    wait_until(lambda: len(site.log) > 100, "100 requests")
    assert not any("worker.test" in request.headers["user-agent"] for request in site.log)
    crawl.process.kill()
    assert cli.wait(cli.name).counts == {"new": 200}


def test_pause_resume_and_cancel(cli, serve):
    def wait_for_leases(count):
        wait_until(
            lambda: [worker["sites"] for worker in status(cli)["workers"]] == [count],
            f"the worker holds {count} sites",
        )

    def assert_left_alone():
        """The worker gives the site up, and sends it nothing while it runs another crawl."""
        wait_for_leases(0)
        before = len(site.log)
        cli.submit("other", other.url)
        assert cli.wait("other").code == 0
        wait_for_leases(0)
        assert len(site.log) == before

    site, other = serve(tree(5000, after_s=0.03)), serve(tree(3))
    cli.submit("c", site.url)
    cli.start("worker")
    wait_until(lambda: len(site.log) > 20, "20 requests")
    wait_for_leases(1)
    assert cli.run("pause", "c", "--json").json[0]["state"] == "paused"
    assert_left_alone()
    assert status(cli)["executions"][0]["done"] == len(site.requests())

    assert cli.run("resume", "c").code == 0
    wait_until(lambda: cli.executions("c")[0].state == "running", "it runs again")
    wait_for_leases(1)
    assert cli.run("cancel", "c").code == 0
    assert_left_alone()
    report = cli.wait("c")
    assert (report.code, report.summary["state"]) == (1, "cancelled")
    assert len(set(site.fetched)) == len(site.fetched) == report.counts["new"]
    assert cli.run("resume", "c").code == 1


def test_the_coordinator_rebuilds_what_redis_lost_while_no_worker_ran(cli, serve):
    site = serve(tree(20))
    cli.submit("c", site.url)
    Redis.from_url(LocalRedis(cli.home).url).flushall()
    cli.start("worker", "--no-coordinate")
    wait_until(lambda: status(cli)["workers"], "it is alive")
    assert (site.log, status(cli)["workers"][0]["coordinator"]) == ([], False)
    cli.start("worker")
    assert cli.wait("c").counts == {"new": 20}


@pytest.mark.long
def test_a_schedule_fires_once_a_turn_and_outlives_its_coordinator(cli, serve):
    (cli.folder / "c.toml").write_text(
        f'[[crawler]]\nname = "c"\nurls = ["{serve(tree(1)).url}"]\nschedule = "every 3s"'
    )
    assert cli.run("apply", "c.toml").code == 0
    for _ in range(2):
        cli.start("worker")
    wait_until(lambda: len(cli.executions("c")) >= 2, "two turns")
    wait_until(lambda: len(status(cli)["workers"]) == 2, "both are alive")
    (coordinator,) = [worker["pid"] for worker in status(cli)["workers"] if worker["coordinator"]]
    os.kill(coordinator, signal.SIGKILL)
    taken = len(cli.executions("c"))
    wait_until(lambda: len(cli.executions("c")) >= taken + 2, "two more turns")
    turns = [execution.turn.timestamp() for execution in cli.executions("c")]
    assert min(later - earlier for earlier, later in itertools.pairwise(turns)) >= 2.99


@pytest.mark.long
def test_the_supervisor_replaces_a_dead_process_and_none_outlives_it(cli):
    def pids():
        return {worker["pid"] for worker in status(cli)["workers"]}

    for end in (signal.SIGTERM, signal.SIGKILL):
        supervisor = cli.start("worker", "--processes", "2", "--concurrency", "7")
        first = wait_until(lambda: len(found := pids()) == 2 and found, "two workers")
        assert {worker["slots"] for worker in status(cli)["workers"]} == {7}
        if end == signal.SIGTERM:
            os.kill(min(first), signal.SIGKILL)
            wait_until(lambda first=first: pids() - first, "a replacement")
        supervisor.process.send_signal(end)
        assert supervisor.wait().code == (0 if end == signal.SIGTERM else -9)
        wait_until(lambda: not pids(), "they have all left")


def test_status_and_metrics_say_which_site_waits_and_why(cli, serve):
    site = serve({"/": html("Home", "/a"), "/a": Says(status=429, headers={"Retry-After": "600"})})
    port = free_port()
    cli.submit("c", site.url)
    cli.start("worker", "-s", f"METRICS_PORT={port}")

    def paused():
        return [entry for entry in status(cli)["waiting"] if "429" in entry["why"]]

    (entry,) = wait_until(paused, "the site is listed")
    assert entry["site"] == site.host and 500 < entry["seconds"] <= 600
    assert "asked us to slow down (HTTP 429)" in cli.run("status").stdout.decode()

    def metrics():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        lines = direct.open(f"http://127.0.0.1:{port}/metrics").read().decode().splitlines()
        return dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))

    # The wait and the page may be stored by separate flushes.
    wait_until(lambda: float(metrics()["crawlerproj_flush_seconds_count"]) >= 1, "a flush")
    assert metrics()['crawlerproj_pages_total{outcome="new"}'] == "1.0"
    assert metrics()['crawlerproj_backoffs_total{status="429"}'] == "1.0"
    assert metrics()["crawlerproj_queue_age_seconds"] == "0.0"
    clash = cli.run("worker", "-s", f"METRICS_PORT={port}")
    assert clash.code == 1 and "METRICS_PORT" in clash.stderr


def test_a_worker_listens_on_no_port_unless_told_to(cli):
    worker = cli.start("worker")
    wait_until(lambda: status(cli)["workers"], "it is alive")
    assert psutil.Process(worker.process.pid).net_connections("inet") == []


def test_a_slow_crawler_gets_its_turns_on_a_site_that_a_fast_one_keeps_busy(cli, serve):
    site = serve(tree(9000) | {"/slow/": html("Slow")})
    cli.submit("fast", site.url, "--rate", "20", "--brand", "giant")
    cli.submit("slow", site.origin + "/slow/", "--rate", "0.3")
    cli.start("worker")
    assert cli.wait("slow").counts == {"new": 1}
    assert cli.executions("fast", "giant")[0].state == "running"


def test_tasks_that_two_workers_died_with_are_still_fetched_side_by_side(cli, serve):
    def page(asked):
        if sum(len(site.requests()) > 2 for site in sites) > 1:
            two_are_open.set()
        two_are_open.wait(120)
        return html("Page")

    two_are_open = threading.Event()
    sites = [serve({"/": page}) for _ in range(6)]
    cli.submit("c", *(site.url for site in sites), "--timeout", "600")
    for count in (1, 2):
        worker = cli.start("worker")
        wait_until(lambda n=count: all(len(s.requests()) == n for s in sites), "all are open")
        worker.process.kill()
    cli.start("worker")
    wait_until(two_are_open.is_set, "two of the third attempts are open together")
    assert cli.wait("c").counts == {"new": 6}


def test_a_request_is_ended_when_its_lease_is_lost_and_costs_no_retry(cli, serve):
    site = serve({"/": lambda asked: Says(html("Home"), after_s=80 if asked.nth == 1 else 0)})
    cli.submit("c", site.url, "--retries", "0", "--timeout", "600")
    worker = cli.start("worker")
    wait_until(site.requests, "the request is open")
    Redis.from_url(LocalRedis(cli.home).url).flushall()
    assert cli.wait("c").counts == {"new": 1}
    worker.process.terminate()
    assert worker.wait().code == 0 and site.requests()[0].until is None


def test_the_supervisor_gives_up_on_a_mistake_in_the_settings(cli):
    done = cli.run("worker", "--processes", "1", "-s", "LOG_LEVEL=loud")
    assert done.code == 2 and "LOUD" in done.stderr


def test_a_full_redis_is_named_and_workers_go_on_when_there_is_room(cli, serve):
    site, small = serve(tree(60)), serve({"/": html("Alone")})
    site.hold_after(1)
    cli.submit("c", site.url)
    cli.submit("small", small.url, "--no-sitemaps")
    redis = Redis.from_url(LocalRedis(cli.home).url)
    redis.config_set("maxmemory", 1)
    assert "is full" in cli.submit("later", small.url).stderr
    assert "Redis (REDIS_URL) is full" in cli.run("status").stderr
    worker = cli.start("worker", "--no-process")
    assert cli.wait("small").counts == {"new": 1}
    site.release()
    wait_until(lambda: "is full" in status(cli)["workers"][0]["state"], "status says why")
    assert "Redis (REDIS_URL) is full" in worker.stderr
    redis.config_set("maxmemory", 0)
    assert (cli.wait("c").counts, len(site.requests())) == ({"new": 60}, 60)
    assert cli.wait("later").counts == {"new": 1}


@pytest.mark.long
@pytest.mark.parametrize("command", ["pause", "cancel"])
def test_pause_and_cancel_stop_fast_passes_even_if_redis_is_lost(cli, serve, command):
    site = serve({"/": lambda asked: html(f"News {asked.nth}")})
    cli.submit("c", site.url, "--fast-crawl", "1s")
    cli.submit("clock", (clock := serve(site.routes)).url, "--fast-crawl", "1s")
    cli.start("worker", "--no-process")
    wait_until(lambda: site.counts["/"] >= 2, "a pass")
    done = cli.run(command, "c", "--json")
    assert (done.code, done.json[0]["fast_passes_stopped"]) == (0, True)
    assert "fast passes are stopped" in done.stderr and "already" not in done.stderr
    assert cli.run("crawlers").stdout.count(b"fast passes stopped") == 1

    def after_passes(count):
        goal = clock.counts["/"] + count
        wait_until(lambda: clock.counts["/"] >= goal, "the other crawler's passes")
        return site.counts["/"]

    visits = after_passes(1)
    Redis.from_url(LocalRedis(cli.home).url).flushall()
    assert after_passes(3) == visits
    assert cli.run("resume", "c").code == 0
    wait_until(lambda: site.counts["/"] > visits, "the passes go on")


def test_after_a_failover_the_workers_are_said_to_be_reconnecting(lone_cli, serve):
    lone_cli.submit("c", serve({"/": "Home"}).url)
    backends = lone_cli.backends
    (execution,) = backends.records.executions.oldest_unfinished(None, 1)[1]

    def why_it_waits():
        return progress_from_redis(backends, execution, advise=False).waiting

    assert why_it_waits() == "no worker is alive"
    backends.with_frontier(lambda frontier: frontier.heartbeat("w", 600, joining=True))
    with (
        Redis.from_url(backends.redis.url) as redis,
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        redis.replicaof(*mute.getsockname())
        redis.replicaof("no", "one")
        assert why_it_waits() == "its workers are reconnecting to Redis"
        redis.hset("crawlerproj:worker:w", "rejoin_by", 1)
    assert why_it_waits() == "no worker is alive"


@pytest.mark.long
def test_a_worker_is_ready_for_its_instance_only_while_no_store_fails(lone_cli, serve, tmp_path):
    site, folder = serve({"/": "Home"}), tmp_path / "(AUTOSCALING_GROUP)"
    lone_cli.env["CONTENT_STORE"] = str(folder)
    supervisor = Supervisor([], {}, lone_cli.backends.settings, 0)
    worker = lone_cli.start("worker", "--no-process")
    wait_until(supervisor._working_pids, "it is ready")
    (folder / "default").touch()  # The brand's packs need a folder of this name.
    lone_cli.submit("c", site.url)
    wait_until(lambda: "CONTENT_STORE" in worker.stderr, "the outage is reported")
    wait_until(lambda: not supervisor._working_pids(), "it is no longer ready")
    (folder / "default").unlink()
    wait_until(supervisor._working_pids, "it is ready again")
