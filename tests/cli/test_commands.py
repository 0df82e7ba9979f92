"""The command line and `scrapy crawl`, as people and programs read them."""

import json
import os
import pty
import socket
import subprocess
import sys

import pytest

from tests.support.cli import ROOT
from tests.support.servers import free_port
from tests.support.site import Says, html, tree

URL = "http://127.0.0.1:1/"
ROW_KEYS = {
    "url", "outcome", "reason", "error", "status", "depth", "attempts", "found_on", "redirects_to",
    "title", "content_type", "hash", "detail", "at", "warning",
}  # fmt: skip


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "at least one URL"),
        (["ftp://127.0.0.1/"], "not ftp"),
        ([URL, "--max-pages", "-3"], "--max-pages: must be at least 1"),
        ([URL, "--max-pages", "100001"], "at most 100,000"),
        ([URL, "--rate", "nan"], "--rate"),
        ([URL, "--strategy", "some"], "'some'"),
        ([URL, "--name", "My Site"], "'My Site' cannot be a crawler name"),
        ([URL, "--brand", "../x"], "brand name"),
        ([URL, "--include", "docs/*"], "must start with / or *"),
        ([URL, "--exclude", "*"], "every start URL"),
        ([URL, "--max-page", "3"], "unrecognized"),
        ([URL, "--exclude", "/\udcff"], "not valid UTF-8"),
        ([URL, "-s", "CONTENT_STORE=~no-such-user/x"], "cannot be resolved"),
        ([URL, "-s", "LEASE_SECONDS=soon"], "LEASE_SECONDS"),
        ([URL, "-s", "REDIS_URL=localhost"], "REDIS_URL"),
        ([URL, "-s", "MONGO_URI=localhost"], "MONGO_URI"),
        ([URL, "-s", "CONTENT_STORE=gs://bucket"], "CONTENT_STORE"),
    ],
)
def test_bad_input_names_its_cause_and_starts_nothing(lone_cli, arguments, cause):
    done = lone_cli.run("crawl", *arguments)
    assert (done.code, done.stdout, list(lone_cli.home.iterdir())) == (2, b"", [])
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("REDIS_URL", "redis://:s3cret@127.0.0.1:{port}"),
        ("MONGO_URI", "mongodb://ada:s3cret@127.0.0.1:{port}"),
        ("CONTENT_STORE", "s3://bucket"),
        ("CONTENT_STORE", "/dev/null/folder"),
    ],
)
def test_an_unreachable_store_is_named_without_its_password(lone_cli, setting, value):
    port = free_port()
    lone_cli.env |= {
        setting: value.format(port=port),
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "s3cret",
    }
    done = lone_cli.run("crawl", URL)
    assert (done.code, list(lone_cli.home.iterdir())) == (1, [])
    assert setting in done.stderr and "s3cret" not in done.stderr


def test_a_redis_that_never_answers_is_given_up(lone_cli):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        done = lone_cli.run(
            "crawl", URL, "-s", f"REDIS_URL=redis://127.0.0.1:{mute.getsockname()[1]}"
        )
    assert (done.code, "REDIS_URL" in done.stderr) == (1, True)


@pytest.mark.parametrize("setting", ["LOG_FILE=/no/such/folder/x.log", "ITEM_PIPELINES=x"])
def test_a_mistake_in_scrapys_settings_is_told_and_leaves_nothing_running(cli, setting):
    done = cli.start_crawl(URL, "-s", setting).wait()
    assert (done.code, cli.executions(cli.name)[0].state) == (2, "paused")
    assert "Scrapy cannot start with these settings" in done.stderr


def test_a_missing_bucket_is_named(cli, s3):
    cli.env |= s3.env
    done = cli.run("crawl", URL, "-s", "CONTENT_STORE=s3://no-such-bucket/x")
    assert done.code == 1 and "s3://no-such-bucket/x (CONTENT_STORE)" in done.stderr


def test_a_crawlers_life_from_crawl_to_delete(cli, serve):
    site = serve({"/": html("Home \x1b]0;owned\x07", "/a", "/b", "/c"), "/c": Says(status=403)})
    brand = ("--brand", cli.name)
    done = cli.run("crawl", site.url, "--rate", "1.5", *brand)
    assert "4 URLs: 1 new, 3 failed" in done.stdout.decode()
    assert f"2 failed   http_404  e.g. {site.origin}/a" in done.stdout.decode()
    assert f"broken {site.host} --brand {cli.name} " in done.stderr
    assert "queued" in done.stderr and "pages/s" in done.stderr and "\x1b" not in done.stderr

    clash = cli.run("crawl", site.url, site.origin + "/a", *brand)
    assert clash.code == 2 and "--name" in clash.stderr
    (saved,) = cli.run("crawlers", *brand, "--json").json
    assert (saved["name"], saved["url_count"], saved["rate"]) == (site.host, 1, 1.5)

    assert cli.run("run", site.host, *brand).code == 0
    first, second = cli.run("executions", site.host, *brand, "--json").json
    assert [summary["counts"]["new"] for summary in (first, second)] == [1, 0]
    assert first["created_at"].endswith("Z") and len(first["counts"]) == 7
    (row,) = cli.run(
        "pages", site.host, *brand, "--execution", first["execution"], "--outcome", "new", "--json"
    ).json
    assert set(row) == ROW_KEYS
    table = cli.run("pages", site.host, *brand).stdout.decode()
    assert "owned" in table and "\x1b" not in table
    assert "failed (http_403)" in cli.run("cat", site.host, site.origin + "/c", *brand).stderr
    assert cli.run("pages", site.host).code == 1  # Another brand's.

    assert cli.run("delete", site.host, *brand).code == 2
    assert cli.run("delete", site.host, *brand, "--yes").code == 0
    assert cli.run("crawlers", *brand, "--json").json == []
    assert list((cli.home / "content" / cli.name).iterdir()) == []
    assert cli.backends.records.tally(first["execution"]).total == 0


def test_a_terminal_gets_a_live_display_that_says_why_it_waits(cli, serve):
    def busy_once(asked):
        return Says(status=429, headers={"Retry-After": "3"}) if asked.nth == 1 else html("Home")

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "crawlerproj", "crawl", serve({"/": busy_once}).url]
    env = cli.env | {"TERM": "xterm", "COLUMNS": "150"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        screen = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                screen += terminal.read(4096)
    assert b"0 done, 1 queued, 0 failed" in screen and b"\x1b[2K" in screen
    assert b"asked us to slow down (HTTP 429)" in screen


def test_commands_that_only_read_do_not_import_scrapy(cli, serve):
    site = serve(tree(1))
    cli.crawl(site.url)
    commands = [
        ["pages", cli.name],
        ["executions", cli.name],
        ["cat", cli.name, site.url],
        ["crawlers"],
        ["services", "status"],
    ]
    script = (
        "import sys; from crawlerproj.cli import main;"
        f"assert [main(command) for command in {commands}] == [0] * 5;"
        "sys.exit(', '.join({'scrapy', 'twisted', 'boto3', 'redis'} & set(sys.modules)) or 0)"
    )
    done = cli.spawn(sys.executable, "-c", script).wait()
    assert (done.code, done.stderr) == (0, "")


def test_a_program_that_finds_the_package_in_its_current_folder_can_crawl(cli, serve):
    site = serve(tree(3))
    del cli.env["PYTHONPATH"]
    script = f"from crawlerproj import Client; Client().crawl({site.url!r}, name={cli.name!r})"
    assert cli.spawn(sys.executable, "-c", script, cwd=ROOT).wait().code == 0
    assert site.fetched == ["/", "/1", "/2"]


@pytest.mark.parametrize(
    ("spider", "pages"), [("specific_pages", 1), ("sub_pages", 2), ("all_pages", 3)]
)
def test_scrapy_crawl_does_what_crawl_does_and_exports_the_rows(cli, serve, spider, pages):
    site = serve({"/a/": html("A", "b", "/c"), "/a/b": html("B"), "/c": html("C")})
    feed = cli.folder / "pages.jsonl"
    arguments = ["-a", f"url={site.origin}/a/", "-a", f"crawler_name={cli.name}", "-a", "rate=0"]
    assert cli.start_scrapy("crawl", spider, *arguments, "-O", feed).wait().code == 0
    exported = sorted(map(json.loads, feed.read_text().splitlines()), key=lambda row: row["url"])
    assert len(exported) == pages and exported == cli.run("pages", cli.name, "--json").json


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "-a url=URL"), (["-a", f"url={URL}", "-a", "max_page=1"], "did you mean max_pages")],
)
def test_scrapy_crawl_refuses_bad_arguments(lone_cli, arguments, cause):
    done = lone_cli.start_scrapy("crawl", "sub_pages", *arguments).wait()
    assert (done.code, list(lone_cli.home.iterdir())) == (2, []) and cause in done.stderr
