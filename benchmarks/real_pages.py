"""CPU time per page on real pages, beside Trafilatura and beside Lexbor's parse alone.

Start-up and the servers count for crawlerproj, which does everything but embed. The peers get the
pages from memory. All take turns, and the median counts. Needs Debian's nginx-light.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from benchmarks.nginx import find_nginx
from benchmarks.peers import python_with
from benchmarks.real_site import FOLDER_HELP, real_site
from benchmarks.speed import crawl_arguments
from benchmarks.stack import CRAWLERPROJ, fresh_stack
from benchmarks.tables import print_table
from training.labels import word_scores

LEXBOR, TRAFILATURA = "Lexbor: the parse alone", "Trafilatura: the text alone"
CRAWL, PROCESS, OURS = "crawlerproj: crawl", "crawlerproj: process", "crawlerproj: both"
AGAIN = "crawlerproj: crawl again, with nothing changed"


def lexbor_s(site):
    pages = [file.read_bytes() for file in site.root.iterdir()]
    started = time.process_time()
    for page in pages:
        LexborHTMLParser(page)
    return time.process_time() - started


def trafilatura(site):
    command = [python_with("trafilatura"), "-m", "benchmarks.trafilatura_peer", site.root]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return found["cpu_s"], found["texts"]


def one_round(stack, site):
    """Return the CPU seconds of each part, and the texts that each extractor gave."""
    name = stack.s3.new_bucket()
    stack.env |= {"CONTENT_STORE": f"s3://{name}", "EMBEDDING_MODEL": "none"}
    crawl = [*CRAWLERPROJ, *crawl_arguments(site.start, name)]
    seconds, texts = {LEXBOR: lexbor_s(site)}, {}
    seconds[CRAWL] = stack.measure(crawl).total_s
    seconds[PROCESS] = stack.measure([*CRAWLERPROJ, "process", name]).total_s
    seconds[OURS] = seconds[CRAWL] + seconds[PROCESS]
    seconds[AGAIN] = stack.measure(crawl).total_s
    assert stack.ask("process", name)[0]["pages"] == 0, "the processor had work after a recrawl"
    rows = stack.ask("export", name)
    texts[OURS] = {row["url"].rpartition("/")[2]: row["text"] or "" for row in rows}
    seconds[TRAFILATURA], texts[TRAFILATURA] = trafilatura(site)
    return seconds, texts


def f1_of(texts, truths):
    return statistics.mean(word_scores(texts.get(n, ""), truth)[2] for n, truth in truths.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=FOLDER_HELP)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth page")
    arguments = parser.parse_args()
    if not find_nginx():
        sys.exit("This needs: apt install nginx-light")
    with fresh_stack() as stack, real_site(arguments.folder, stack.folder, arguments.every) as site:
        rounds = [one_round(stack, site) for _ in range(arguments.runs)]
    texts, pages = rounds[-1][1], len(site.truths)
    ms = {part: [each[part] * 1000 / pages for each, _ in rounds] for part in rounds[0][0]}
    median = {part: statistics.median(each) for part, each in ms.items()}
    print_table(
        (
            f"{pages:,} pages",
            "ms of CPU a page",
            "range",
            "in parses",
            "Trafilatura's / this",
            "F1",
        ),
        *(
            (
                part,
                f"{median[part]:.2f}",
                f"{min(each):.2f}-{max(each):.2f}",
                f"{median[part] / median[LEXBOR]:.1f}",
                f"{median[TRAFILATURA] / median[part]:.2f}",
                f"{f1_of(texts[part], site.truths):.3f}" if part in texts else "",
            )
            for part, each in ms.items()
        ),
    )
    print(f"Pages that crawlerproj exported: {len(texts[OURS]):,}")


if __name__ == "__main__":
    main()
