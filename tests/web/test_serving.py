"""`serve` without a worker and without ALLOWED_NETWORKS, and the commands for brands."""

import asyncio
import socket

import httpx
import psutil
import pytest

from crawlerproj.stores.local.local_servers import local_servers
from crawlerproj.web import limits, static
from crawlerproj.web.app import make_app
from crawlerproj.web.concurrency import ConcurrencyLimiter
from crawlerproj.web.error_responses import Refused
from crawlerproj.web.service import Service
from tests.support.site import tree
from tests.web.conftest import Api, served

C = "/v1/crawlers/c"


@pytest.fixture(scope="module")
def api():
    with served() as api:
        yield api


@pytest.fixture
def in_process(api):
    service = Service(api.cli.backends)
    headers = {"Authorization": f"Bearer {service.admit_local_user()}"}
    app = httpx.ASGITransport(make_app(service))

    async def answer(request):
        reply = await app.handle_async_request(request)
        return httpx.Response(reply.status_code, headers=reply.headers, content=await reply.aread())

    transport = httpx.MockTransport(lambda request: asyncio.run(answer(request)))
    return httpx.Client(transport=transport, base_url=api.url, headers=headers)


def test_tokens_and_caps_are_managed_by_commands(api):
    run = api.cli.run
    (secret,) = run("token", "acme", "--label", "CI").stdout.decode().splitlines()
    caps = run("caps", "acme", "--pages", "7", "--rate", "0.5", "--json").json[0]
    assert (caps.pop("brand"), caps["pages"], caps["rate"]) == ("acme", 7, 0.5)
    client = api.client(secret)
    assert client.get("/v1/me").json() == {
        "brand": "acme",
        "kind": "full",
        "caps": caps,
        "brands": [],
    }
    (listed,) = run("tokens", "--brand", "acme", "--json").json
    assert listed["label"] == "CI" and secret not in str(listed)
    assert [run("revoke", listed["id"]).code for _ in range(2)] == [0, 1]
    assert client.get("/v1/me").status_code == 401
    assert run("token", "Not A Name").code == run("caps", "acme", "--calls", "0").code == 2


def test_a_server_ends_with_its_worker_and_its_link(api, serve):
    taken = api.cli.run("serve", "--port", api.url.rpartition(":")[2])
    assert taken.code == 1 and "already in use" in taken.stderr

    second, site = Api(api.cli, "--worker"), serve(tree(1))
    brand = second.brand()
    brand.save("c", site.url)
    assert brand.run("c")["reasons"] == [
        {"outcome": "failed", "reason": "private_address", "count": 1}
    ]
    assert site.log == []
    assert api.client(second.operator.token).get("/v1/me").status_code == 401
    brand.get(f"{C}/search?q=a-private-question")
    (worker,) = second.operator.get("/v1/fleet").json()["workers"]
    done = second.stop()
    assert done.code == 0 and not psutil.pid_exists(worker["pid"])
    assert not any(text in done.stderr for text in (brand.token, second.operator.token, "question"))


def test_saving_and_starting_look_up_no_name(in_process, monkeypatch):
    asked, look_up = set(), socket.getaddrinfo

    def noting(host, *arguments, **options):
        asked.add(host)
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", noting)
    auth = {"type": "form", "login_url": "b.invalid", "username": "a", "password": "b"}
    keys = {"urls": ["a.invalid"], "auth": auth, "webhook": {"url": "c.invalid", "secret": "s"}}
    try:
        assert in_process.put(C, json=keys).status_code == 201
        assert in_process.post("/v1/scope", json={"crawler": keys, "url": "d.invalid"}).is_success
        assert in_process.post(f"{C}/executions").status_code == 202
        waiting = in_process.get(f"{C}/executions/1").json()["progress"]["waiting"]
    finally:  # No worker may find it.
        in_process.post(f"{C}/executions/1/cancel")
        assert in_process.delete(C).status_code == 204
    assert asked <= {"127.0.0.1"} and waiting == "no worker is alive"


def test_the_console_is_served_under_a_strict_policy(in_process, tmp_path, monkeypatch):
    (tmp_path / "console").mkdir()
    for name in ("console/index.html", "console/app.js", "outside.js"):
        (tmp_path / name).write_text(name)
    monkeypatch.setattr(static, "files", lambda _: tmp_path)
    page, script = in_process.get("/"), in_process.get("/console/app.js")
    policy = page.headers["content-security-policy"]
    assert page.text == "console/index.html" and "unsafe" not in policy
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy
    assert script.headers["content-type"].startswith("text/javascript")
    known = {"If-None-Match": script.headers["etag"]}
    assert in_process.get("/console/app.js", headers=known).status_code == 304
    for path in ("/console/%2e%2e/outside.js", "/console/%00.js", "/console/no.js", "/docs"):
        assert in_process.get(path).status_code == 404


def test_one_brand_cannot_take_every_seat(monkeypatch):
    monkeypatch.setattr(limits, "SLOT_WAIT_SECONDS", 0.01)

    async def sit():
        slots = ConcurrencyLimiter("downloads", each=1, in_all=2)

        async def status(brand):
            try:
                async with slots.taken_by(brand):
                    return 200
            except Refused as refusal:
                return refusal.status_code

        async with slots.taken_by("a"):
            statuses = [await status("a"), await status("b")]
            async with slots.taken_by("b"):
                statuses.append(await status("c"))
        return [*statuses, await status("a"), await status("c")]

    assert asyncio.run(sit()) == [429, 200, 429, 200, 200]


def test_a_store_that_fails_is_a_503_that_says_nothing_of_it(api, serve):
    site, path = serve(tree(1)), f"/v1/crawlers/{api.cli.name}"
    api.cli.crawl(site.url)
    for pack in api.cli.packs():
        pack.unlink()
    replies = [
        api.operator.get(f"{path}/content", params={"url": site.url}),
        api.operator.get(f"{path}/export?format=warc"),
        api.operator.post(f"{path}/executions"),
    ]
    redis, _ = local_servers(api.cli.home)
    redis.stop()
    replies.append(api.operator.get("/v1/fleet"))
    redis.start()
    assert [reply.status_code for reply in replies] == [503] * 4
    assert len({reply.text for reply in replies}) == 1 and "CONTENT_STORE" in api.running.stderr
    assert api.operator.get("/v1/fleet").status_code == 200
