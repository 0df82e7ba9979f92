"""The content store in an S3 bucket."""

import base64
import hashlib
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import boto3
import urllib3
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from crawlerproj.core.model.errors import (
    BadInput,
    Store,
    Unavailable,
    WriteRefused,
    without_secrets,
)
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.records.content_store import StoredObject, missing_pack

_CHECK_WITHIN_S = 8
# While a body is streamed, botocore passes some errors of urllib3 and of the socket on unchanged.
_FAILURES = (BotoCoreError, ClientError, urllib3.exceptions.HTTPError, OSError, ValueError)


class S3Store:
    def __init__(self, url: str) -> None:
        self.name = without_secrets(url)
        self._bucket, _, prefix = url.partition("://")[2].partition("/")
        self._prefix = prefix.strip("/") + "/" if prefix.strip("/") else ""
        if (
            not self._bucket
            or "@" in url.partition("://")[2].partition("/")[0]
            or ":" in self._bucket
        ):
            raise BadInput("CONTENT_STORE must look like s3://bucket/prefix, without credentials")
        config = Config(
            connect_timeout=3,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 2},
            # Other S3 servers lack the newer checksums, and each gzip member has its own.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._reporting():
            self._s3 = boto3.session.Session().client("s3", config=config)
        self._s3.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)

    def check(self) -> None:
        """List the bucket from a thread, to give up sooner than the client's own timeouts do."""
        outcome: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

        def ask() -> None:
            try:
                self._s3.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)
                outcome.put(None)
            except Exception as error:
                outcome.put(error)

        threading.Thread(target=ask, daemon=True).start()
        with self._reporting():
            try:
                if error := outcome.get(timeout=_CHECK_WITHIN_S):
                    raise error
            except queue.Empty:
                raise ValueError(f"no answer within {_CHECK_WITHIN_S} s") from None

    def put(self, key: str, pack: bytes) -> None:
        with self._reporting():
            self._s3.put_object(
                Bucket=self._bucket,
                Key=self._prefix + key,
                Body=pack,
                ContentType="application/gzip",
            )

    def read(self, location: BodyLocation) -> bytes:
        span = f"bytes={location.offset}-{location.offset + location.length - 1}"
        with self._reporting():
            try:
                reply = self._s3.get_object(
                    Bucket=self._bucket, Key=self._prefix + location.pack, Range=span
                )
            except self._s3.exceptions.NoSuchKey:
                raise missing_pack(self, location.pack) from None
            except ClientError as error:
                if error.response["Error"].get("Code") == "InvalidRange":
                    return b""  # A pack that was cut short is damage, not an outage.
                raise
            return reply["Body"].read()

    def objects(self, prefix: str) -> Iterator[StoredObject]:
        with self._reporting():
            listing = self._s3.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                for found in page.get("Contents", ()):
                    key = found["Key"].removeprefix(self._prefix)
                    yield StoredObject(key, found["Size"], found["LastModified"])

    def delete(self, key: str) -> None:
        with self._reporting():
            self._s3.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def delete_prefix(self, prefix: str) -> None:
        with self._reporting():
            listing = self._s3.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                if not (found := page.get("Contents")):
                    continue
                reply = self._s3.delete_objects(
                    Bucket=self._bucket, Delete={"Objects": [{"Key": o["Key"]} for o in found]}
                )
                if refused := reply.get("Errors"):
                    raise ValueError(f"{refused[0].get('Key')}: {refused[0].get('Message')}")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            cause = without_secrets(" ".join(str(error).split()))[:300]
            too_large = isinstance(error, ClientError) and (
                error.response["Error"].get("Code") in ("EntityTooLarge", "413")
            )
            raise (WriteRefused if too_large else Unavailable)(
                f"cannot use the bucket {self.name} (CONTENT_STORE): {cause}", Store.CONTENT
            ) from error


def _add_md5(request: AWSRequest, **_: object) -> None:
    """Add an MD5 checksum, since older S3 servers refuse the CRC32 that boto3 sends."""
    assert isinstance(request.body, bytes)
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    del request.headers["Content-MD5"]  # A retry is signed anew.
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()
