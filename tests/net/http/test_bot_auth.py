"""Web Bot Auth. The vectors are those of draft-ietf-webbotauth-httpsig-protocol-01."""

import base64
import json
import re
import shutil
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.net.http.bot_auth import BotAuth
from crawlerproj.net.http.bot_keys import BotKey, write_new_key
from crawlerproj.net.http.pools import bot_auth_for
from tests.support.fetching import fetch
from tests.support.site import Says, html, moved
from tests.web.conftest import Api

AGENT, KEY_ID = "https://signature-agent.test", "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U"
DIRECTORY = "/.well-known/http-message-signatures-directory"
# The test key of RFC 9421, appendix B.1.4.
SEED = base64.urlsafe_b64decode("n4Ni-HpISpVObnQMW0wOhCKROaIKqKtW_2ZYb2p9KcU=")
TEST_KEY = BotKey(Ed25519PrivateKey.from_private_bytes(SEED))


def verified(headers, label, jwk, values):
    """Check a signature without the library that made it, and return its parameters."""
    parameters = re.search(rf"{label}=([^,]+)", headers["signature-input"])[1]
    signature = re.search(rf"{label}=:([^:]+):", headers["signature"])[1]
    assert parameters.startswith(f"({' '.join(values)})")
    base = "".join(f"{name}: {value}\n" for name, value in values.items())
    key = Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(jwk["x"] + "="))
    key.verify(base64.b64decode(signature), f'{base}"@signature-params": {parameters}'.encode())
    found = dict(re.findall(r';(\w+)="?([^";]+)', parameters))
    assert found["keyid"] == jwk["kid"]
    assert int(found["created"]) <= datetime.now(UTC).timestamp() < int(found["expires"])
    return found


def check(asked, jwk):
    assert asked.headers["signature-agent"] == f'sig1="{AGENT}"'
    values = {
        '"@authority"': asked.headers["host"],
        '"@method"': asked.method,
        '"@path"': asked.path.partition("?")[0],
        '"signature-agent";key="sig1"': f'"{AGENT}"',
    }
    parameters = verified(asked.headers, "sig1", jwk, values)
    assert parameters["tag"] == "web-bot-auth"
    return parameters["nonce"]


@pytest.mark.parametrize(
    ("as_string", "agent", "expires", "nonce", "signature"),
    [
        (
            False,
            f'sig2="{AGENT}"',
            4889289600,
            "n9p433xm+NJ3ph3upfBIGmsuwHw387YV7Q/F+6BSpGCVjYCqQw6rznNA8PVVLySrAWsv0hQtFioQb6E1YsauiA==",
            "CGokAoY/FrPpyuzTe1Fb2kLTAH9Idw6qSFd1+D77r1firsMRCxeuLu5e6O+ek3zQgDMAzjiXtLVfqE00xnABCQ==",
        ),
        (
            True,
            f'"{AGENT}"',
            1735693200,
            "e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==",
            "jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==",
        ),
    ],
    ids=["dictionary", "string"],
)
def test_the_drafts_requests_are_reproduced(as_string, agent, expires, nonce, signature):
    headers = BotAuth(AGENT, [TEST_KEY], as_string).sign(
        SimpleNamespace(method="GET", url="https://example.com"),
        ["@authority"],
        "sig2",
        created=datetime.fromtimestamp(1735689600, UTC),
        expires=datetime.fromtimestamp(expires, UTC),
        nonce=nonce,
    )
    member = "" if as_string else ';key="sig2"'
    assert headers == {
        "Signature-Agent": agent,
        "Signature-Input": f'sig2=("@authority" "signature-agent"{member});created=1735689600;'
        f'keyid="{KEY_ID}";alg="ed25519";expires={expires};nonce="{nonce}";tag="web-bot-auth"',
        "Signature": f"sig2=:{signature}:",
    }


def test_the_drafts_directory_is_reproduced():
    digest = "sha-256=:CADMT2aBdV/rqQr/NIru64ERQkCobVvllA4V0fLFDu0=:"
    values = {'"@authority";req': "signature-agent.test", '"content-digest"': digest}
    drafts = {
        "signature-input": 'binding0=("@authority";req "content-digest");created=1735689600;'
        f'expires=4889289600;keyid="{KEY_ID}";tag="http-message-signatures-directory"',
        "signature": "binding0=:l6P8R67tm3kujAxbHWio7ll01qrEZ0dKD/WWlGhNYEmTnFZM8Wt0VQ9zqGfvo7T/"
        "UMkBxsigzChM1Gpz7gOVBg==:",
    }
    body, ours = BotAuth(AGENT, [TEST_KEY]).directory()
    assert ours["Content-Digest"] == digest
    # The parameters are in another order, so both signatures go through the same verifier.
    for headers in (drafts, httpx.Headers(ours)):
        parameters = verified(headers, "binding0", json.loads(body)["keys"][0], values)
        assert parameters["tag"] == "http-message-signatures-directory"


@pytest.fixture
def jwk(cli):
    (made,) = cli.run("bot-key", "key.pem", "--json").json
    cli.env |= {"BOT_AUTH_KEYS": made["file"], "BOT_AUTH_URL": AGENT + "/"}
    return made["public_key"]


@pytest.mark.long
def test_every_client_signs_every_request(cli, serve, jwk):
    site = serve({"/": html("Home", "/a|b%zz?q=1", "/old"), "/old": moved("/new"), "*": "Hello"})
    spider = f"""
import scrapy
class Mine(scrapy.Spider):
    name = "mine"
    async def start(self):
        yield scrapy.Request("{site.url}form", method="POST", headers={{"Host": "other.test"}})
    def parse(self, response): pass
"""
    said = cli.crawl(site.url, "-s", "LOG_LEVEL=DEBUG").stderr
    assert cli.run("read", site.url + "read").code == 0
    cli.name += "-spider"
    said += cli.start_spider(spider).wait().stderr
    assert {"/robots.txt", "/new", "/read", "/form"} < {asked.path for asked in site.log}
    assert len({check(asked, jwk) for asked in site.log}) == len(site.log)
    assert (cli.folder / "key.pem").read_text().splitlines()[1] not in said


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_browsers_requests_are_signed(cli, serve, jwk):
    page = "<body><script>fetch('/data').then(r => r.text()).then(t => document.body.append(t))"
    site = serve({"/": page + "</script>", "/data": Says("Hello", type="text/plain")})
    cli.crawl(site.url, "--render", "always")
    check(site.requests("/data")[0], jwk)


def test_serve_publishes_every_key_for_its_own_host_only(cli, jwk):
    other = write_new_key(cli.folder / "next.pem")
    cli.env["BOT_AUTH_KEYS"] += "," + (cli.folder / "next.pem").read_text().replace("\n", "")
    api = Api(cli)
    reply = api.client(None).get(DIRECTORY, headers={"Host": "thief.test"})
    api.stop()
    assert reply.headers["content-type"] == "application/http-message-signatures-directory+json"
    assert reply.json() == {"keys": [jwk, other.public_jwk]}
    digest = reply.headers["content-digest"]
    values = {'"@authority";req': "signature-agent.test", '"content-digest"': digest}
    for number, key in enumerate(reply.json()["keys"]):
        verified(reply.headers, f"binding{number}", key, values)


def test_a_key_is_private_and_never_replaced(tmp_path):
    write_new_key(path := tmp_path / "key.pem")
    pem = path.read_text()
    with pytest.raises(BadInput, match="file exists"):
        write_new_key(path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (pem, 0o600)


def test_nothing_is_signed_by_default_or_over_another_signature(serve):
    fetch((site := serve({"/": "Hello"})).url)
    assert not any("signature" in name for name in site.log[0].headers)
    assert not BotAuth(AGENT, [TEST_KEY]).headers_for("GET", site.url, {b"Signature": [b"own"]})


@pytest.mark.parametrize(
    ("problem", "keys", "url"),
    [
        ("go together", "hunter2", ""),
        ("go together", "", AGENT),
        ("BOT_AUTH_URL: must be", "hunter2", "http://crawler.test"),
        ("BOT_AUTH_URL: must be", "hunter2", AGENT + "/keys"),
        ("entry 1 cannot be read", "hunter2", AGENT),
        ("entry 1 is not an", "-----BEGIN PRIVATE KEY-----hunter2", AGENT),
        ("entry 1 is not an", __file__, AGENT),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(problem, keys, url):
    with pytest.raises(BadInput, match=problem) as raised:
        bot_auth_for(Settings.load({"BOT_AUTH_KEYS": keys, "BOT_AUTH_URL": url}))
    assert "hunter2" not in str(raised.value)
