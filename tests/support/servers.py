"""An S3 server, and the set-up step that downloads every server and the model before the tests."""

import logging
import os
import shutil
import socket
import subprocess
import time
import urllib.request
import uuid
from contextlib import suppress

import boto3
import psutil
from botocore.config import Config
from prometheus_client.parser import text_string_to_metric_families

from crawlerproj.processing.embedding.model_hub import DEFAULT_MODEL, find_model
from crawlerproj.stores.local.local_servers import LocalMongo, LocalRedis
from crawlerproj.stores.local.programs import Program, find_or_install

MINIO = Program("MinIO", "minio", "minio-server", "*", 1, "CONTENT_STORE")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def wait_until(condition, what, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {timeout_s} s: {what}"
        time.sleep(0.02)
    return value


class S3Server:
    def __init__(self, folder, *, host="127.0.0.1", prefix=()):
        self.folder, self._host, self._prefix = folder, host, prefix
        self.port = free_port()
        self.process = None
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{host}:{self.port}",
            "AWS_ACCESS_KEY_ID": "test-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.client = boto3.session.Session("test-key", "test-secret").client(
            "s3",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def start(self):
        self.folder.mkdir(exist_ok=True)
        command = [
            *self._prefix,
            find_or_install(MINIO),
            "server",
            "--quiet",
            "--address",
            f"{self._host}:{self.port}",
        ]
        self.process = subprocess.Popen(
            [*command, self.folder / "data"],
            env={
                "HOME": str(self.folder),
                "PATH": os.environ["PATH"],
                "MINIO_ROOT_USER": "test-key",
                "MINIO_ROOT_PASSWORD": "test-secret",
                "MINIO_BROWSER": "off",
                "MINIO_PROMETHEUS_AUTH_TYPE": "public",
                "MINIO_UPDATE": "off",  # It would ask its makers for a newer version.
            },
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._answers, "MinIO answers")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def remove(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def new_bucket(self):
        name = f"bucket-{uuid.uuid4().hex[:8]}"
        self.client.create_bucket(Bucket=name)
        return name

    def sizes(self, bucket):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        return {entry["Key"]: entry["Size"] for page in pages for entry in page.get("Contents", [])}

    def objects(self, bucket):
        keys = self.sizes(bucket)
        return {key: self.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}

    def requests(self):
        """How many S3 requests it has answered, by its own count."""
        url = f"{self.env['AWS_ENDPOINT_URL']}/minio/metrics/v3/api/requests"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            families = text_string_to_metric_families(answer.read().decode())
        samples = [sample for family in families for sample in family.samples]
        return int(sum(s.value for s in samples if s.name == "minio_api_requests_total"))

    def _answers(self):
        try:
            return self.client.list_buckets()
        except Exception:
            return False


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crawlerproj").setLevel(logging.INFO)
    for program in (LocalRedis.program, LocalMongo.program, MINIO):
        find_or_install(program)
    find_model(DEFAULT_MODEL)
