"""The API as brands use it, against one server with a worker."""

import csv
import gzip
import hmac
import io
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import bson
import pytest

from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.errors import BadInput
from crawlerproj.stores.records.tokens import Token, TokenKind
from crawlerproj.web import limits
from crawlerproj.web.service import Caller, Service
from tests.support.site import Says, Site, html, moved, tree
from tests.web.conftest import until

C = "/v1/crawlers/c"
NOWHERE = "http://127.0.0.1:9/"  # For crawlers that never run.
SCRIPT = "<script>alert(1)</script>"


def product(number):
    item = {"@context": "https://schema.org", "@type": "Product", "name": f"Lamp {number}"}
    return f'<script type="application/ld+json">{json.dumps(item)}</script>'


def refusal(reply):
    return reply.status_code, reply.json()["error"]["field"]


@pytest.fixture(scope="module")
def shop(api):
    """A brand whose crawler `c` has run twice, and has been processed."""
    lamps = {f"/{n}": html(f"Lamp {n}", head=product(n)) + "<p>It shines." for n in range(7)}
    files = {f"/{n}.pdf": Says(f"%PDF-1.4 cut {n}", type="application/pdf") for n in range(2)}
    front = html("Shop", *lamps, *files, "/gone", "/lost", "/no", head=SCRIPT)
    site, brand = Site({"/": front + "<p>Open</p>", **lamps, **files}), api.brand()
    brand.site = site
    brand.save("c", site.url, exclude=["/no"])
    brand.run("c")
    until(lambda: len(brand.all(f"{C}/changes")) == 10)
    site.routes["/"] = front + "<p>Closed</p>"
    brand.summary = brand.run("c")
    until(lambda: len(brand.all(f"{C}/changes")) == 11)
    yield brand
    site.stop()


def test_describing_the_routes_prints_no_warning():
    code = "from crawlerproj.web.app import make_app; assert make_app(None).openapi()['paths']"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_no_route_answers_a_stranger(api, shop):
    document = api.client(None).get("/openapi.json").json()
    callers = [api.client(None), api.client("wrong"), api.brand(), api.brand(shop.name, "search")]
    special = {  # For another brand's token, and this brand's search token.
        "GET /v1/me": [200, 403],
        "GET /v1/fleet": [403, 403],
        "GET /v1/crawlers": [200, 403],
        "POST /v1/apply": [422, 403],
        "POST /v1/maps": [422, 403],
        "POST /v1/scope": [422, 403],
        "POST /v1/schedule": [422, 403],
        "POST /v1/url-list": [422, 403],
        "PUT /v1/crawlers/{name}": [422, 403],
        "GET /v1/crawlers/{name}/search": [404, 200],
    }
    before, walked = shop.get(C).json(), set()
    query, headers = {"url": shop.site.url, "q": "lamp"}, {"X-Brand": shop.name}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route, address = (
                f"{method.upper()} {path}",
                path.format(name="c", brand=shop.name, id=before["latest"]["execution"]),
            )
            replies = [
                caller.request(method, address, params=query, headers=headers, json={})
                for caller in callers
            ]
            statuses = [reply.status_code for reply in replies]
            if path == "/healthz":
                assert statuses == [200] * 4
                continue
            usual = [403, 403] if path.startswith("/v1/brands") else [404, 403]
            assert statuses == [401, 401, *special.get(route, usual)], route
            assert operation["security"] == [{"bearer": []}]
            assert shop.site.host not in "".join(reply.text for reply in replies[:3])
            walked.add(route)
    assert walked > special.keys() and shop.get(C).json() == before

    other = callers[2]  # With a crawler of the same name, it still reaches nothing of theirs.
    other.save("c", NOWHERE)
    theirs = before["latest"]["execution"]
    for path in (f"executions/{theirs}", f"pages?execution={theirs}", f"text?url={shop.site.url}"):
        assert other.get(f"{C}/{path}").status_code == 404
    cursor = shop.get(f"{C}/pages?limit=1").json()["next"]
    assert refusal(other.get(f"{C}/pages", params={"cursor": cursor})) == (422, "cursor")
    assert other.all(f"{C}/search", q="lamp") == other.all(f"{C}/pages") == []
    assert api.operator.get(C, headers=headers).json() == before


def test_lists_come_in_pages_and_match_the_commands(api, shop):
    sizes = {"pages": 12, "changes": 11, "entities": 7, "broken": 2, "problems": 2, "plan": 1}
    for name, size in sizes.items():
        printed = api.cli.run(name, "c", "--brand", shop.name, "--json").json
        assert shop.all(f"{C}/{name}", limit=1) == printed and len(printed) == size, name
    hits = shop.all(f"{C}/search", q="shines", limit=3)
    assert hits == shop.all(f"{C}/search", q="shines") and len(hits) == 7
    assert [e["number"] for e in shop.all(f"{C}/executions", limit=1)] == [2, 1]
    assert shop.all(f"{C}/executions", kind="fast") == []
    assert shop.all(f"{C}/entity-types") == [{"type": "Product", "count": 7}]
    assert len(shop.all(f"{C}/pages", limit=4, execution=1, outcome="new")) == 10
    assert len(shop.all(f"{C}/pages", limit=1, reason="http_404")) == 2
    front = shop.all(f"{C}/changes", url=shop.site.url)
    assert [change["outcome"] for change in front] == ["new", "changed"]
    assert shop.all(f"{C}/changes", after=10) == front[1:]

    many = api.brand()
    for name in "bca":
        many.save(name, *(f"{NOWHERE}{n}" for n in range(12)), schedule="weekly")
    listed = many.all("/v1/crawlers", limit=2)
    assert [(c["name"], len(c["urls"]), c["url_count"]) for c in listed] == [
        (n, 10, 12) for n in "abc"
    ]
    assert listed[0]["next_run"] and len(many.get(C).json()["urls"]) == 12
    assert many.delete(C).status_code == 204 and many.get(C).status_code == 404


def test_answers_have_just_the_documented_fields(shop):
    document = shop.get("/openapi.json").json()

    def resolved(schema):
        return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]

    assert shop.post(f"{C}/tokens", json={}).is_success and shop.get(f"{C}/search?q=a").is_success
    only_at_times = {"pages": {"method", "key"}, "changes": {"entity", "type", "title", "fields"}}
    walked = 0
    for path, methods in document["paths"].items():
        content = methods.get("get", {}).get("responses", {}).get("200", {}).get("content", {})
        schema = content.get("application/json", {}).get("schema")
        is_elsewhere = path.startswith(("/v1/fleet", "/v1/brands", "/v1/maps"))
        if is_elsewhere or path.endswith(("/items", "/holds/{id}")) or not schema:
            continue
        query = {"url": shop.site.url, "q": "lamp", "type": "Product"}
        id = shop.all(f"{C}/entities")[0]["id"] if "entities" in path else "latest"
        answer = shop.get(path.format(name="c", id=id), params=query).json()
        fields = resolved(schema)["properties"]
        if "next" in fields and answer["items"]:
            answer, fields = answer["items"][0], resolved(fields["items"]["items"])["properties"]
        assert answer.keys() == fields.keys() - only_at_times.get(path.partition("}/")[2], set()), (
            path
        )
        walked += 1
    assert walked >= 30


def test_a_page_is_explained(shop):
    url = {"url": shop.site.url}
    assert sum(bucket["count"] for bucket in shop.summary["timeline"]) == 12
    assert shop.get(f"{C}/text", params=url).json()["title"] == "Shop"
    assert "+Closed" in shop.get(f"{C}/diff", params=url).json()["lines"]
    why = shop.get(f"{C}/why", params={"url": shop.site.url + "no"}).json()
    assert (why["reason"], why["linked_from"]) == ("excluded", [shop.site.url])
    keys, asked = shop.get(C).json(), len(shop.site.log)
    for url, reason in {"x": None, "no": "excluded"}.items():
        verdict = shop.post("/v1/scope", json={"crawler": keys, "url": shop.site.url + url}).json()
        assert (verdict["in_scope"], verdict["reason"]) == (not reason, reason)
    assert len(shop.site.log) == asked


def test_downloads_are_attachments_and_links_allow_one_thing(api, shop, monkeypatch):
    def download(path):
        reply = shop.get(f"{C}/{path}")
        assert reply.headers["content-disposition"].startswith("attachment")
        assert reply.headers["content-security-policy"].startswith("sandbox;")
        return reply

    content = download(f"content?url={shop.site.url}")
    assert content.text == shop.site.routes["/"]
    assert content.headers["content-type"] == "application/octet-stream"
    assert len(download("graph?inline=true").json()["elements"]["nodes"]) == 10
    assert len(list(csv.reader(io.StringIO(download("export?format=csv&entities=1").text)))) == 8
    assert gzip.decompress(download("export?format=warc").content).count(b"WARC-Target-URI") == 10

    nobody, maker = api.client(None), api.brand(shop.name)
    link = maker.post(f"{C}/links", json={"path": f"{C}/graph?format=html&inline=true"}).json()[
        "url"
    ]
    framed = nobody.get(link)
    assert framed.headers["content-security-policy"] == "sandbox allow-scripts allow-popups"
    assert framed.status_code == 200 and "content-disposition" not in framed.headers
    for altered in (link.replace("html", "json"), link.replace("graph", "pages"), link + "&top=1"):
        assert nobody.get(altered).status_code == 401
    assert refusal(maker.post(f"{C}/links", json={"path": f"{C}/pages"})) == (422, "path")
    token = api.records.tokens.with_secret(maker.token)
    for lifetime_s, status in ((60, 200), (-1, 401)):
        monkeypatch.setattr(limits, "LINK_SECONDS", lifetime_s)
        made = Service(api.cli.backends).link(Caller(shop.name, token), f"{C}/export", [])
        assert nobody.get(made).status_code == status
    api.records.tokens.revoke(token.id)
    assert nobody.get(link).status_code == maker.get(C).status_code == 401


def test_only_search_is_open_to_other_origins(api, shop):
    nobody = api.client(None)
    allowed = nobody.options(f"{C}/search")
    assert "Authorization" in allowed.headers["access-control-allow-headers"]
    for reply in (allowed, nobody.get(f"{C}/search"), shop.get(f"{C}/search?q=a")):
        assert reply.headers["access-control-allow-origin"] == "*"
    for reply in (nobody.options(C), shop.get(C)):
        assert "access-control-allow-origin" not in reply.headers


def test_an_execution_is_watched_paused_resumed_and_cancelled(api, serve):
    go_on = threading.Event()
    site, brand = serve({"/": lambda _: go_on.wait(30) and html("Late")}), api.brand()
    brand.save("c", site.url)
    started = brand.post(f"{C}/executions").json()
    latest = f"{C}/executions/{started['execution']}"
    share = {"brand": brand.name, "executions": 1, "open": 1, "share": 1}
    until(lambda: site.requests() and api.operator.get("/v1/fleet").json()["brands"] == [share])
    assert brand.post(f"{C}/executions").json()["execution"] == started["execution"]
    assert brand.delete(C).status_code == brand.post(f"{C}/confirm").status_code == 409
    assert brand.post(f"{latest}/pause").json()["state"] == "paused"
    progress = {"done": 0, "queued": 1, "failed": 0, "waiting": "it is paused"}
    assert brand.get(latest).json()["progress"] == progress
    assert brand.post(f"{latest}/resume").json()["state"] in ("queued", "running")
    assert brand.post(f"{C}/executions/1/cancel").json()["state"] == "cancelled"
    go_on.set()
    assert brand.post(f"{latest}/resume").status_code == 409
    assert brand.get(latest).json()["progress"] is None


def test_secrets_work_and_never_come_back(api, serve):
    def door(asked):
        if asked.method == "GET":
            return "<form method=post><input name=user><input name=pw type=password></form>"
        return (
            moved("/", **{"Set-Cookie": "in=1"}) if b"pw=s3same" in asked.body else Says("No", 401)
        )

    def inside(asked):
        return html("Inside") if "in=1" in asked.headers.get("cookie", "") else moved("/login")

    site, hook = serve({"/": inside, "/login": door}), serve({"*": "Thanks"})
    auth = {"type": "form", "login_url": site.url + "login", "username": "ada"}
    brand = api.brand()
    brand.save(
        "c",
        site.url,
        auth=auth | {"password": "s3same", "headers": {"X-Key": "k3y-value"}},
        webhook={"url": hook.url + "private-path", "secret": "h00k-secret"},
    )
    keys = brand.get(C).json()
    assert brand.put(C, json=keys | {"max_depth": 3}).status_code == 200
    assert brand.run("c")["counts"]["new"] == 1
    assert site.requests("/")[-1].headers["x-key"] == "k3y-value"
    posted = until(lambda: hook.requests("/private-path"))[0]
    signature = hmac.new(b"h00k-secret", posted.body, "sha256").hexdigest()
    assert f"sha256={signature}" in posted.headers.values()

    database = api.records._database
    stored = b"".join(
        bson.encode(d) for c in database.list_collection_names() for d in database[c].find()
    )
    shown = brand.get(C).text + brand.get("/v1/crawlers").text + api.running.stderr
    for secret in ("s3same", "k3y-value", "h00k-secret", brand.token, api.operator.token):
        assert secret.encode() not in stored and secret not in shown
    assert not any(word in shown for word in ("_env", "SEALED", "private-path"))

    for change, field in [
        ({"urls": [site.url, hook.url]}, "auth.password"),
        ({"verify_tls": False}, "auth.password"),
        ({"legacy_tls": True}, "auth.password"),
        ({"auth": keys["auth"] | {"login_url": hook.url}}, "auth.password"),
        ({"urls": [hook.url], "auth": keys["auth"] | {"password": "new"}}, "auth.headers.X-Key"),
        ({"webhook": {"url": site.url}}, "webhook.secret"),
        ({"webhook": {"url": site.url + "…", "secret": "new"}}, "webhook.url"),
    ]:
        assert refusal(brand.put(C, json=keys | change)) == (422, field)


def test_the_operators_secrets_are_out_of_reach(api, serve):
    site, brand = serve(tree(1)), api.brand()
    auth = {"type": "bearer", "token_env": "OPERATOR_SECRET", "headers": {"X-Key": "theirs"}}
    spec = check_crawler([site.url], {"auth": auth}, brand=brand.name, name="c", with_tables=True)
    api.records.crawlers.save(spec)
    shown = brand.get(C)
    assert "OPERATOR_SECRET" not in shown.text and "theirs" not in shown.text
    assert refusal(brand.put(C, json=shown.json())) == (422, "auth.token")
    assert refusal(brand.put(C, json={"urls": [site.url], "auth": auth})) == (422, "auth.token_env")
    assert brand.save("c", site.url, auth={"type": "bearer", "token": "OPERATOR_SECRET"})[
        "api_made"
    ]
    brand.run("c")
    assert site.requests()[0].headers["authorization"] == "Bearer OPERATOR_SECRET"


def test_caps_bind(api, serve):
    site, brand = serve(tree(9)), api.brand(crawlers=2, pages=3)
    brand.save("c", site.url, max_pages=9)
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda n: brand.put(f"{C}{n}", json={"urls": [NOWHERE]}), range(4))
    assert sorted(reply.status_code for reply in replies) == [201, 403, 403, 403]
    again = {"urls": [site.url], "rate": 0}
    assert brand.put(C, json=again, headers={"If-None-Match": "*"}).status_code == 412
    assert brand.put(C, json=again).status_code == 200
    assert brand.run("c")["counts"]["new"] == 3

    busy, public = api.brand("busy", calls=3), api.brand("busy", "search", calls=3)
    assert [public.get(f"{C}/search?q=a").status_code for _ in range(4)] == [404, 404, 404, 429]
    api.records.calls.count("busy full")  # As another server would.
    replies = [busy.get("/v1/me") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 1 <= int(replies[2].headers["retry-after"]) <= 60
    api.records._database.calls.update_one({"_id": "busy full"}, [{"$set": {"until": "$at"}}])
    assert busy.get("/v1/me").status_code == 200


def test_bad_input_names_its_field(api, shop):
    brand = api.brand()
    for field, keys in [
        ("urls", {"urls": []}),
        ("urls", {"urls": ["file:///notes.txt"]}),
        ("urls", {"urls": ["http://ada:hush@127.0.0.1/"]}),
        ("urls_file", {"urls_file": "urls.txt"}),
        ("auth.headers_env", {"auth": {"type": "headers", "headers_env": {"A": "B"}}}),
        ("webhook.secret_env", {"webhook": {"url": NOWHERE, "secret_env": "B"}}),
        ("auth.token", {"auth": {"type": "bearer", "token": "hush\nhush"}}),
        ("auth", {"auth": {"type": "bearer", "password": "hush"}}),
        ("auth", {"auth": {"type": "headers", "headers": {"Host": "hush"}}}),
        ("connector", {"connector": {"type": "a", "fields": {"b": "[["}}}),
        ("brand", {"brand": shop.name}),
        ("name", {"name": "d"}),
        ("sealed", {"sealed": "hush"}),
        ("timeout", {"timeout": limits.TIMEOUT_SECONDS + 1}),
        ("max_bytes", {"max_bytes": limits.MAX_BYTES + 1}),
        ("include", {"include": ["/a"] * (limits.GLOBS + 1)}),
        ("exclude.0", {"exclude": ["/" * (limits.TEXT_LENGTH + 1)]}),
        ("exclude", {"exclude": ["*"]}),
        ("schedule", {"schedule": " Every  1s"}),
        ("schedule", {"schedule": "often"}),
        ("fast_crawl", {"fast_crawl": "1s"}),
        ("timezone", {"timezone": "a\0"}),
    ]:
        reply = brand.put(C, json={"urls": [NOWHERE]} | keys)
        assert refusal(reply) == (422, field) and "hush" not in reply.text, reply.text
    assert refusal(brand.put("/v1/crawlers/No", json={"urls": [NOWHERE]})) == (422, "name")
    for body in (
        b"",
        b"{",
        b'{"urls": ["\\ud800"]}',
        b'{"a": "\xff"}',
        b"[" * 9999,
        b'{"rate": NaN}',
    ):
        assert brand.put(C, content=body).status_code == 400
    assert brand.all("/v1/crawlers") == []
    for path, expected in {
        "pages?limit=1001": (422, "limit"),
        "pages?cursor=MQ.é": (422, "cursor"),
        "pages?outcome=fine": (422, "outcome"),
        "why?url=ftp://a": (422, "url"),
        "search": (422, "q"),
        "export?format=warc&entities=true": (422, "format"),
        "entities?type=%00": (400, None),
        "search?q=%ED%A0%80": (400, None),
        "executions/9": (404, None),
        "nothing": (404, None),
    }.items():
        assert refusal(shop.get(f"{C}/{path}")) == expected, path


def test_a_large_body_is_refused_before_its_end(api):
    brand, piece = api.brand(), b" " * 1_000_000
    head = f"PUT {C} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {brand.token}\r\n".encode()
    chunks = b"%x\r\n%b\r\n" % (len(piece), piece) * 11
    for rest in (
        b"Content-Length: 99999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + chunks,
    ):
        with socket.create_connection((brand.base_url.host, brand.base_url.port), 20) as line:
            line.sendall(head + rest)
            assert line.recv(12) == b"HTTP/1.1 413"
    # This client reads nothing until it has sent all.
    assert brand.put(C, content=piece * 30, headers={"Connection": "close"}).status_code == 413


def test_a_brand_gains_nothing_from_the_operators_crawler_nor_the_reverse(api, serve):
    brand, site = api.brand(), serve({"/": "Home"})
    spec = check_crawler([site.url], {}, brand=brand.name, name="c")
    crawler = api.records.crawlers.save(spec)
    started = api.records.executions.start(crawler, retries=0, private_hosts=["*"], attached=True)
    brand.save("c", site.url, webhook={"url": site.url, "secret": "s"})
    assert api.records.executions.get(started.id).state == "cancelled"
    with pytest.raises(BadInput, match="operator's reach"):
        api.records.crawlers.save(spec)

    for keys in (
        {"auth": {"type": "Headers", "headers": {"$ref": "a", "$id": "b"}}},
        {"timezone": "__init__/x"},
        {"urls": [f"{site.url}{n}" for n in range(10)], "url_count": 11},
    ):
        assert brand.put("/v1/crawlers/d", json={"urls": [site.url]} | keys).status_code in (
            400,
            422,
        )

    token = api.records.tokens.add(Token(brand.name, TokenKind.SEARCH, crawler="c"))
    brand.save("private", site.url)
    replies = [
        api.client(token).get(f"/v1/crawlers/{name}/search?q=a") for name in ("c", "private")
    ]
    assert [reply.status_code for reply in replies] == [200, 403]
