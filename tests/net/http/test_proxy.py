"""Crawling through PROXY_URL."""

import socket
import threading

import pytest
import trustme

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.net.http import dialing
from tests.support.fetching import fetch, presenting, trusted_authority, with_fetcher
from tests.support.proxy import HOST, LOGIN, Proxy
from tests.support.site import tree


@pytest.fixture
def start_proxy(request):
    def start(**options):
        proxy = Proxy(**options)
        request.addfinalizer(proxy.stop)
        return proxy

    return start


@pytest.fixture
def tls(tmp_path):
    with trusted_authority(tmp_path) as authority:
        yield presenting(authority.issue_cert(HOST))


def test_a_crawl_goes_through_the_proxy_and_shows_no_password(cli, serve, start_proxy):
    proxy, site = start_proxy(), serve(tree(5), host=HOST)
    cli.env["PROXY_URL"] = proxy.url
    report = cli.crawl(site.url)
    assert report.counts == {"new": 5} and "s3cret" not in report.stderr
    assert sorted(proxy.asked) == sorted(site.origin + asked.path for asked in site.log)


@pytest.mark.parametrize("secure_proxy", [False, True])
def test_https_is_tunnelled_and_still_verified(serve, start_proxy, tls, secure_proxy):
    proxy = start_proxy(tls=tls if secure_proxy else None)
    site = serve({"/": "Hello"}, host=HOST, tls=tls)

    async def twice(fetcher):
        return [(await fetcher.fetch(site.url)).body for _ in range(2)]

    assert with_fetcher(twice, **proxy.settings) == [b"Hello"] * 2
    assert proxy.asked == [f"CONNECT {HOST}:{site.port}"]
    assert not any("proxy-authorization" in asked.headers for asked in site.log)
    assert fetch(serve({"/": "Plain"}, host=HOST).url, proxy.settings).body == b"Plain"
    stranger = serve({}, host=HOST, tls=presenting(trustme.CA().issue_cert(HOST)))
    assert fetch(stranger.url, proxy.settings).reason == "tls"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxys_faults_are_transient_and_name_the_setting(start_proxy, scheme, monkeypatch):
    down = start_proxy()
    down.stop()
    untrusted = start_proxy(tls=presenting(trustme.CA().issue_cert(HOST)))
    cases = [
        (down.url, "connection refused"),
        (untrusted.url, "certificate"),
        (start_proxy().url.replace("me:", "you:"), "HTTP 407"),
        (start_proxy(says=b"").url, "no valid answer"),
        (start_proxy(says=b"SSH-2.0-OpenSSH\r\n").url, "no valid answer"),
        (start_proxy(says=b"HTTP/1.1 403 No\r\nX-Squid-Error: DENIED\r\n\r\n").url, "HTTP 403"),
    ]
    if scheme == "https":
        monkeypatch.setattr(dialing, "_OPEN_TUNNEL_S", 1)
        cases.append((start_proxy(says=b"HTTP/1.1 404 No\r\n\r\n").url, "HTTP 404"))
        cases.append((start_proxy(says=lambda: threading.Event().wait(3)).url, "no tunnel"))
    for url, detail in cases:
        target = f"{scheme}://{HOST}:{down.server_address[1]}/"
        verdict = fetch(target, {"proxy_url": url}, verify_tls=False)
        assert (verdict.reason, verdict.error) == ("connection", "transient")
        assert "PROXY_URL" in verdict.detail and detail in verdict.detail
        assert "s3cret" not in verdict.detail


def test_the_address_rule_binds_the_target_but_not_the_proxy(serve, start_proxy, monkeypatch):
    proxy, site = start_proxy(), serve({"/": "Hello"}, host=HOST)
    look_up = socket.getaddrinfo

    def without_dns(host, *arguments, **options):
        if host.endswith(".test"):
            raise socket.gaierror
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", without_dns)
    for host in (HOST, "localhost", "2130706433"):
        verdict = fetch(f"http://{host}:{site.port}/", proxy.settings, private_allowed=False)
        assert (verdict.reason, proxy.asked) == ("private_address", [])
    unknown = f"http://only-the-proxy-knows.test:{site.port}/"
    assert fetch(unknown, proxy.settings, private_allowed=False).body == b"Hello"


def test_bypassed_hosts_and_ambient_variables_use_no_proxy(serve, start_proxy, monkeypatch):
    proxy, site = start_proxy(), serve({"/": "Hello"}, host=HOST)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    bypassing = proxy.settings | {"proxy_bypass": f"a.test, {HOST}"}
    assert fetch(site.url).body == fetch(site.url, bypassing).body == b"Hello"
    assert fetch(site.url, bypassing, private_allowed=False).reason == "private_address"
    assert proxy.asked == []


def test_a_bypassed_domain_covers_its_subdomains():
    proxy = Settings(proxy_url="http://p.test", proxy_bypass="A.test,.b.test, *.c.test,[::1]").proxy
    assert not any(map(proxy.serves, ["a.test", "www.a.test.", "b.test", "x.c.test", "::1"]))
    assert all(map(proxy.serves, ["nota.test", "a.test.other.test", "test"]))


@pytest.mark.parametrize(
    "url",
    [
        "me:s3cret@p.test:3128",
        "socks5://me:s3cret@p.test",
        "http://me:s3cret#x@p.test",
        "http://me:s3cret@p.test:99999",
        "http://me:s3cret@",
        "http://me:s3cret@[p.test",
        "http://me:s3cret@p.test/proxy.pac",
    ],
)
def test_a_bad_proxy_url_is_refused_without_being_shown(url):
    with pytest.raises(BadInput, match="PROXY_URL must be") as refusal:
        Settings.load({"PROXY_URL": url})
    assert "s3cret" not in str(refusal.value)


def test_a_bad_bypass_is_refused_and_settings_hide_the_password():
    given = {"PROXY_URL": f"http://{LOGIN}@p.test"}
    assert "s3cret" not in repr(Settings.load(given))
    with pytest.raises(BadInput, match=r"PROXY_BYPASS.*10\.0\.0\.0/8"):
        Settings.load(given | {"PROXY_BYPASS": "10.0.0.0/8"})
