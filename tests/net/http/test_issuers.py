"""A missing intermediate certificate is fetched, and is never trusted for itself."""

import asyncio
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
    pkcs7,
)

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.net.http.bot_keys import write_new_key
from crawlerproj.processing.webhooks import posting
from tests.support.fetching import fetch, presenting, trusted_authority
from tests.support.proxy import Proxy
from tests.support.site import Says, moved, tree

HOST = "127.0.0.1"
LONG_AGO, LATER, FAR_OFF = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2021, 2200))


class Issued:
    """A certificate with its key. Without an issuer, it signs itself."""

    def __init__(self, name, issuer=None, *urls, host=None, until=FAR_OFF, key=None, ca=True):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        issuer = issuer or self
        builder = x509.CertificateBuilder(
            issuer.name, self.name, self.key.public_key(), 1, LONG_AGO, until
        ).add_extension(x509.BasicConstraints(ca and not host, None), critical=True)
        if host:
            names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(host))])
            builder = builder.add_extension(names, critical=False)
        if urls:
            method = x509.AuthorityInformationAccessOID.CA_ISSUERS
            access = [
                x509.AccessDescription(method, x509.UniformResourceIdentifier(url)) for url in urls
            ]
            builder = builder.add_extension(x509.AuthorityInformationAccess(access), critical=False)
        self.certificate = builder.sign(issuer.key, hashes.SHA256())
        self.der, self.pem = map(self.certificate.public_bytes, (Encoding.DER, Encoding.PEM))

    def presented(self, *chain):
        key = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return presenting(trustme.LeafCert(key, self.pem, [each.pem for each in chain]))


@pytest.fixture
def root(tmp_path):
    with trusted_authority(tmp_path) as authority:
        root = Issued("root", key=load_pem_private_key(authority.private_key_pem.bytes(), None))
        root.name = x509.load_pem_x509_certificate(authority.cert_pem.bytes()).subject
        yield root


@pytest.fixture
def files(serve):
    return serve({}, host="127.0.0.2")


@pytest.fixture
def site_under(serve, files):
    def start(issuer, *urls, sent=(), routes=None, **leaf):
        leaf = Issued("site", issuer, *urls or [files.url + "ca"], **{"host": HOST} | leaf)
        return serve(routes or {"/": "Hello"}, host=HOST, tls=leaf.presented(*sent))

    return start


@pytest.mark.parametrize(
    "published",
    [
        lambda issuer: issuer.der,
        lambda issuer: issuer.pem,
        lambda issuer: pkcs7.serialize_certificates([issuer.certificate], Encoding.DER),
    ],
    ids=["DER", "PEM", "PKCS 7"],
)
def test_the_issuer_is_fetched_once_for_all_its_sites(root, files, site_under, published):
    issuer = Issued("issuer", root)
    files.routes["/ca"] = Says(published(issuer))
    first, second = site_under(issuer), site_under(issuer)
    assert [fetch(site.url).body for site in (first, first, second)] == [b"Hello"] * 3
    assert (files.fetched, first.fetched) == (["/ca"], ["/", "/"])


def test_two_issuers_are_found_past_a_dead_url_and_a_redirect(root, files, site_under):
    upper = Issued("upper", root)
    lower = Issued("lower", upper, files.url + "upper")
    files.routes |= {"/ca": moved("/lower"), "/lower": Says(lower.der), "/upper": Says(upper.der)}
    site = site_under(lower, "ldap://x/", files.url + "gone", files.url + "ca")
    assert fetch(site.url).body == b"Hello"


def test_an_expired_issuer_is_replaced_by_its_renewal(root, files, site_under):
    expired = Issued("issuer", root, until=LATER)
    files.routes["/ca"] = Says(Issued("issuer", root, key=expired.key).der)
    assert fetch(site_under(expired, sent=[expired]).url).body == b"Hello"


def self_signed_in_other_letters(_root):
    """OpenSSL takes this for a root, although its two names differ."""
    signer = Issued("ISSUER")
    return Issued("issuer", signer, key=signer.key)


@pytest.mark.parametrize(
    "issue",
    [
        lambda root: Issued("issuer"),
        self_signed_in_other_letters,
        lambda root: Issued("issuer", Issued("unknown root")),
        lambda root: Issued("issuer", root, ca=False),
        lambda root: Issued("issuer", root, until=LATER),
    ],
    ids=["a root", "a disguised root", "of an unknown root", "no authority", "expired"],
)
def test_a_fetched_certificate_is_not_trusted_for_itself(root, files, site_under, issue):
    issuer = issue(root)
    files.routes["/ca"] = Says(issuer.der)
    for site in (site_under(issuer), site_under(issuer, sent=[issuer])):
        verdict = fetch(site.url)
        assert (verdict.reason, verdict.error, site.log) == ("tls", "permanent", [])
    assert files.fetched == ["/ca"]


def test_the_host_name_is_still_checked(root, files, site_under):
    files.routes["/ca"] = Says((issuer := Issued("issuer", root)).der)
    site = site_under(issuer, host="127.0.0.9")
    assert f"not valid for '{HOST}'" in fetch(site.url).detail and not site.log


@pytest.mark.parametrize(
    ("says", "error", "detail"),
    [
        (Says(status=503), "transient", "HTTP 503"),
        (Says(raw=[b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n0"]), "transient", "cut short"),
        (Says(status=404), "permanent", "HTTP 404"),
        (Says(bytes(70_000)), "permanent", "over 65,536 bytes"),
        (Says("<html>"), "permanent", "holds no certificate"),
        (moved("/ca"), "permanent", "too many redirects"),
    ],
)
def test_a_failed_download_is_named(root, files, site_under, says, error, detail):
    files.routes["/ca"] = says
    verdict = fetch(site_under(Issued("issuer", root)).url)
    assert (verdict.reason, verdict.error) == ("tls", error)
    assert detail in verdict.detail and files.url in verdict.detail


def test_a_certificate_cannot_cause_many_requests(root, files, site_under):
    fetch(site_under(Issued("issuer", root), *(f"{files.url}{n}" for n in range(50))).url)
    assert files.fetched == ["/0", "/1", "/2", "/3"]


def test_the_address_rule_applies_to_the_issuers_url(root, serve, files, site_under):
    files.routes["/ca"] = Says((issuer := Issued("issuer", root)).der)
    allowed = serve({"/ca": moved(files.url + "ca")}, host=HOST)
    for site in (site_under(issuer), site_under(issuer, allowed.url + "ca")):
        verdict = fetch(site.url, private_allowed=(ip_network(HOST),))
        assert "127.0.0.2 is not a public address" in verdict.detail
    assert not files.log


def test_the_issuer_is_fetched_through_the_proxy(root, serve, site_under, request):
    issuer, proxy = Issued("issuer", root), Proxy()
    request.addfinalizer(proxy.stop)
    url = serve({"/ca": Says(issuer.der)}, host=HOST).url + "ca"
    assert fetch(site_under(issuer, url).url, proxy.settings).body == b"Hello"
    assert url in proxy.asked


def test_a_webhook_is_reached_and_no_request_of_it_is_signed(root, files, site_under, tmp_path):
    files.routes["/ca"] = Says((issuer := Issued("issuer", root)).der)
    write_new_key(key := tmp_path / "key.pem")
    settings = Settings(bot_auth_keys=str(key), bot_auth_url="https://crawler.test")
    site = site_under(issuer)
    assert asyncio.run(posting._request(settings, site.url, {}, b"{}", True)).status == 200
    assert not any("signature" in asked.headers for asked in site.log + files.log)


def test_a_site_may_change_its_certificate(root, files, site_under):
    files.routes["/ca"] = Says((issuer := Issued("issuer", root)).der)
    site = site_under(issuer)
    assert fetch(site.url).body == b"Hello"
    other = Issued("other root")
    site._server.socket._context = Issued("site", other, host=HOST).presented()
    assert fetch(site.url).reason == "tls"
    other = Issued("other issuer", root)
    site._server.socket._context = Issued("site", other, host=HOST).presented(other)
    assert fetch(site.url).body == b"Hello"


def test_a_crawl_waits_for_the_issuers_server(root, files, site_under, cli, tmp_path):
    issuer = Issued("issuer", root)
    files.routes["/ca"] = lambda asked: Says(issuer.der, 503 if asked.nth == 1 else 200)
    cli.env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    assert cli.crawl(site_under(issuer, routes=tree(5)).url).counts == {"new": 5}
    assert files.fetched == ["/ca", "/ca"]
