"""A real Scrapyd, with this repository's scrapyd.conf and scrapy.cfg on a free port."""

import json
import shutil
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from crawlerproj import __version__
from tests.support.cli import ROOT
from tests.support.servers import free_port, listens, wait_until
from tests.support.site import html, tree

SCRIPTS = Path(sys.executable).parent
FILES = ("pyproject.toml", "README.md", "setup.py", "scrapy.cfg", "scrapyd.conf")


@pytest.mark.long
def test_the_deployed_egg_runs_all_four_spiders(lone_cli, serve):
    cli, port, checkout = lone_cli, free_port(), lone_cli.folder / "checkout"
    shutil.copytree(ROOT / "crawlerproj", checkout / "crawlerproj")
    for name in FILES:
        (checkout / name).write_text((ROOT / name).read_text().replace("6800", str(port)))
    # As bin/scrapyd does. The version tells the egg from the checkout that Scrapyd runs in.
    cli.env |= {"PYTHONPATH": "", "PYTHONSAFEPATH": "1", "NO_PROXY": "*"}
    cli.spawn(SCRIPTS / "scrapyd", "--pidfile=", cwd=checkout)
    wait_until(lambda: listens(port), "Scrapyd listens")
    init = checkout / "crawlerproj" / "core" / "__init__.py"
    source = init.read_text()
    init.write_text(source.replace(__version__, "99.0"))
    deployed = cli.spawn(SCRIPTS / "scrapyd-deploy", cwd=checkout).wait()
    init.write_text(source)
    assert b'"spiders": 4' in deployed.stdout, deployed

    def ask(endpoint, *, post=True, **fields):
        query = urllib.parse.urlencode({"project": "crawlerproj", **fields})
        url = f"http://127.0.0.1:{port}/{endpoint}.json" + ("" if post else f"?{query}")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        reply = json.load(direct.open(url, query.encode() if post else None))
        assert reply["status"] == "ok", reply
        return reply

    def schedule(spider, **arguments):
        return ask("schedule", spider=spider, **arguments)["jobid"]

    def await_end(*jobs):
        def finished():
            return {job["id"] for job in ask("listjobs", post=False)["finished"]}

        wait_until(lambda: set(jobs) <= finished(), "the jobs end", 120)

    site = serve({"/a/": html("A", "b", "/c"), "/a/b": html("B"), "/c": html("C")})
    pages = {"specific_pages": 1, "sub_pages": 2, "all_pages": 3}
    jobs = {s: schedule(s, url=site.origin + "/a/", crawler_name=s, rate=0) for s in pages}
    await_end(*jobs.values())
    for spider, job in jobs.items():
        (execution,) = cli.executions(spider)
        assert (execution.scrapyd_job, execution.tally.usable) == (job, pages[spider])

    slow = serve(tree(150, after_s=0.1))
    attached = schedule("sub_pages", url=slow.url, crawler_name="slow", rate=0)
    wait_until(lambda: len(slow.log) > 3, "it is under way")
    assert ask("cancel", job=attached)["prevstate"] == "running"
    await_end(attached)
    assert cli.executions("slow")[0].state == "paused"

    queued = schedule("sub_pages", url=slow.url, crawler_name="slow", rate=0, detach=1)
    worker = schedule("worker")
    wait_until(lambda: cli.executions("slow")[0].state == "finished", "the worker finishes it")
    ask("cancel", job=worker)
    await_end(queued, worker)
    assert (cli.executions("slow")[0].scrapyd_job, len(slow.requests())) == (queued, 150)

    assert {request.headers["user-agent"] for request in site.log + slow.log} == {
        "crawlerproj/99.0"
    }
    logs = "".join(log.read_text() for log in checkout.glob(".scrapyd/logs/**/*.log"))
    assert "Traceback" not in logs and "not the deployed" not in logs and "(shutdown)" in logs
