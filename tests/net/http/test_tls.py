"""Servers that a browser reaches are reached, and a failed handshake says what was wrong."""

import itertools
import ssl
from datetime import UTC, datetime

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.fetching import fetch, presenting, trusted_authority
from tests.support.old_tls import answer_without_extensions
from tests.support.site import Says

HOST = "127.0.0.1"
LONG_AGO, FAR_OFF = datetime(2020, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


@pytest.fixture
def authority(tmp_path):
    with trusted_authority(tmp_path) as authority:
        yield authority


def self_signed(_authority):
    key = ec.generate_private_key(ec.SECP256R1())
    name, pem = x509.Name.from_rfc4514_string(f"CN={HOST}"), serialization.Encoding.PEM
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, LONG_AGO, FAR_OFF)
    key_pem = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return trustme.LeafCert(key_pem, builder.sign(key, hashes.SHA256()).public_bytes(pem), [])


@pytest.mark.parametrize(
    ("detail", "issue"),
    [
        ("has expired", lambda authority: authority.issue_cert(HOST, not_after=LONG_AGO)),
        (f"not valid for '{HOST}'", lambda authority: authority.issue_cert("other.test")),
        ("signed certificate", self_signed),
        ("issuer", lambda _: trustme.CA().issue_cert(HOST)),
    ],
)
def test_a_bad_certificate_is_named_and_can_be_waived(serve, authority, detail, issue):
    site = serve({"/": "Hello"}, host=HOST, tls=presenting(issue(authority)))
    verdict = fetch(site.url)
    assert (verdict.reason, verdict.error, site.log) == ("tls", "permanent", [])
    assert detail in verdict.detail
    assert fetch(site.url, verify_tls=False).body == b"Hello"


def test_a_port_without_tls_is_named(serve):
    site = serve({})
    site._server.RequestHandlerClass = lambda client, *_: (
        client.recv(65536) and client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
    )
    verdict = fetch(site.url.replace("http:", "https:"))
    assert (verdict.reason, verdict.detail) == ("tls", "the server does not speak TLS on this port")


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_a_hang_up_without_close_notify_ends_a_body_but_hides_no_cut(serve, authority, size):
    body, ok = b"x" * size, b"HTTP/1.1 200 OK\r\n"
    routes = {
        "/": Says(raw=[ok + b"\r\n" + body]),
        "/exact": Says(raw=[ok + b"Content-Length: %d\r\n\r\n" % size + body]),
        "/cut": Says(raw=[ok + b"Content-Length: %d\r\n\r\n" % (size + 1) + body]),
    }
    site = serve(routes, host=HOST, tls=presenting(authority.issue_cert(HOST)))
    assert fetch(site.url).body == fetch(site.url + "exact").body == body
    assert "cut short" in fetch(site.url + "cut").detail


def offering(certificate, ciphers, version=ssl.TLSVersion.TLSv1_2):
    context = presenting(certificate)
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = version
    return context


@pytest.fixture(scope="module")
def rsa():
    """An RSA certificate takes a while to make, so it is shared. Its authority is not trusted."""
    authority = trustme.CA()
    return authority, authority.issue_cert(HOST, key_type=trustme.KeyType.RSA)


@pytest.fixture
def rsa_certificate(rsa, authority, tmp_path):
    rsa[0].cert_pem.write_to_path(tmp_path / "ca.pem", append=True)
    return rsa[1]


@pytest.mark.parametrize(
    "cipher", ["AES128-SHA", "AES256-SHA", "AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA"]
)
def test_the_older_ciphers_of_browsers_are_offered(serve, rsa_certificate, cipher):
    site = serve({"/": "Hello"}, host=HOST, tls=offering(rsa_certificate, cipher))
    assert fetch(site.url).body == b"Hello"


def test_a_server_without_secure_renegotiation_is_reached(serve, rsa_certificate):
    site, response = serve({}, host=HOST), b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nHello"
    site._server.RequestHandlerClass = lambda client, *_: answer_without_extensions(
        client, rsa_certificate, response
    )
    assert fetch(site.url.replace("http:", "https:")).body == b"Hello"


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize(
    ("ciphers", "version"),
    [("ALL", "TLSv1"), ("ALL", "TLSv1_1"), ("CAMELLIA128-SHA", "TLSv1_2")],
)
def test_obsolete_tls_names_the_option_that_allows_it(serve, rsa_certificate, ciphers, version):
    context = offering(rsa_certificate, ciphers, ssl.TLSVersion[version])
    site = serve({"/": "Hello"}, host=HOST, tls=context)
    verdict = fetch(site.url)
    assert (verdict.reason, verdict.error) == ("tls", "permanent")
    assert "obsolete" in verdict.detail and "legacy_tls" in verdict.detail
    assert fetch(site.url, legacy_tls=True).body == b"Hello"


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_legacy_tls_still_checks_the_certificate(cli, serve, rsa, tmp_path):
    site = serve({"/": "Hello"}, host=HOST, tls=offering(rsa[1], "ALL", ssl.TLSVersion.TLSv1))
    assert "issuer is unknown" in cli.crawl(site.url, "--legacy-tls").rows["/"].detail
    rsa[0].cert_pem.write_to_path(tmp_path / "ca.pem")
    cli.env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    assert b"Hello" in cli.run("read", site.url, "--legacy-tls").stdout


def test_a_server_that_wants_a_client_certificate_is_named(serve, authority):
    context = presenting(authority.issue_cert(HOST))
    context.verify_mode = ssl.CERT_REQUIRED
    site = serve({}, host=HOST)

    def refuse(client, *_):
        with context.wrap_socket(client.dup(), True, do_handshake_on_connect=False) as secured:
            with pytest.raises(ssl.SSLError):
                secured.do_handshake()
            while client.recv(65536):  # Closing with unread bytes would lose the alert.
                pass

    site._server.RequestHandlerClass = refuse
    assert "client certificate" in fetch(site.url.replace("http:", "https:")).detail


def test_an_internal_error_alert_is_retried(cli, serve, authority, tmp_path):
    context, handshakes = presenting(authority.issue_cert(HOST)), itertools.count()
    context.sni_callback = lambda *_: (
        ssl.ALERT_DESCRIPTION_INTERNAL_ERROR if next(handshakes) < 2 else None
    )
    site = serve({"/": "Hello"}, host=HOST, tls=context)
    verdict = fetch(site.url)
    assert (verdict.reason, verdict.error) == ("tls", "transient")
    assert "internal error" in verdict.detail
    cli.env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    assert cli.crawl(site.url).counts == {"new": 1}
