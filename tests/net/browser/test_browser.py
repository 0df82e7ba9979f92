"""The browser package against a real Chromium, with a callback in place of the crawler."""

import asyncio
import importlib.util
import select
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import uvloop
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.net.browser import (
    Browser,
    BrowserRequest,
    NoBrowser,
    RenderFailed,
    RenderTimeout,
    Reply,
    browser_pool,
    expansion,
    find_chromium,
    page_job,
    page_load,
)
from crawlerproj.net.browser.script_cache import ScriptCache

SECRET = "CRAWLERPROJ_TEST_SECRET"


def reply(body, content_type="text/javascript", headers=()):
    return Reply(200, [("Content-Type", content_type), *headers], body.encode())


def app(script, markup=""):
    return f'<div id="app"></div>{markup}<script type="module">{script}</script>'


def shown(rendered):
    return LexborHTMLParser(rendered.html).css_first("#app").text()


class Rig:
    """Every URL of these tests is on its port, where nothing may ever arrive."""

    def __init__(self, runner):
        self.run, self.loop = runner.run, runner.get_loop()
        self.browser = Browser(None, sandbox=False, user_agent="testbot")
        self.tcp = socket.create_server(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self.tcp.getsockname()[1]}"
        self.origin = f"http://{self.host}"
        self.other_origin = self.origin.replace("127.0.0.1", "localhost")
        self.asks = []

    @property
    def paths(self):
        return sorted("/" + ask.url.split("/", 3)[3] for ask in self.asks)

    async def render(self, html, routes=None, *, delay_s=0, fetch=None, **options):
        async def from_routes(ask):
            self.asks.append(ask)
            await asyncio.sleep(delay_s)
            return (routes or {}).get("/" + ask.url.split("/", 3)[3].partition("?")[0])

        document = html if isinstance(html, Reply) else reply(html, "text/html")
        defaults = {"timeout_s": 30, "cookies": {}, "cache_key": "a", "most_bytes": 100_000}
        return await self.browser.render(
            self.origin + "/", document, fetch or from_routes, **defaults | options
        )

    def together(self, *renders):
        async def gather():
            return await asyncio.gather(*renders, return_exceptions=True)

        return self.run(gather())


@pytest.fixture(scope="module")
def shared_rig():
    if importlib.util.find_spec("playwright") is None:
        pytest.skip("Playwright is not installed")
    try:
        find_chromium(None)
    except NoBrowser as error:
        pytest.skip(str(error))
    with (
        asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv(SECRET, "s3cret")
        rig = Rig(runner)
        with rig.tcp:
            yield rig
            runner.run(rig.browser.close())


@pytest.fixture
def rig(shared_rig):
    shared_rig.asks.clear()
    yield shared_rig
    arrived, _, _ = select.select([shared_rig.tcp], [], [], 0)
    assert arrived == [], "the browser used the network"


def chromium_processes():
    """The main process first."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "run-driver" in child.cmdline():
                return child.children(recursive=True)
    return []


def test_a_page_is_built_from_its_scripts_data_and_cookies(rig):
    script = """
        alert("hi"); history.pushState({}, "", "/pushed"); location.hash = "x";
        const headers = {"X-Token": "t", "If-None-Match": "e", "Content-Type": "text/x"};
        const data = await (await fetch("/api", {method: "POST", headers, body: "q"})).text();
        const read = path => fetch(OTHER + path).then(answer => answer.text(), () => "denied");
        const seen = [data, document.cookie, await read("/open"), await read("/private")];
        await fetch("/api", {method: "DELETE"}).catch(() => {});
        document.cookie = "made=1";
        app.innerHTML = `<p>é ${seen.join("|")}</p><x-card><b>light</b></x-card>`;
        app.lastChild.attachShadow({mode: "open"}).innerHTML = "<a href=/in>[<slot></slot>]</a>";
    """.replace("OTHER", repr(rig.other_origin))
    routes = {
        "/app.js": reply(script),
        "/api": reply("data", headers=[("Content-Encoding", "gzip"), ("Set-Cookie", "xsrf=2")]),
        "/open": reply("open", headers=[("Access-Control-Allow-Origin", "*")]),
        "/private": reply("private"),
    }
    html = """<link rel=stylesheet href=/s.css><img src=/i.png><video src=/v.mp4></video>
        <div id=app></div><script type=module src=/app.js></script>"""
    rendered = rig.run(rig.render(html, routes, cookies={"sid": "1", "bad;": "\n"}))
    assert shown(rendered) == "é data|sid=1; xsrf=2|open|denied[light]"
    assert (rendered.went_to, rendered.cookies) == (None, {"made": "1"})
    assert rig.paths == ["/api", "/app.js", "/open", "/private"]
    post = rig.asks[1]
    assert (post.method, post.body, dict(post.headers)["X-Token"]) == ("POST", b"q", "t")
    allowed = {"Accept", "Accept-Language", "Content-Type", "Origin", "Referer", "X-Token"}
    assert set(dict(post.headers)) <= allowed
    assert SECRET not in chromium_processes()[0].environ()


def test_nothing_gets_out_even_from_workers(rig, monkeypatch):
    # WebRTC stays removed: merely starting it makes Chromium look up a route beyond loopback.
    with_workers = page_job.PRELUDE.replace("window.Worker = window.SharedWorker = Idle;", "")
    assert with_workers != page_job.PRELUDE
    monkeypatch.setattr(page_job, "PRELUDE", with_workers)
    markup = f"""<link rel=preconnect href={rig.other_origin}><link rel=prefetch href=/prefetch>
        <link rel=dns-prefetch href={rig.other_origin}><iframe src=/frame></iframe>
        <script type=speculationrules>{{"prefetch": [{{"urls": ["/guess"]}}]}}</script>
        <a id=file download href=/download></a>"""
    script = f"""
        const ended = source => new Promise(done => source.onerror = source.onmessage = done);
        const code = "new WebSocket('ws://{rig.host}').onerror = () => postMessage(1)";
        const worker = URL.createObjectURL(new Blob([code]));
        window.open("/popup"); navigator.sendBeacon("/beacon", "x"); file.click();
        navigator.serviceWorker.register("/sw.js"); new SharedWorker(worker);
        const sockets = ["{rig.origin}", "{rig.other_origin}"].map(url => new WebSocket(url));
        await Promise.all([...sockets, new EventSource("/events"), new Worker(worker)].map(ended));
        await fetch("/moved").catch(() => {{}});
        const fresh = document.body.appendChild(document.createElement("iframe")).contentWindow;
        const hasUdp = [window, fresh].some(one => one.RTCPeerConnection || one.WebTransport);
        app.textContent = hasUdp ? "open" : "closed";
    """
    moved = Reply(302, [("Location", rig.origin + "/target")], b"")
    assert shown(rig.run(rig.render(app(script, markup), {"/moved": moved}))) == "closed"
    assert rig.paths == ["/moved"]


def test_a_page_takes_one_process_and_playwrights_features_stay_disabled(rig):
    earlier, commands = chromium_processes()[1:], []

    async def list_processes(ask):
        for process in (each for each in chromium_processes() if each not in earlier):
            with suppress(psutil.Error):
                commands.append(" ".join(process.cmdline()).split())

    rig.run(rig.render(app("await fetch('/x'); app.append('done')"), fetch=list_processes))
    assert sum("--type=renderer" in command for command in commands) == 1
    lists = [word.partition("=")[2] for word in commands[0] if "--disable-features=" in word]
    assert set(lists[0].split(",")) < set(lists[-1].split(","))


def test_navigations_are_reported_and_not_followed(rig):
    away, reloaded, posted = rig.together(
        rig.render("<script>location.replace('/next')</script><p>never"),
        rig.render(app("document.cookie = 'ok=1'; location.reload()")),
        rig.render(app("app.append('stays'); f.submit()", "<form id=f method=post></form>")),
    )
    assert away.went_to == rig.origin + "/next"
    assert (reloaded.went_to, reloaded.cookies) == (rig.origin + "/", {"ok": "1"})
    assert (posted.went_to, shown(posted), rig.asks) == (None, "stays", [])


def test_a_bad_page_costs_only_itself(rig):
    mistake = LookupError("from the callback")

    async def raising(ask):
        raise mistake

    legacy = "<meta charset=windows-1252>" + app("setTimeout(() => app.append('café'), 700)")
    hung, large, raised, late = rig.together(
        rig.render(app("onload = () => setTimeout(() => { for (;;); })"), timeout_s=1),
        rig.render(app("app.append('é'.repeat(60000))")),
        rig.render(app("fetch('/x')"), fetch=raising),
        rig.render(Reply(200, [], legacy.encode("cp1252"))),
    )
    assert isinstance(hung, RenderTimeout)
    assert isinstance(large, RenderFailed) and large.too_large
    assert raised is mistake
    assert shown(late) == "café" and b'charset="utf-8"' in late.html


def test_slow_answers_are_awaited_and_polling_is_not(rig, monkeypatch):
    monkeypatch.setattr(page_load, "LONGEST_SETTLING_S", 1)
    routes = {"/slow.js": reply("app.append('slow')"), "/poll": reply("")}
    waiting = "<div id=app></div><script src=/slow.js></script>"
    polling = "let n = 0; setInterval(() => { fetch('/poll?' + n++); app.textContent = 'on' }, 150)"
    results = rig.together(
        rig.render(waiting, routes, delay_s=5.2, timeout_s=5),
        rig.render(waiting, routes, delay_s=5.2, timeout_s=5),
        rig.render(app(polling), routes, delay_s=0.3),
    )
    assert list(map(shown, results)) == ["slow", "slow", "on"]
    assert rig.paths.count("/slow.js") == 1 and 2 <= len(rig.paths) < 30
    routing = [task for task in asyncio.all_tasks(rig.loop) if "_on_route" in repr(task)]
    assert not routing or not rig.run(asyncio.wait(routing, timeout=30))[1]


def test_a_page_gets_a_hundred_requests(rig):
    scripts = "".join(f"<script async src=/{n}.js></script>" for n in range(110))
    assert shown(rig.run(rig.render(app("app.append('done')", scripts)))) == "done"
    assert len(rig.asks) == 100


def test_a_killed_browser_is_replaced_and_an_idle_one_exits(rig, monkeypatch):
    async def kill(ask):
        chromium_processes()[0].kill()
        await asyncio.Event().wait()

    with pytest.raises(RenderFailed):
        rig.run(rig.render(app("fetch('/x')"), fetch=kill))
    monkeypatch.setattr(browser_pool, "IDLE_S", 0)
    assert shown(rig.run(rig.render(app("app.append('back')")))) == "back"
    main = chromium_processes()[0]
    rig.run(asyncio.to_thread(main.wait, 30))
    assert not main.is_running()


def test_a_missing_browser_is_explained_and_playwright_is_optional(monkeypatch, tmp_path):
    with pytest.raises(NoBrowser, match=r"BROWSER_PATH.*Install Chromium"):
        find_chromium(str(tmp_path / "absent"))
    check = "import sys, crawlerproj.net.browser; sys.exit('playwright' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
    monkeypatch.setitem(sys.modules, "playwright", None)
    monkeypatch.delenv("CRAWLERPROJ_BOOTSTRAP", raising=False)
    options = {"timeout_s": 1, "cookies": {}, "cache_key": "a", "most_bytes": 1}
    browser = Browser(sys.executable, sandbox=True, user_agent="testbot")
    with pytest.raises(NoBrowser, match=r"pip install .\.\[render\]"):
        asyncio.run(browser.render("http://127.0.0.1/", reply(""), None, **options))


def test_the_script_cache_is_bounded_and_keeps_crawls_apart():
    cache, fetched = ScriptCache(most_bytes=25_000), []

    async def fetch(ask):
        fetched.append(ask.url)
        return None if ask.url == "n" else reply("x" * 10_000)

    async def scenario():
        for key, url in ["a1", "a2", "a1", "a3", "a1", "a2", "b2", "an", "an"]:
            await cache.get(key, BrowserRequest("GET", url, [], b""), fetch)

    asyncio.run(scenario())
    assert fetched == list("12322nn")


def test_a_snapshot_that_costs_too_much_to_parse_is_taken_as_it_is():
    shell = b"<div id=app></div><script src=app.js></script>"
    assert page_load._is_empty_shell(shell + b"<div>" * 10)
    assert not page_load._is_empty_shell(shell + b"<nav>" + b"<div>" * 30_000)


TALL = '<div style="height: 3000px"></div>'


def on_sight(action):
    return f"""new IntersectionObserver(([seen]) => {{ if (seen.isIntersecting) {{ {action} }} }})
        .observe(document.querySelector("hr"))"""


@pytest.mark.parametrize("pane", ["", "height: 400px; overflow: auto"])
@pytest.mark.long
def test_a_section_in_the_middle_loads_when_scrolled_to(rig, pane):
    script = on_sight('fetch("/specs").then(r => r.text()).then(text => app.append(text))')
    page = app(f'app.append("Top"); {script}', f'<div style="{pane}">{TALL}<hr>{TALL}</div>')
    assert shown(rig.run(rig.render(page, {"/specs": reply("Specs")}))) == "TopSpecs"


def test_an_endless_list_is_scrolled_a_fixed_number_of_times(rig, monkeypatch):
    monkeypatch.setattr(expansion, "MOST_ROUNDS", 3)
    grow = """app.insertAdjacentHTML("beforeend", '<p style="height: 2000px">Row</p>')"""
    assert shown(rig.run(rig.render(app(f"{grow}; {on_sight(grow)}", "<hr>")))) == "Row" * 4


@pytest.mark.parametrize(
    "action",
    [
        'app.append("Next article"); history.pushState(null, "", "http:next")',
        'app.append("Leaving"); location = "/elsewhere"',
        'app.textContent = "Other rows. ".repeat(30)',
    ],
)
@pytest.mark.long
def test_scrolling_does_not_trade_the_page_for_another(rig, action):
    start = 'history.replaceState(null, "", "/first"); app.append("Rows. ".repeat(30));'
    rendered = rig.run(rig.render(app(start + on_sight(action), f"{TALL}<hr>")))
    assert (shown(rendered), rendered.went_to) == ("Rows. " * 30, None)


def test_only_load_more_is_pressed_and_it_may_only_read(rig):
    script = """let page = 0;
        app.append("List");
        buy.onclick = () => fetch("/buy");
        more.onclick = async () => {
            fetch("/seen", {method: "POST"});
            app.append(await (await fetch(`/rows?page=${++page}`)).text());
            more.hidden = page == 2;
        }"""
    page = app(script, "<button id=more>Load more</button><button id=buy>Buy</button>")
    assert shown(rig.run(rig.render(page, {"/rows": reply("Row")}))) == "ListRowRow"
    assert rig.paths == ["/rows?page=1", "/rows?page=2"]
