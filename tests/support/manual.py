"""Reads the manual's pages, and runs the examples that they show."""

import re
import shlex
import shutil
import signal
import sys

from tests.support.cli import ROOT
from tests.support.servers import free_port, listens, wait_until

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)
_PROGRAMS = {
    "bin/crawlerproj": [sys.executable, "-m", "crawlerproj"],
    "bin/scrapy": [sys.executable, "-m", "scrapy"],
    "python3": [sys.executable],
}
_MEASURED = re.compile(r"\d+(\.\d)? (s|kB)\b")


def section(page, heading):
    return (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def assert_shows(shown, printed):
    """Times, sizes and spacing may differ, and `…` stands for the rest of a word."""
    shown, printed = (" ".join(_MEASURED.sub("N", text).split()) for text in (shown, printed))
    pattern = r"\S+".join(map(re.escape, shown.split("…")))
    assert re.fullmatch(pattern, printed), f"\nshown:   {shown}\nprinted: {printed}"


class Example:
    """One page's example, with free ports in place of those that it names.

    A block that starts with `# NAME.EXT` is a file. In a `console` block, a line that starts with
    `$ ` is a command, and the lines after it are its standard output.
    """

    def __init__(self, cli, page):
        self.cli, self.jobs, self.printed = cli, [], []
        self.ports = {"8080": free_port(), "8000": free_port()}
        text = (ROOT / page).read_text().replace("localhost", "127.0.0.1")
        text = re.sub(r"\b(8080|8000)\b", lambda port: str(self.ports[port[0]]), text)
        self.blocks = FENCED.findall(text)
        self.site_folder = cli.folder / "docs/example-site"
        shutil.copytree(ROOT / "docs/example-site", self.site_folder)
        cli.env["SCRAPY_SETTINGS_MODULE"] = "crawlerproj.settings"  # As bin/scrapy sets it.

    def of_kind(self, wanted):
        return [text for kind, text in self.blocks if kind == wanted]

    @property
    def requested(self):
        """The paths in the log of the example site's server, which is the first job."""
        return re.findall(r'"GET (\S+)', self.jobs[0].stderr)

    def run(self):
        for kind, text in self.blocks:
            if file := re.match(r"# (\w+\.\w+)\n", text):
                (self.cli.folder / file[1]).write_text(text)
            elif kind == "console":
                for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
                    self._step(*step.split("\n", 1))
        return self

    def _step(self, command, shown):
        program, *words = shlex.split(command, comments=True)
        if [program, *words] == ["kill", "$!"]:
            self.jobs[-1].process.terminate()
            assert self.jobs.pop().wait().code == 0
            return
        start = _PROGRAMS.get(program, [program])
        if words[-1] == "&":
            self.jobs.append(self.cli.spawn(*start, *words[:-1]))
            for port in self.ports.values():
                if str(port) in words:
                    wait_until(lambda port=port: listens(port), command)
            return
        running = self.cli.spawn(*start, *words)
        if shown == "^C\n":
            wait_until(lambda: set(self.requested) - {"/robots.txt"}, "a page is requested")
            running.process.send_signal(signal.SIGINT)
            assert running.wait().code == 130
            return
        done = running.wait()
        assert done.code == 0, done.stderr
        self.printed.append(done.stdout.decode())
        assert_shows(shown, self.printed[-1])
