"""How often a search puts the right page first, beside stock BM25 and beside vectors alone.

Needs Debian's nginx-light, postgresql-doc-15 and python3-doc. Embedding the manuals takes about
half an hour of CPU, so --home keeps them for the next run. The questions in benchmarks/questions/
are model-labelled. More FAQ files, in the format of german.json, may be named.
"""

import argparse
import html
import json
import os
import random
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import tantivy

from benchmarks.nginx import SITES, served
from benchmarks.stack import CRAWLERPROJ
from benchmarks.tables import print_table
from crawlerproj.control.operations import searching
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.core.policy.urls import target_of
from crawlerproj.processing.backlog import catch_up_index, pages_after
from crawlerproj.processing.embedding.meaning import ModelMeaning
from crawlerproj.processing.embedding.model_choice import loaded_model, model_tag
from crawlerproj.processing.embedding.progress import progress_of
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.local.local_servers import local_servers
from crawlerproj.stores.search.parts import parts_of, vector_key
from crawlerproj.stores.search.words import spaced

QUESTIONS = Path(__file__).parent / "questions"
MANUALS = {"postgresql": SITES["postgresql-doc-15"], "python": SITES["python3-doc"]}
STEMMERS = {"en": "english", "de": "german", "es": "spanish"}


def prepare(backends, name, root, *options):
    """Crawl the folder unless this home has it already, and embed whatever is left."""
    env = os.environ | {"CRAWLERPROJ_HOME": str(backends.settings.home)}
    if not backends.records.crawlers.find("default", name):
        with tempfile.TemporaryDirectory() as folder, served(root, Path(folder)) as url:
            crawl = ["crawl", url, "--name", name, "--rate", "0", "--no-process", *options]
            subprocess.run([*CRAWLERPROJ, *crawl], env=env, check=True, capture_output=True)
    subprocess.run([*CRAWLERPROJ, "process", name], env=env, check=True, capture_output=True)
    return backends.records.crawlers.get("default", name)


def help_site(folder, faqs):
    """Write one page for each FAQ, and return the questions."""
    chance, questions = random.Random(1), []
    for number, faq in enumerate(faqs["faqs"]):
        title, answer = html.escape(faq["question"]), html.escape(faq["answer"])
        (folder / f"{number}.html").write_text(
            f'<html lang="{faqs["language"]}"><meta charset="utf-8"><title>{title}</title>'
            f"<main><h1>{title}</h1><p>{answer}</p></main>"
        )
        for query in faq["asked_as"]:
            for kind, typed in (("reworded", query), ("mistyped", with_a_slip(query, chance))):
                questions.append({"query": typed, "kind": kind, "pages": [f"{number}.html"]})
    links = "".join(f'<a href="{n}.html">{n}</a>' for n in range(len(faqs["faqs"])))
    (folder / "index.html").write_text(f'<meta name="robots" content="noindex">{links}')
    return questions


def with_a_slip(query, chance):
    """Drop, double or swap a letter of the longest word."""
    word = max(query.split(), key=len)
    at = chance.randrange(1, max(len(word) - 2, 2))
    slips = ("", word[at : at + 1] * 2)
    typos = [word[:at] + slip + word[at + 1 :] for slip in slips]
    typos.append(word[:at] + word[at : at + 2][::-1] + word[at + 2 :])
    return query.replace(word, chance.choice(typos), 1)


def stock_bm25(pages, language):
    """Whole pages, with stemming and the title counted twice."""
    builder = tantivy.SchemaBuilder().add_text_field("url", stored=True)
    for field in ("title", "text"):
        builder.add_text_field(field, tokenizer_name="stems")
    index = tantivy.Index(builder.build())
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    stemmer = tantivy.Filter.stemmer(STEMMERS[language])
    index.register_tokenizer("stems", analyzer.filter(stemmer).build())
    with index.writer() as writer:
        for page in pages:
            fields = {"title": spaced(page.title), "text": spaced(page.text)}
            writer.add_document(tantivy.Document(url=page.url, **fields))
    index.reload()
    searcher = index.searcher()

    def search(query):
        parsed, _ = index.parse_query_lenient(
            spaced(query), ["title", "text"], field_boosts={"title": 2}
        )
        return [searcher.doc(address)["url"][0] for _, address in searcher.search(parsed, 3).hits]

    return search


def vectors_alone(pages, meaning):
    """The same vectors as ours, mixed in the same way, with no keywords and no corrections."""
    parts = defaultdict(list)
    for page in pages:
        for part in parts_of(page):
            keys = [vector_key(text) for text in part.passages if text]
            for key in keys:
                parts[key].append((page.url, keys))

    def search(query):
        vector = meaning.embed(query)
        found = [part for key in meaning.nearest(vector, 50) for part in parts[key]]
        near = meaning.similarities(vector, {key for _, keys in found for key in keys})
        scored = [(url, sorted(near[key] for key in keys)) for url, keys in found]
        scored.sort(key=lambda each: -0.7 * each[1][-1] - 0.3 * each[1][0])
        return list(dict.fromkeys(url for url, _ in scored))[:3]

    return search


def contenders(backends, crawler, language):
    records, settings = backends.records, backends.settings
    catch_up_index(backends, crawler.id)
    pages = [p for batch in pages_after(records, crawler.id, 0) for p in batch if not p.removed]
    space = progress_of(records, crawler.id, model_tag(settings)).space
    meaning = ModelMeaning(loaded_model(settings), backends.index.vectors(crawler.id, space))

    def urls(hits):
        return [hit.url for hit in hits]

    return {
        "BM25": stock_bm25(pages, language),
        "Vectors alone": vectors_alone(pages, meaning),
        "Ours, keywords": lambda q: urls(backends.index.search(crawler.id, SearchRequest(q, 3))),
        "Ours": lambda q: urls(searching.search(backends, crawler, SearchRequest(q, 3))),
    }


def is_right(urls, question, depth):
    if not question["pages"]:
        return not urls
    return any(target_of(url)[1:] in question["pages"] for url in urls[:depth])


def compare(name, searches, questions):
    found = {label: [search(q["query"]) for q in questions] for label, search in searches.items()}
    rows = []
    for kind in dict.fromkeys(question["kind"] for question in questions):
        places = [n for n, question in enumerate(questions) if question["kind"] == kind]
        shares = [
            [mean(is_right(urls[n], questions[n], depth) for n in places) for depth in (1, 3)]
            for urls in found.values()
        ]
        rows.append([kind, len(places), *(f"{first:.3f} ({top:.2f})" for first, top in shares)])
    print_table([f"{name}: first (top three)", "Queries", *found], *rows)


def run(backends, faq_files, manuals):
    for name in manuals:
        crawler = prepare(backends, name, MANUALS[name], "--exclude", "/_*")
        questions = json.loads((QUESTIONS / f"{name}.json").read_text())
        compare(name, contenders(backends, crawler, "en"), questions)
    for file in faq_files:
        faqs = json.loads(file.read_text())
        with tempfile.TemporaryDirectory() as folder:
            questions = help_site(Path(folder), faqs)
            crawler = prepare(backends, file.stem, Path(folder))
        compare(file.stem, contenders(backends, crawler, faqs["language"]), questions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faqs", nargs="*", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--manuals", nargs="*", choices=MANUALS, default=list(MANUALS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        home = arguments.home or Path(folder)
        try:
            backends = Backends(Settings.load({"CRAWLERPROJ_HOME": home}))
            run(
                backends,
                [QUESTIONS / "german.json", QUESTIONS / "spanish.json", *arguments.faqs],
                arguments.manuals,
            )
        finally:
            for server in () if arguments.home else local_servers(home):
                server.stop()


if __name__ == "__main__":
    main()
