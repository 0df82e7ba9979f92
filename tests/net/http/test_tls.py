"""A failed handshake says what was wrong with it."""

import ssl
from datetime import UTC, datetime

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.fetching import fetch, presenting, trusted_authority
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


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_an_obsolete_protocol_is_named(serve, authority):
    context = presenting(authority.issue_cert(HOST))
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    verdict = fetch(serve({}, host=HOST, tls=context).url)
    assert verdict.reason == "tls" and "obsolete" in verdict.detail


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
