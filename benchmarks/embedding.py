"""Passages embedded in a CPU-second by crawlerproj and by fastembed, with the same model files.

Needs Debian's nginx-light and postgresql-doc-15. crawlerproj runs `process` on a crawl that lacks
only its vectors, so it also reads the passages, and stores and indexes the vectors, and its servers
count. fastembed gets the same passages from a file. All take turns, the median counts, and every
stored vector is compared with fastembed's.
"""

import argparse
import json
import shutil
import statistics
import sys
from collections import defaultdict
from contextlib import closing

import numpy as np

from benchmarks.nginx import SITES, find_nginx, served
from benchmarks.peers import python_with
from benchmarks.stack import CRAWLERPROJ, fresh_stack
from benchmarks.tables import print_table
from crawlerproj import Client
from crawlerproj.processing.backlog import catch_up_vectors, pages_after
from crawlerproj.processing.embedding.model_choice import model_tag
from crawlerproj.processing.embedding.model_config import ModelConfig
from crawlerproj.processing.embedding.model_files import TOKENIZER
from crawlerproj.processing.embedding.model_hub import DEFAULT_MODEL, find_model
from crawlerproj.processing.embedding.progress import progress_of
from crawlerproj.stores.search.parts import parts_of, vector_key

OURS = "crawlerproj"
PEERS = {"fastembed": [], "fastembed, one thread, batches of 1": ["1"]}
# A quantised network rounds differently in a batch, where other texts set the scale.
LEAST_COSINE_ALONE, LEAST_COSINE_IN_A_BATCH = 0.999, 0.9


def copy_of_the_model(folder):
    """Return the ONNX file, in a folder that gives fastembed our tokenizer and truncation."""
    files = find_model(DEFAULT_MODEL)
    folder.mkdir()
    shutil.copy(files.folder / TOKENIZER, folder)
    config = {"model_max_length": ModelConfig.of(files).most_tokens, "pad_token": "[PAD]"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return shutil.copy(files.weights, folder)


def embed_a_crawl(stack, urls):
    """Return the cost of embedding these pages, and the stored vector of each passage."""
    name = stack.s3.new_bucket()
    crawl = [*CRAWLERPROJ, "crawl", *urls, "--name", name, "--rate", "0", "--max-depth", "0"]
    stack.measure(crawl, CONTENT_STORE=f"s3://{name}", EMBEDDING_MODEL="none")
    cost = stack.measure([*CRAWLERPROJ, "process", name], CONTENT_STORE=f"s3://{name}")
    with closing(Client(settings=stack.env)) as client:
        backends, crawler = client._backends, client._crawler(name).id
        pages = [page for batch in pages_after(backends.records, crawler, 0) for page in batch]
        parts = (part for page in pages for part in parts_of(page))
        texts = {vector_key(text): text for part in parts for text in part.passages if text}
        progress = progress_of(backends.records, crawler, model_tag(backends.settings))
        stored = catch_up_vectors(backends, crawler, progress.space).get(texts)
    return cost, {text: np.frombuffer(stored[key], np.int8) for key, text in texts.items()}


def run_in_turns(stack, weights, urls, rounds):
    """Return the passages, the CPU seconds of each run, and each peer's cosines with ours."""
    texts_file, vectors_file = stack.folder / "texts.json", stack.folder / "vectors.npy"
    peer = [python_with("fastembed"), "-m", "benchmarks.fastembed_peer"]
    seconds, cosines = defaultdict(list), {}
    for _ in range(rounds):
        cost, vectors = embed_a_crawl(stack, urls)
        seconds[OURS].append(cost.total_s)
        texts_file.write_text(json.dumps(list(vectors)))
        ours = np.array(list(vectors.values()), np.float32)
        ours /= np.linalg.norm(ours, axis=1, keepdims=True)
        for name, arguments in PEERS.items():
            cost = stack.measure([*peer, weights, texts_file, vectors_file, *arguments])
            seconds[name].append(cost.crawler_s)
            cosines[name] = (ours * np.load(vectors_file)).sum(axis=1)
            least = LEAST_COSINE_ALONE if arguments else LEAST_COSINE_IN_A_BATCH
            assert cosines[name].min() > least, f"{name}: a cosine of {cosines[name].min()}"
    return list(vectors), seconds, cosines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each side")
    parser.add_argument("--pages", type=int, default=70, help="taken evenly from the manual")
    arguments, root = parser.parse_args(), SITES["postgresql-doc-15"]
    if not (find_nginx() and root.is_dir()):
        sys.exit("This needs: apt install nginx-light postgresql-doc-15")
    files = sorted(file.name for file in root.glob("*.html"))
    files = files[:: max(len(files) // arguments.pages, 1)][: arguments.pages]

    with fresh_stack() as stack, served(root, stack.folder) as start:
        stack.env["EMBEDDING_MODEL"] = DEFAULT_MODEL
        weights, site = copy_of_the_model(stack.folder / "model"), start.removesuffix("index.html")
        few, start_ups, _ = run_in_turns(stack, weights, [f"{site}legalnotice.html"], 3)
        urls = [site + file for file in files]
        passages, seconds, cosines = run_in_turns(stack, weights, urls, arguments.runs)

    count, rows = len(passages), []
    for name in (*PEERS, OURS):
        total_s, start_up_s = statistics.median(seconds[name]), statistics.median(start_ups[name])
        rows.append(
            (
                name,
                f"{count / total_s:.1f}",
                f"{count / max(seconds[name]):.1f}-{count / min(seconds[name]):.1f}",
                f"{start_up_s:.2f}",
                f"{(count - len(few)) / (total_s - start_up_s):.1f}",
                *(
                    f"{pick(cosines[name]):.4f}" if name in cosines else ""
                    for pick in (np.mean, min)
                ),
            )
        )
    length = statistics.mean(map(len, passages))
    print(f"{count:,} passages of {len(files)} pages, of {length:.0f} characters on average\n")
    heads = ("range", "start-up s", "once started", "mean cosine", "least")
    print_table(("", "passages a CPU-second", *heads), *rows)


if __name__ == "__main__":
    main()
