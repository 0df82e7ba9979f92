"""The content store in an S3 bucket."""

import base64
import gzip
import hashlib
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.loaders import JSONFileLoader, Loader
from pydantic_core import from_json

from crawlerproj.core.model.errors import BadInput, Unavailable, WriteRefused, without_secrets
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.records.content_store import missing_pack

_CHECK_WITHIN_S = 8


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
            core = botocore.session.Session()
            core.register_component("data_loader", _QuickLoader())
            self._s3 = boto3.session.Session(botocore_session=core).client("s3", config=config)
        self._s3.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)

    def check(self) -> None:
        """It gives up long before the client would. A second, impatient one is slow to make."""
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
        except (BotoCoreError, ClientError, ValueError) as error:
            cause = without_secrets(" ".join(str(error).split()))[:300]
            too_large = isinstance(error, ClientError) and (
                error.response["Error"].get("Code") in ("EntityTooLarge", "413")
            )
            raise (WriteRefused if too_large else Unavailable)(
                f"cannot use the bucket {self.name} (CONTENT_STORE): {cause}"
            ) from error


class _QuickFiles(JSONFileLoader):
    def load_file(self, file_path: str) -> Any:
        """botocore's own parser takes more than twice as long over its large models."""
        if (plain := Path(f"{file_path}.json")).is_file():
            return from_json(plain.read_bytes())
        if (packed := Path(f"{file_path}.json.gz")).is_file():
            return from_json(gzip.decompress(packed.read_bytes()))
        return super().load_file(file_path)


class _QuickLoader(Loader):
    FILE_LOADER_CLASS = _QuickFiles

    def list_available_services(self, type_name: str) -> list[str]:
        """botocore looks into the folders of all 400 services, just to see that S3 is there."""
        return sorted(os.listdir(self.BUILTIN_DATA_PATH))  # noqa: PTH208


def _add_md5(request: AWSRequest, **_: object) -> None:
    """This call needs a checksum. boto3 sends a CRC32, which older S3 servers do not accept."""
    assert isinstance(request.body, bytes)
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    del request.headers["Content-MD5"]  # A retry is signed anew.
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()
