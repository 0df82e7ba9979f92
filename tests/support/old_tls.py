"""A TLS 1.2 server from before RFC 5746, which OpenSSL cannot be made to play."""

import hashlib
import hmac
import os

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

VERSION, RSA_WITH_AES_128_GCM = b"\3\3", b"\0\x9c"
CHANGE_CIPHER, HANDSHAKE, DATA = b"\x14", b"\x16", b"\x17"


def sized(data, width):
    return len(data).to_bytes(width) + data


def prf(secret, seed, size):
    output, link = b"", seed
    while len(output) < size:
        link = hmac.digest(secret, link, "sha256")
        output += hmac.digest(secret, link + seed, "sha256")
    return output[:size]


def answer_without_extensions(client, certificate, response):
    """Shake hands with an RSA certificate of trustme's, and answer one request."""
    stream = client.makefile("rb")

    def receive():
        return stream.read(int.from_bytes(stream.read(5)[3:]))

    def send(kind, data):
        client.sendall(kind + VERSION + sized(data, 2))

    hello, ours = receive(), os.urandom(32)
    theirs = hello[6:38]
    der = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes())
    flight = b"\2" + sized(VERSION + ours + b"\0" + RSA_WITH_AES_128_GCM + b"\0", 3)
    flight += b"\x0b" + sized(sized(sized(der.public_bytes(Encoding.DER), 3), 3), 3) + b"\x0e\0\0\0"
    send(HANDSHAKE, flight)

    exchange, _, finished = receive(), receive(), receive()
    key = load_pem_private_key(certificate.private_key_pem.bytes(), None)
    master = prf(key.decrypt(exchange[6:], PKCS1v15()), b"master secret" + theirs + ours, 48)
    keys = prf(master, b"key expansion" + ours + theirs, 40)

    def send_encrypted(kind, number, data):
        count = number.to_bytes(8)
        header = count + kind + VERSION + len(data).to_bytes(2)
        send(kind, count + AESGCM(keys[16:32]).encrypt(keys[36:] + count, data, header))

    header = bytes(8) + HANDSHAKE + VERSION + b"\0\x10"
    finished = AESGCM(keys[:16]).decrypt(keys[32:36] + finished[:8], finished[8:], header)
    digest = hashlib.sha256(hello + flight + exchange + finished).digest()
    send(CHANGE_CIPHER, b"\1")
    send_encrypted(HANDSHAKE, 0, b"\x14" + sized(prf(master, b"server finished" + digest, 12), 3))
    receive()
    send_encrypted(DATA, 1, response)
