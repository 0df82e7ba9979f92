import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.site import html, robots
from tests.web.conftest import Api

FILLER = "".join(f"<p>Setting {n} is read once, when the server starts.</p>" for n in range(500))
MANUAL = (
    f"<title>Manual</title><main><h1>Manual</h1>{FILLER}"
    '<h2 id="port">Network port</h2><p>The kettle listens on 5432.</p></main>'
)
FAQ = (
    '<script type="application/ld+json">{"@type": "FAQPage", "mainEntity": {"@type": "Question", '
    '"name": "Is it secret?", "acceptedAnswer": {"text": "Yes, very."}}}</script>'
)
SIGNALS = "User-agent: *\nContent-Signal: /essay ai-input=no\nContent-Signal: /draft search=no"


def crawled(cli, serve):
    site = serve(
        {
            "/robots.txt": robots(SIGNALS),
            "/": html("Home", "/manual", "/essay", "/draft"),
            "/manual": MANUAL,
            "/essay": f"<title>Essay</title>{FAQ}<p>My thoughts on the kettle are my own.</p>",
            "/draft": "<title>Draft</title><p>A new kettle comes out in spring.</p>",
        }
    )
    cli.processes = True
    cli.crawl(site.url)
    return site


def test_signals_limit_chunks_and_search_until_the_site_drops_them(cli, serve):
    def paths(*command):
        return {row["url"].removeprefix(site.url) for row in cli.run(*command, "--json").json}

    site = crawled(cli, serve)
    assert paths("export", cli.name, "--chunks") - {""} == {"manual", "draft"}
    assert paths("search", cli.name, "kettle") == {"manual", "essay"}
    assert b"search=no" in cli.run("why", cli.name, site.url + "draft").stdout
    del site.routes["/robots.txt"]
    assert cli.crawl(site.url).counts == {"unchanged": 4}
    assert "essay" in paths("export", cli.name, "--chunks")


def test_a_users_spider_records_signals_too(cli, serve):
    site = serve({"/robots.txt": robots(SIGNALS), "/essay": html("Essay")})
    source = f"""
import scrapy
class Mine(scrapy.Spider):
    name, start_urls = "mine", ["{site.url}essay"]
    def parse(self, response): pass
"""
    assert cli.start_spider(source).wait().code == 0
    assert b"ai-input=no" in cli.run("why", cli.name, site.url + "essay").stdout


def test_an_assistant_gets_its_brands_pages_over_both_transports(cli, serve):
    site, api = crawled(cli, serve), Api(cli)

    async def use_the_tools(transport):
        async def call(tool, **arguments):
            result = await client.call_tool(tool, {"crawler": cli.name, **arguments})
            return result.content[0].text

        async with Client(transport) as client:
            tools = (await client.list_tools()).tools
            assert [tool.annotations.read_only_hint for tool in tools] == [True] * 5
            assert cli.name in (await client.call_tool("crawlers", {})).content[0].text
            found = json.loads(await call("search", query="kettle"))
            (hit,) = found["hits"]
            assert hit["link"] == site.url + "manual#port" and "ai-input=no" in found["note"]
            assert hit["text"] == "Network port\n\nThe kettle listens on 5432."
            assert "\n\n## Network port\n" in (section := await call("read", url=hit["link"]))
            assert "Setting" not in section
            assert "Call read with offset=" in await call("read", url=site.url + "manual")
            assert "ai-input=no" in await call("read", url=site.url + "essay")
            assert json.loads(await call("entities"))["entities"] == []
            first = json.loads(await call("changes", limit=2))
            rest = json.loads(await call("changes", after=first["next"]))
            assert (len(first["changes"]), len(rest["changes"]), rest["next"]) == (2, 1, None)

    async def over_http(token):
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            await use_the_tools(streamable_http_client(api.url + "/v1/mcp", http_client=http))

    command = {"command": sys.executable, "args": ["-m", "crawlerproj", "mcp"], "env": cli.env}
    asyncio.run(use_the_tools(StdioServerParameters(**command)))
    asyncio.run(over_http(api.operator.token))

    params = {"name": "search", "arguments": {"crawler": cli.name, "query": "kettle"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    stranger, public, nobody = (
        caller.post("/v1/mcp", json=message)
        for caller in (api.brand(), api.brand(kind="search"), api.client(None))
    )
    assert "no crawler is named" in stranger.text
    assert (public.status_code, nobody.status_code) == (403, 401)
    chunks = api.operator.get(f"/v1/crawlers/{cli.name}/export?chunks=true").text
    assert "5432" in chunks and "thoughts" not in chunks
    assert api.stop().code == 0
