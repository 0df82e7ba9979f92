"""How fast one `serve` process answers searches, on a manual and on 100,000 pages.

Needs Debian's nginx-light and postgresql-doc-15. The manual is crawled and embedded. The large
crawler's pages each have sections drawn from the manual, and a line of their own. Embedding them
would take hours, so each chunk's vector is that of its source with noise added. While the server
is timed on them, another process keeps indexing changed pages.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import random
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import quantiles
from urllib.parse import quote

import numpy as np
import psutil

from benchmarks.search_quality import MANUALS, QUESTIONS, prepare
from benchmarks.stack import CRAWLERPROJ
from benchmarks.tables import print_table
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.page import Extraction
from crawlerproj.core.model.search import PAGE, Heading
from crawlerproj.processing.backlog import catch_up_index, catch_up_vectors, pages_after
from crawlerproj.processing.embedding.model_choice import model_tag
from crawlerproj.processing.embedding.progress import Progress, progress_of
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.local.local_servers import local_servers
from crawlerproj.stores.records.texts import Text
from crawlerproj.stores.search.index_contract import IndexedPage
from crawlerproj.stores.search.parts import parts_of, vector_key
from tests.support.servers import free_port, listens, wait_until

SECTIONS, BATCH, NOISE = 4, 500, 25


def backends_at(home):
    return Backends(Settings.load({"CRAWLERPROJ_HOME": home}))


def sections_of(backends, manual):
    """Return the manual's chunks as (heading, text, head vector, body vector)."""
    space = progress_of(backends.records, manual.id, model_tag(backends.settings)).space
    pages = (page for batch in pages_after(backends.records, manual.id, 0) for page in batch)
    parts = [p for page in pages for p in parts_of(page) if p.part.type == PAGE and all(p.passages)]
    parts = [part for part in parts if part.part.headings and len(part.part.text) < 1000]
    vectors = backends.index.vectors(manual.id, space)
    known = vectors.get({vector_key(text) for part in parts for text in part.passages})
    return [
        (p.part.headings[-1], p.part.text, *(known[vector_key(text)] for text in p.passages))
        for p in parts
    ]


def page_of(number, seq, sections):
    chosen, text, headings = random.Random(seq).sample(sections, SECTIONS), "", []
    for place, (heading, body, _, _) in enumerate(chosen):
        title = f"{heading} {number}" if place == 0 else heading
        headings.append(Heading(len(text), len(text) + len(title), 2 - (place == 0), f"s{place}"))
        text += f"{title}\n\n{body}\nItem n{number}x{place}.\n\n"
    title = text[: headings[0].end]
    url = f"https://large.test/{number % 50}/{number}"
    return IndexedPage(url, seq, title=title, text=text, headings=headings, language="en"), chosen


def write_pages(backends, crawler, space, numbers, sections):
    records, noise = backends.records, np.random.default_rng(numbers[0])
    first = records.texts.last_seq(crawler) + 1
    texts, vectors = [], {}
    for seq, number in enumerate(numbers, first):
        page, chosen = page_of(number, seq, sections)
        extraction = Extraction(page.title, None, page.text, headings=page.headings, language="en")
        texts.append(Text(page.url, seq, extraction))
        for part, (_, _, *sources) in zip(parts_of(page), chosen, strict=False):
            for passage, source in zip(part.passages, sources, strict=True):
                near = np.frombuffer(source, np.int8) + noise.normal(0, NOISE, len(source))
                vectors[vector_key(passage)] = near.clip(-127, 127).astype(np.int8).tobytes()
    records.texts.write(crawler, texts)
    records.vectors.append(crawler, space, records.vectors.last_number(crawler, space), vectors)


def build(backends, pages, sections):
    records, name, tag = backends.records, f"large-{pages}", model_tag(backends.settings)
    crawler = records.crawlers.save(check_crawler(["large.test"], {}, brand="default", name=name))
    if (progress := progress_of(records, crawler.id, tag)) is None:
        progress = Progress(vectors=1)
        records.embedding.take(crawler.id, "benchmark", 0)
        records.embedding.release(crawler.id, "benchmark", **progress.as_state(tag))
    for start in range(records.texts.last_seq(crawler.id), pages, BATCH):
        write_pages(backends, crawler.id, progress.space, range(start, start + BATCH), sections)
    catch_up_index(backends, crawler.id)
    catch_up_vectors(backends, crawler.id, progress.space)
    return crawler, progress.space


def keep_indexing(home, crawler, space, pages, sections, indexed):
    os.nice(5)  # A worker's processor runs at this priority.
    backends = backends_at(home)
    while True:
        write_pages(backends, crawler, space, random.sample(range(pages), 100), sections)
        catch_up_index(backends, crawler)
        catch_up_vectors(backends, crawler, space)
        indexed.value += 100


@contextmanager
def serving(home, model):
    env, port = os.environ | {"CRAWLERPROJ_HOME": str(home)} | model, free_port()
    made = subprocess.run(
        [*CRAWLERPROJ, "token", "default", "--kind", "operator"], env=env, capture_output=True
    )
    command = [*CRAWLERPROJ, "serve", "--port", str(port), "--no-link"]
    server = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: listens(port), "the server listens")
        yield psutil.Process(server.pid), port, made.stdout.decode().strip()
    finally:
        server.terminate()
        server.wait()


def ask(port, token, crawler, queries):
    seconds = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for query in queries:
            started = time.perf_counter()
            path = f"/v1/crawlers/{crawler}/search?limit=10&q={quote(query)}"
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
            with connection.getresponse() as reply:
                assert reply.status == 200, reply.read()
                reply.read()
            seconds.append(time.perf_counter() - started)
    return seconds


def measure(home, crawler, model, queries):
    """Time one client's queries, and then count those of four clients at once."""
    with serving(home, model) as (server, port, token):
        ask(port, token, crawler, queries[:20])
        ms = quantiles([1000 * each for each in ask(port, token, crawler, queries)], n=20)
        cpu_s, started = sum(server.cpu_times()[:2]), time.monotonic()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: ask(port, token, crawler, queries[n::4]), range(4)))
        rate = len(queries) / (time.monotonic() - started)
        cpu_ms = (sum(server.cpu_times()[:2]) - cpu_s) * 1000 / len(queries)
        figures = (ms[9], ms[18], rate, cpu_ms, server.memory_info().rss / 1e6)
        return [f"{figure:.1f}" for figure in figures]


def run(home, pages, count):
    backends = backends_at(home)
    manual = prepare(backends, "postgresql", MANUALS["postgresql"])
    questions = json.loads((QUESTIONS / "postgresql.json").read_text())
    queries = list(islice(cycle(question["query"] for question in questions), count))
    models = {"keywords": {"EMBEDDING_MODEL": "none"}, "with meaning": {}}
    rows = [
        [f"The manual, {k}", *measure(home, manual.name, m, queries)] for k, m in models.items()
    ]
    if pages:
        sections = sections_of(backends, manual)
        large, space = build(backends, pages, sections)
        rows += [
            [f"{pages:,}, {k}", *measure(home, large.name, m, queries)] for k, m in models.items()
        ]
        context = multiprocessing.get_context("spawn")
        indexed = context.Value("i", 0)
        arguments = (home, large.id, space, pages, sections, indexed)
        writer = context.Process(target=keep_indexing, args=arguments, daemon=True)
        writer.start()
        wait_until(lambda: indexed.value, "indexing goes on", 600)
        rows.append([f"{pages:,}, while indexing", *measure(home, large.name, {}, queries)])
        writer.kill()
        print(f"Pages indexed meanwhile: {indexed.value:,}")
    print_table(["", "Median ms", "p95 ms", "Queries/s", "CPU ms", "Memory MB"], *rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="keep the crawlers here for the next run")
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=800)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        try:
            run(arguments.home or Path(folder), arguments.pages, arguments.queries)
        finally:
            for server in () if arguments.home else local_servers(Path(folder)):
                server.stop()


if __name__ == "__main__":
    main()
