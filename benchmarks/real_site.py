"""The real pages of the benchmark WCXB as one site on loopback."""

import gzip
import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.nginx import served

FOLDER_HELP = "has WCXB's pages as html/ID.html.gz, and truth.jsonl.gz"
# A refresh would lead the crawl off loopback, and noindex would hide the page.
_STEERING_TAGS = re.compile(rb"<meta\b[^>]*(?:refresh|noindex|robots)[^>]*>", re.IGNORECASE)


@dataclass
class RealSite:
    root: Path
    truths: dict  # The true text of each page, by the name of its file.
    start: list  # The arguments of `crawl` that name the pages.


@contextmanager
def real_site(source, folder, every=1):
    """Serve the pages without validators, as most sites do."""
    with gzip.open(source / "truth.jsonl.gz", "rt", encoding="utf-8") as lines:
        truths = {f"{row['id']}.html": row["text"] for row in [*map(json.loads, lines)][::every]}
    (root := folder / "real-pages").mkdir()
    for name in truths:
        html = gzip.decompress((source / "html" / f"{name}.gz").read_bytes())
        (root / name).write_bytes(_STEERING_TAGS.sub(b"", html))
    with served(root, folder, validators=False) as url:
        urls = folder / "real-pages.txt"
        urls.write_text("\n".join(url.replace("index.html", name) for name in truths))
        # A browser would ask the real sites for the pages' scripts.
        start = ["--urls-file", str(urls), "--strategy", "specific", "--render", "never"]
        yield RealSite(root, truths, start)
