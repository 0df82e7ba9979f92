"""Runs `crawlerproj ARGUMENTS`, and prints the CPU seconds of each kind of work as JSON."""

import json
import signal
import sys
import time
from collections import Counter

# The innermost frame whose file matches decides, but everything in an import counts as that.
IMPORTS, REST = "Imports", "Setting up and the rest"
THREADS = "Other threads: MongoDB, S3 and Tantivy"
KINDS = {
    "extract/parse_cost": "Judging what a parse will cost",
    "extract/html_tree": "Decoding and parsing",
    "extract/charsets": "Decoding and parsing",
    "extract/page_facts": "Links, walls, traps and other reading",
    "crawlerproj/spiders/parse_response": "Links, walls, traps and other reading",
    "crawlerproj/net/http/": "HTTP",
    "crawlerproj/engine/http_handler": "HTTP",
    "crawlerproj/worker/": "Scheduling and the frontier",
    "crawlerproj/pipelines/": "Hashing, packing and rows",
    "asyncioreactor": "Scrapy's engine and the middlewares",
    "text/browser_view": "Rewriting the page as a browser shows it",
    "text/main_text": "Main text: blocks, features and the model",
    "connectors/entity_extraction": "Finding FAQs and schema.org items",
    "processing/page_reader": "Headings, and telling lists from pages",
    "processing/batch": "Packs, duplicates, and storing texts and entities",
    "stores/search/": "Indexing",
    "processing/entities/settling": "The feed of entities, and summaries",
    "processing/summaries/summarizer": "The feed of entities, and summaries",
}


class Sampler:
    def __init__(self):
        self.seconds, self._counted_s = Counter(), 0

    def sample(self, _, frame):
        now_s, files = time.thread_time(), []
        while frame:
            files.append(frame.f_code.co_filename)
            frame = frame.f_back
        self.seconds[_kind_of(files)] += now_s - self._counted_s
        self._counted_s = time.thread_time()


def _kind_of(files):
    if any("importlib._bootstrap" in file for file in files):
        return IMPORTS
    return next((kind for file in files for part, kind in KINDS.items() if part in file), REST)


def main():
    sampler = Sampler()
    signal.signal(signal.SIGALRM, sampler.sample)
    signal.siginterrupt(signal.SIGALRM, False)
    signal.setitimer(signal.ITIMER_REAL, 0.003, 0.003)
    from crawlerproj import cli

    code = cli.main(sys.argv[1:])
    signal.setitimer(signal.ITIMER_REAL, 0)
    sampler.seconds[THREADS] = time.process_time() - time.thread_time()
    print(json.dumps(sampler.seconds))
    sys.exit(code)


if __name__ == "__main__":
    main()
