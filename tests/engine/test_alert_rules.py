"""The alert rules fire when they should, and name only what a worker serves."""

import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from redis import Redis

from crawlerproj.control.operations.fleet_health import MOST_BRANDS, brand_waits
from crawlerproj.stores.frontier.messages import ExecutionStatus, Phase
from crawlerproj.stores.local.local_servers import local_servers
from tests.support.cli import ROOT
from tests.support.servers import free_port, wait_until
from tests.support.site import Says, html

RULES = ROOT / "deploy" / "prometheus-rules.yaml"
ALERTS = {rule["alert"]: rule for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
ONE = 'instance="w:1",job="crawlerproj"'
HEALTHY = {
    "up": "1x90",
    "crawlerproj_heartbeat_ok": "1x90",
    "crawlerproj_outage": "0x90",
    "crawlerproj_open_requests": "8x90",
    'crawlerproj_pages_total{outcome="new"}': "0+60x90",
    'crawlerproj_pages_total{outcome="failed"}': "0x90",
    "crawlerproj_flush_seconds_count": "0x90",
    "crawlerproj_queue_age_seconds": "1x90",
    "crawlerproj_due_sites": "2x90",
    "crawlerproj_queued_tasks": "0+500x90",
    "crawlerproj_unprocessed_pages": "0+5x90",
    "crawlerproj_unprocessed_age_seconds": "20x90",
    'crawlerproj_brand_wait_seconds{brand="acme"}': "3x90",
    'crawlerproj_store_free_bytes{store="redis"}': "100000000x90",
    'crawlerproj_store_size_bytes{store="redis"}': "200000000x90",
    'crawlerproj_store_free_bytes{store="mongodb"}': "2000000000x90",
    'crawlerproj_store_size_bytes{store="mongodb"}': "4000000000x90",
    'crawlerproj_store_outage{store="content"}': "0x90",
}
NO_PAGES = {'crawlerproj_pages_total{outcome="new"}': "7x90"}
SITES_WAIT = {"crawlerproj_queue_age_seconds": "600x90"}
PAGES_WAIT = {"crawlerproj_unprocessed_age_seconds": "1000x90"}
FREE = 'crawlerproj_store_free_bytes{store="%s"}'
CASES = [
    ({}, []),
    ({"up": "0x90"}, ["WorkerDown"]),
    ({"crawlerproj_heartbeat_ok": "0x90"}, ["WorkerStalled"]),
    (NO_PAGES, ["WorkerStalled"]),
    (NO_PAGES | {"crawlerproj_open_requests": "0x90"}, []),
    (
        NO_PAGES
        | {"crawlerproj_outage": "1x90", 'crawlerproj_store_outage{store="content"}': "1x90"},
        ["StoreOutage"],
    ),
    ({"crawlerproj_due_sites": "2x20"}, ["NoCoordinator"]),
    (SITES_WAIT, ["CrawlBacklogGrowing"]),
    (SITES_WAIT | {"crawlerproj_queued_tasks": "90000-500x90"}, []),
    (PAGES_WAIT, ["ProcessingBacklogGrowing"]),
    (PAGES_WAIT | {"crawlerproj_unprocessed_pages": "90000-500x90"}, []),
    ({'crawlerproj_brand_wait_seconds{brand="acme"}': "0+60x90"}, ["BrandStarved"]),
    ({FREE % "redis": "15000000x90"}, ["StoreNearlyFull"]),
    ({FREE % "redis": "0x90"}, ["StoreFull", "StoreNearlyFull"]),
    ({FREE % "mongodb": "500000000x90"}, ["StoreFull"]),
]


def rule_test(changes, firing):
    def labelled(series):
        return series.replace("}", f",{ONE}}}") if "{" in series else f"{series}{{{ONE}}}"

    expected = [{"labels": f'{{alertname="Crawlerproj{name}"}}', "value": 1} for name in firing]
    asked = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "80m"}
    return {
        "name": str(changes),
        "interval": "1m",
        "input_series": [
            {"series": labelled(s), "values": v} for s, v in (HEALTHY | changes).items()
        ],
        "promql_expr_test": [asked | {"exp_samples": expected}],
    }


def test_each_alert_fires_for_its_fault_and_for_no_other(tmp_path):
    promtool = shutil.which("promtool") or shutil.which("promtool", path=ROOT / ".venv" / "bin")
    if not promtool:
        pytest.skip("needs promtool")
    assert {f"Crawlerproj{name}" for _, firing in CASES for name in firing} == ALERTS.keys()
    tests = {"rule_files": [str(RULES)], "tests": [rule_test(*case) for case in CASES]}
    Path(path := tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
    for words in (["check", "rules", RULES], ["test", "rules", path]):
        done = subprocess.run([promtool, *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_only_a_brand_with_work_due_and_none_under_way_waits():
    def status(execution, due=100, **more):
        figures = {"brand": execution[:-1], "due_sites": int(bool(due)), "next_due": due}
        return ExecutionStatus(execution, Phase.ATTACHED, **figures, **more)

    statuses = [
        *(status("waits1"), status("waits2", 900)),
        *(status("busy1"), status("busy2")),
        *(status("served1"), status("served2", 0, served_at=990)),
        *(status("paced1", 0), status("spider1", needs_spider=True)),
    ]
    assert brand_waits(statuses, {"busy2"}, 1000) == {"waits": 900, "served": 10}
    many = brand_waits([status(f"b{n}.", n) for n in range(50, 0, -1)], (), 1000)
    assert list(many) == [f"b{n + 1}" for n in range(MOST_BRANDS)]


@pytest.mark.long
def test_a_worker_serves_every_metric_that_the_rules_name(lone_cli, serve):
    slow, other = serve({"/": html("Home", "/a"), "/a": Says(after_s=600)}), serve({"/": "Home"})
    port, backends = free_port(), lone_cli.backends
    lone_cli.submit("slow", slow.url, "--timeout", "300")
    with Redis.from_url(backends.redis.url) as redis:
        redis.config_set("maxmemory", 100_000_000)
    lone_cli.start("worker", "--no-process", "--concurrency", "1", "-s", f"METRICS_PORT={port}")
    wait_until(lambda: any(asked.path == "/a" for asked in slow.log), "the one slot is taken")
    lone_cli.submit("other", other.url, "--brand", "acme")

    def scrape(until):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        families = text_string_to_metric_families(
            direct.open(f"http://127.0.0.1:{port}").read().decode()
        )
        found = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
        return all(found.get(("crawlerproj_" + name, *rest)) for name, *rest in until) and found

    wanted = [("brand_wait_seconds", "acme"), ("unprocessed_pages",)]
    served = wait_until(lambda: scrape(wanted), "the other brand waits")
    named = set(re.findall(r"crawlerproj_\w+", " ".join(r["expr"] for r in ALERTS.values())))
    assert named <= {name for name, *_ in served}
    assert served["crawlerproj_heartbeat_ok",] == served["crawlerproj_due_sites",] == 1
    assert served["crawlerproj_store_size_bytes", "redis"] == 100_000_000
    for store in ("redis", "mongodb", "content", "home"):
        free, size = (served[f"crawlerproj_store_{each}_bytes", store] for each in ("free", "size"))
        assert 0 < free < size

    local_servers(lone_cli.home)[1].stop()
    failing = wait_until(lambda: scrape([("store_outage", "mongodb")]), "MongoDB is named")
    assert not failing["crawlerproj_store_outage", "redis"]
