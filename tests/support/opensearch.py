"""A real OpenSearch from conda-forge, on loopback."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import urllib3

from crawlerproj.stores.local.programs import Program, find_or_install
from tests.support.servers import free_port, wait_until

# No version on PATH counts as recent enough: this file relies on the package's folders.
OPENSEARCH = Program("OpenSearch", "opensearch", "opensearch", ">=3,<4", 1000, "SEARCH_URL")
_JVM_OPTIONS = """
-Xms512m
-Xmx512m
-XX:+UseSerialGC
-XX:TieredStopAtLevel=1
-javaagent:agent/opensearch-agent.jar
"""


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class OpenSearchServer:
    """OpenSearch does not run as root, so for root it runs as `nobody`.

    That user can read neither root's cache nor pytest's folders, hence a copy in a new folder.
    """

    def __init__(self):
        prefix = find_or_install(OPENSEARCH).parents[1]
        self.folder = Path(tempfile.mkdtemp(prefix="crawlerproj-opensearch-"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._user = {}
        for name in ("lib", "libexec"):
            shutil.copytree(
                prefix / name, self.folder / name, symlinks=True, copy_function=_link_or_copy
            )
        self._home = self.folder / "libexec/opensearch"
        (self._home / "plugins").mkdir(exist_ok=True)
        config = shutil.copytree(self._home / "config", self.folder / "config")
        (config / "jvm.options").write_text(f"{_JVM_OPTIONS}-Djava.io.tmpdir={self.folder}\n")
        (config / "opensearch.yml").write_text(
            "discovery.type: single-node\n"
            "network.host: 127.0.0.1\n"
            f"http.port: {self.port}\n"
            f"transport.port: {free_port()}\n"
            f"path.data: {self.folder}/data\n"
            f"path.logs: {self.folder}/logs\n"
            "cluster.routing.allocation.disk.threshold_enabled: false\n"
        )
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, config, *config.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def start(self):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [self._home / "bin/opensearch"],
                cwd=self.folder,
                env={
                    "PATH": os.defpath,
                    "OPENSEARCH_JAVA_HOME": str(self.folder / "lib/jvm"),
                    "OPENSEARCH_PATH_CONF": str(self.folder / "config"),
                    "OPENSEARCH_TMPDIR": str(self.folder),
                },
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **self._user,
            )
        wait_until(self._is_ready, "OpenSearch answers", timeout_s=400)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def remove(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def call(self, method, path, body=None):
        return urllib3.request(method, self.url + path, json=body, retries=False, timeout=30)

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "output").read_text()[-3000:]
        try:
            health = self.call("GET", "/_cluster/health?wait_for_status=yellow&timeout=1s")
        except urllib3.exceptions.HTTPError:
            return False
        return health.status == 200
