"""Boots an EC2 instance's user data in a folder, and runs its units' own command lines.

The AWS endpoints are a server on loopback. Programs that change a machine are stand-ins.
"""

import json
import re
import shlex
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from cfnlint.decode import cfn_yaml

from tests.support.cli import ROOT, Running
from tests.support.servers import free_port, listens, wait_until

TEMPLATE = (ROOT / "deploy" / "cloudformation.yaml").read_text()
RESOURCES = {name: r["Properties"] for name, r in cfn_yaml.loads(TEMPLATE)["Resources"].items()}
LAUNCH = RESOURCES["LaunchTemplate"]["LaunchTemplateData"]
USER_DATA = LAUNCH["UserData"]["Fn::Base64"]["Fn::Sub"]
INSTANCE = "i-0123456789abcdef0"
_REPLIES = {
    "DescribeAutoScalingInstances": "<AutoScalingInstances><member><AutoScalingGroupName>fleet"
    "</AutoScalingGroupName><LifecycleState>{}</LifecycleState></member></AutoScalingInstances>",
    # The coordinator fails to size the group, which must not keep its instance out of service.
    "DescribeAutoScalingGroups": "<AutoScalingGroups/>",
}
_NEXT_STATES = {"crawlerproj-ready": "InService", "crawlerproj-drain": "Terminated"}


class Aws(ThreadingHTTPServer):
    """Secrets Manager, and a group with one instance. moto runs no lifecycle hooks."""

    def __init__(self, secret):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.secret, self.state = secret, "Pending:Wait"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if action := asked.get("Action"):
            if action == "CompleteLifecycleAction":
                self.server.state = _NEXT_STATES[asked["LifecycleHookName"]]
            result = _REPLIES.get(action, "").format(self.server.state)
            body = f"<Response><{action}Result>{result}</{action}Result></Response>"
        else:
            body = json.dumps({"SecretString": json.dumps(self.server.secret)})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class Instance:
    def __init__(self, root, s3, secret, env):
        self.root, self.port, self.aws, self.units = root, free_port(), Aws(secret), {}
        self._values = {
            "AWS::Region": "us-east-1",
            "AWS::StackName": "fleet",
            "Content": s3.new_bucket(),
            "ContactUrl": "https://example.com/crawler",
            "ServersArn": "servers",
            "Source": "code/1.tar.gz",
        }
        self.env = (
            env
            | s3.env
            | {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.aws.server_port}",
                "AWS_ENDPOINT_URL_S3": s3.env["AWS_ENDPOINT_URL"],
                "PATH": f"{root}/bin:/usr/bin:/bin",
            }
        )
        for folder in ("bin", "etc/systemd/system", "var/lib/crawlerproj"):
            (root / folder).mkdir(parents=True)
        for name in ("apt-get", "systemctl", "shutdown"):
            self.stand_in(name, f'echo {name} "$@" >> {root}/calls')
        self.stand_in("cloud-init", f"echo {INSTANCE}")
        self.stand_in("nproc", "echo 1")
        files = "git ls-files -z crawlerproj deploy pyproject.toml README.md 'requirements*'"
        self.stand_in("aws", f"cd {ROOT} && {files} | tar -c --null -T - | gzip -1")

    def stand_in(self, name, script):
        (path := self.root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    @property
    def calls(self):
        return (self.root / "calls").read_text() if (self.root / "calls").exists() else ""

    def boot(self, timeout_s=120):
        """Run the user data, and start each unit when it asks for that."""
        script = re.sub(r"\$\{([\w:]+)\}", lambda name: self._values[name[1]], USER_DATA)
        command = ["/bin/bash", "-c", self._here(script)]
        self.units["boot"] = boot = Running(command, self.env, self.root)

        def has_ended():
            ended = boot.process.poll() is not None
            for name in set(re.findall(r"enable --now .*crawlerproj-(\w+)", self.calls)) - set(
                self.units
            ):
                assert name == "serve" or listens(self.port), "the workers start before the API"
                self._start(name)
            return ended

        wait_until(has_ended, "the boot has ended", timeout_s)
        return boot.wait()

    def verify_units(self):
        for unit in (self.root / "etc/systemd/system").iterdir():
            unit.write_text(self._here(unit.read_text()))
            done = subprocess.run(
                ["systemd-analyze", "verify", unit], capture_output=True, text=True
            )
            assert done.returncode == 0 and "crawlerproj" not in done.stderr, done.stderr

    def close(self):
        for running in self.units.values():
            running.close()
        self.aws.shutdown()
        self.aws.server_close()

    def _start(self, name):
        unit = self._here(
            (self.root / f"etc/systemd/system/crawlerproj-{name}.service").read_text()
        )

        def values(key):
            return re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)

        with open(*values("EnvironmentFile")) as file:  # noqa: PTH123
            pairs = shlex.split(" ".join([*values("Environment"), file.read()]))
        env = self.env | dict(pair.split("=", 1) for pair in pairs)
        words = [
            re.sub(r"\$\{(\w+)\}", lambda n: env[n[1]], w)
            for w in shlex.split(*values("ExecStart"))
        ]
        self.units[name] = Running(words, env, "/")

    def _here(self, text):
        text = re.sub(r"(?<=[ =])/(opt|etc|var/lib)/", rf"{self.root}/\1/", text)
        return text.replace("8000", str(self.port)).replace("0.0.0.0", "127.0.0.1")
