import calendar
import random
import uuid
from datetime import date, timedelta

from crawlerproj.control.operations.explaining import explain
from tests.support.site import Says, html, unlabelled


def month_view(asked):
    year, month, *day = map(int, asked.path.removeprefix("/cal/").split("/"))
    if day:
        return html(f"{day[0]} {calendar.month_name[month]}", f"/cal/{year}/{month}")
    near = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
    days = (f"/cal/{year}/{month}/{n}" for n in (1, 2, 3))
    return html(
        f"{calendar.month_name[month]} {year}", *(f"/cal/{y}/{m + 1}" for y, m in near), *days
    )


def test_traps_end_and_are_named_while_long_lists_survive(cli, serve):
    def shop(asked):
        if not (n := asked.path.removeprefix("/list?page=")).isdigit():
            return html("Item", f"/item/{min(int(asked.path[6:]) + 1, 140)}")
        items = (f"/item/{2 * int(n) + k}" for k in (0, 1))
        return html(f"Page {n}", *items, *[f"/list?page={int(n) + 1}"] * (int(n) < 70))

    def diary(asked):
        if not "/cal/2020" <= asked.path < "/cal/2026":
            return Says(status=404)
        is_a_day = asked.path.count("/") == 4
        return html(str(uuid.uuid4())) if is_a_day else month_view(asked)

    def story(asked):
        words = "".join(random.Random(asked.path).choices("abcdefg ", k=20))
        return html(words, f"/{min(int(asked.path[1:]) + 1, 70)}")

    navigation = ("about/", "shop/", "blog/", "help/")
    endless = serve({"/": html("Home", "/cal/2026/12"), "*": month_view})
    soft = serve({"*": lambda asked: html(f"{asked.path} was not found", *navigation)})
    mirror = serve({"*": lambda asked: html(str(uuid.uuid4()), "more/")})
    tokens = serve({"*": lambda _: unlabelled(*(f"/?t={uuid.uuid4().hex}" for _ in "ab"))})
    archive = serve({"/": html("Home", "/cal/2020/1"), "*": diary})
    catalogue = serve({"/": html("Home", "/list?page=0"), "*": shop})
    serial = serve({"/": html("Home", "/0"), "*": story})
    sites = (endless, soft, mirror, tokens, catalogue, serial, archive)

    report = cli.crawl(*(site.url for site in sites), "--max-pages", "2000")

    assert report.summary["stop_reason"] is None
    first, *others = (len(site.requests()) for site in sites)
    assert others.pop(2) <= 43  # Its copies are also a learned pattern, which may end it sooner.
    assert 140 < first < 180 and others == [17, 4, 214, 72, 1 + 72 * 4 + 2]
    patterns = {trap["pattern"].split()[0]: trap["count"] for trap in report.summary["traps"]}
    assert patterns.pop(f"{tokens.host}/?t=*") > 0
    assert patterns == {
        f"{endless.host}/cal/*/*": 2,
        f"{soft.host}/*": 13,
        f"{mirror.host}/*more/*": 1,
    }
    (execution,) = cli.executions(cli.name)
    assert explain(cli.backends, execution, endless.origin + "/cal/2029/1/3").reason == "trap"


def test_the_cut_can_be_switched_off(cli, serve):
    site = serve({"*": html("Same", "a/")})
    done = cli.run("crawl", site.url, "--name", cli.name, "--rate", "0")
    assert "1 cut as a trap: " in done.stdout.decode() and "--no-cut-traps" in done.stderr
    assert sum(cli.crawl(site.url, "--no-cut-traps", "--max-pages", "9").counts.values()) == 9
    assert site.counts["/" + "a/" * 8] == 1


def test_named_parameters_are_dropped_and_other_sites_can_be_followed(cli, serve):
    other = serve({"/": html("Other")})
    site = serve({"*": lambda _: unlabelled(f"/a?id=1&sort={random.random()}", other.url)})
    options = (site.url, "--drop-params", "so*", "--any-site")
    cli.crawl(*options)
    assert (site.fetched, other.fetched) == (["/", "/a?id=1"], ["/"])
    assert cli.crawl(*options).counts == {"unchanged": 3}


def test_calendar_views_that_all_link_to_each_other_end(cli, serve):
    steps = {"month": 30, "week": 7, "day": 1}

    def view(asked):
        _, kind, day = asked.path.split("/")
        day, step = date.fromisoformat(day), timedelta(steps[kind])
        near = [f"/{kind}/{day - step}", f"/{kind}/{day + step}"]
        return html(f"Nothing on {day}") + unlabelled(*near, *(f"/{k}/{day}" for k in steps))

    site = serve({"/": html("Home", "/month/2026-12-01"), "*": view})
    report = cli.crawl(site.url, "--max-pages", "1000")
    assert report.summary["traps"] and len(site.fetched) < 400
