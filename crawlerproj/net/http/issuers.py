"""Finds a certificate's issuers at the URLs in its Authority Information Access (RFC 5280).

What is downloaded is never trusted for itself. It can only link the certificate to a trusted root.
"""

import asyncio
import contextlib
import ssl
from collections.abc import Awaitable, Callable
from functools import cache

import certifi
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from OpenSSL import crypto

from crawlerproj.net.http.failures import NoIssuer

_MOST_URLS = 4
_MOST_CERTIFICATES_IN_A_FILE = 10
_MALFORMED = (
    *(ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.ExtensionNotFound),
    *(x509.UnsupportedGeneralNameType, UnsupportedAlgorithm),
)
_FORMATS: tuple[Callable[[bytes], list[x509.Certificate]], ...] = (
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
    pkcs7.load_pem_pkcs7_certificates,
)


async def verified_issuers(der: bytes, download: Callable[[str], Awaitable[bytes]]) -> bytes:
    """Return the chain above the certificate, up to a trusted root, in DER. Or raise NoIssuer."""
    leaf = _certificates_in(der)
    urls, issuers = _issuer_urls(leaf), list[x509.Certificate]()
    problem = NoIssuer("it names no http URL for the issuer's certificate")
    for tried, url in enumerate(urls, 1):  # The list grows with each issuer's own URLs.
        try:
            if not (found := _certificates_in(await download(url))):
                raise NoIssuer(f"{url:.100} holds no certificate")
            issuers += found
            urls += [new for new in _issuer_urls(found) if new not in urls]
            return await asyncio.to_thread(_verified_chain, leaf[0], issuers)
        except NoIssuer as latest:
            problem = problem if problem.may_pass else latest
        if tried == _MOST_URLS:
            break
    raise problem


def _certificates_in(data: bytes) -> list[x509.Certificate]:
    for load in _FORMATS:
        with contextlib.suppress(*_MALFORMED):
            return load(data)[:_MOST_CERTIFICATES_IN_A_FILE]
    return []


def _issuer_urls(certificates: list[x509.Certificate]) -> list[str]:
    """Return only http URLs, as an https one could lack an intermediate itself."""
    urls: list[str] = []
    for certificate in certificates:
        with contextlib.suppress(*_MALFORMED):
            access = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess)
            urls += [
                each.access_location.value
                for each in access.value
                if each.access_method == AuthorityInformationAccessOID.CA_ISSUERS
                and isinstance(each.access_location, x509.UniformResourceIdentifier)
            ]
    return [url for url in dict.fromkeys(urls) if url.lower().startswith("http://")][:_MOST_URLS]


def _verified_chain(leaf: x509.Certificate, untrusted: list[x509.Certificate]) -> bytes:
    paths = ssl.get_default_verify_paths()
    roots = _roots(paths.cafile or certifi.where(), paths.capath)
    try:
        first, *others = map(crypto.X509.from_cryptography, [leaf, *untrusted])
        chain = crypto.X509StoreContext(roots, first, others).get_verified_chain()
    except (crypto.X509StoreContextError, crypto.Error) as error:
        raise NoIssuer(f"the one that it names is not trusted: {error!s:.100}") from None
    return b"".join(each.to_cryptography().public_bytes(Encoding.DER) for each in chain[1:])


@cache
def _roots(file: str, folder: str | None) -> crypto.X509Store:
    store = crypto.X509Store()
    store.load_locations(file, folder)
    return store
