"""Crawls behind an OAuth token and behind a single-page login."""

import gzip
import json
import shutil

import pytest

from tests.middlewares.test_logins import run, save
from tests.support.login_sites import SECRET, TokenServer, form_login, single_page_app
from tests.support.site import html, tree


def save_login(cli, site, auth, more=""):
    save(cli, site, "\n".join(f"{key} = {json.dumps(value)}" for key, value in auth.items()), more)
    cli.env["SECRET"] = SECRET


def test_a_refused_token_is_replaced_once_and_goes_nowhere_else(cli, serve):
    server, elsewhere, pages = TokenServer(serve, uses=10), serve({"/": html("Other")}), tree(40)
    pages["/"].body += f'<a href="/staff">Staff</a><a href="{elsewhere.url}">Other</a>'
    site = serve(server.guarding(pages))
    auth = server.auth | {"client_secret_env": "SECRET"}
    save_login(cli, site, auth, "connections = 6\nany_site = true")
    done = cli.run("run", cli.name, "--json", "-s", "LOG_LEVEL=DEBUG")
    assert done.json[0]["counts"] | {"new": 41, "failed": 1} == done.json[0]["counts"]
    assert 4 <= len(server.tokens) == len(server.site.log) <= 8
    assert elsewhere.log and not any("authorization" in asked.headers for asked in elsewhere.log)
    packs = [gzip.decompress(p.read_bytes()) for p in cli.home.rglob(f"{cli.name}-*/*.warc.gz")]
    written = b"".join([*packs, done.stdout, done.stderr.encode()])
    assert packs and not any(token.encode() in written for token in server.tokens)

    server.site.log.clear()
    cli.env["SECRET"] = "guess"
    tried = cli.run("try-login", cli.name)
    assert (tried.code, b"invalid_client" in tried.stdout, len(server.site.log)) == (1, True, 2)


def test_a_token_is_renewed_before_it_expires(cli, serve):
    server, pages = TokenServer(serve, seconds=0.4), tree(6, branches=1, after_s=0.15)
    # The site would take the first token for ever, so only its stated lifetime can end it.
    site = serve(pages)
    save_login(cli, site, server.auth | {"client_secret_env": "SECRET"})
    assert run(cli).verdicts == dict.fromkeys(pages, "new")
    sent = [asked.headers["authorization"] for asked in site.requests()]
    assert len(sent) == 6 and max(map(sent.count, sent)) <= 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
@pytest.mark.long
def test_pages_are_rendered_with_the_token_that_a_login_left_in_storage(cli, serve):
    site = single_page_app(serve, area="sessionStorage", uses=2)
    save_login(cli, site, form_login(site, password_env="SECRET"), "connections = 1")
    assert run(cli).verdicts == {"/": "new", "/a": "new", "/b": "new"}
    assert [cli.page(site.url + path).content.title for path in "ab"] == ["Store /a", "Store /b"]
    assert site.counts["/api/session"] == 2
