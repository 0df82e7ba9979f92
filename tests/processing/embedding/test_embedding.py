"""Search by meaning, with the default model: what it finds, and how its vectors get there."""

import shutil

import pytest

from crawlerproj.control.operations.searching import search
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.core.policy.urls import target_of
from crawlerproj.processing.embedding import embedder
from crawlerproj.processing.embedding.model_choice import loaded_model, model_tag
from crawlerproj.processing.embedding.progress import pages_to_embed, progress_of
from crawlerproj.stores.backends import Backends
from tests.support.servers import free_port, wait_until
from tests.support.site import html

HELP = {
    "/warranty": ("Warranty", "Every kettle is covered against defects for two years."),
    "/returns": ("Returns", "We refund the full price of unused goods within thirty days."),
    "/jobs": ("Careers", "We are hiring welders and an accountant for part KX-200."),
}


def article(title, *paragraphs):
    text = "".join(f"<h2>Part {n}</h2><p>{p}</p>" for n, p in enumerate(paragraphs[1:], 2))
    return f'<html lang="en"><title>{title}</title><h1>{title}</h1><p>{paragraphs[0]}</p>{text}'


@pytest.fixture
def site(serve):
    return serve({"/": html("Home", *HELP)} | {path: article(*p) for path, p in HELP.items()})


@pytest.fixture
def backends(cli):
    backends = Backends(Settings(crawlerproj_home=cli.home))
    cli.processes = True
    yield backends
    backends.close()


@pytest.fixture
def embedded(backends, monkeypatch):
    """The passages that the model is given, in order."""
    model, passages = loaded_model(backends.settings), []
    embed = model.embed_passage
    monkeypatch.setattr(model, "embed_passage", lambda text: passages.append(text) or embed(text))
    return passages


def found(backends, cli, query, **options):
    crawler = backends.records.crawlers.get("default", cli.name)
    hits = search(backends, crawler, SearchRequest(query), **options)
    return [target_of(hit.url) for hit in hits]


def embed_all(backends, cli):
    crawler = backends.records.crawlers.get("default", cli.name).id
    while pages_to_embed(backends.records, backends.settings, crawler):
        assert embedder.embed_for_a_while(backends, crawler, 60, threads=1)
    return progress_of(backends.records, crawler, model_tag(backends.settings))


def test_a_crawl_is_found_by_meaning_and_nonsense_finds_nothing(cli, site, backends):
    del cli.env["EMBEDDING_MODEL"]
    site.routes["/warranty"] = article("Stoves", "We hire out stoves by the day.")
    cli.crawl(site.url)
    assert (found(backends, cli, "employment"), found(backends, cli, "tents")) == (["/jobs"], [])
    assert found(backends, cli, "how do I get my money back")[0] == "/returns"
    assert found(backends, cli, "emplyoment opportunities") == ["/jobs"]
    assert found(backends, cli, "kx-200") == ["/jobs"]
    for nonsense in ("photosynthesis in algae", "xqzzy wvbnk", "KX-201"):
        assert found(backends, cli, nonsense) == [], nonsense


def test_heads_come_first_and_an_unchanged_chunk_is_never_embedded_again(
    cli, site, backends, embedded, monkeypatch
):
    site.routes["/jobs"] = article("Careers", "We are hiring.", "Apply by post.", "Pay is good.")
    cli.crawl(site.url)
    assert found(backends, cli, "hiring") == ["/jobs"]
    first = embed_all(backends, cli)
    has_a_body = ["\n" in passage for passage in embedded]
    assert has_a_body == sorted(has_a_body) and len(embedded) == len(set(embedded)) == first.vectors

    site.routes["/jobs"] = article("Careers", "We are hiring.", "Apply online.", "Pay is good.")
    cli.crawl(site.url)
    shutil.rmtree(cli.home / "search" / "vectors")
    embedded.clear()
    monkeypatch.setattr(embedder, "_FEWEST_WORTH_A_COUNT", -1000)
    tidied = embed_all(backends, cli)
    assert embedded == ["Part 2\nApply online."]
    assert tidied.space != first.space and tidied.vectors == first.vectors
    assert found(backends, cli, "employment opportunities") == ["/jobs"]


@pytest.mark.long
def test_brands_take_turns_however_many_crawlers_they_have(lone_cli, site):
    cli = lone_cli
    for brand, name in (("big", "a"), ("big", "b"), ("big", "c"), ("small", "d")):
        cli.run("crawl", site.url + "jobs", "--brand", brand, "--name", name, "--rate", "0")
    records, tag = cli.backends.records, model_tag(Settings())
    del cli.env["EMBEDDING_MODEL"]
    cli.start("process")
    wait_until(lambda: not records.processing.lacking("embedded", tag), "all are embedded")
    crawlers = records.crawlers.of_brand(None)
    last = max(crawlers, key=lambda crawler: progress_of(records, crawler.id, tag).at)
    assert last.brand == "big"


def test_without_the_model_keywords_work_and_that_is_said_once(cli, site, backends):
    cli.env |= {"HF_HOME": str(cli.folder), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    del cli.env["EMBEDDING_MODEL"]
    report = cli.crawl(site.url)
    assert report.code == 0 and report.stderr.count("Search works by keywords only") == 1
    assert cli.run("search", cli.name, "refund", "--json").json[0]["title"] == "Returns"


def test_a_search_answers_from_the_index_that_it_has(cli, site, backends, caplog):
    cli.crawl(site.url)
    site.routes["/jobs"] = article("Careers", "We need a blacksmith.")
    cli.env["CRAWLERPROJ_HOME"] = str(cli.folder)  # Another machine, with the same servers.
    cli.env |= {"MONGO_URI": backends._local_mongo.start(), "REDIS_URL": backends.redis.url}
    cli.env["CONTENT_STORE"] = str(cli.home / "content")
    cli.crawl(site.url)
    crawler = backends.records.crawlers.get("default", cli.name)
    lock = cli.home / "search" / "locks" / crawler.id[-2:]
    lock.unlink()
    lock.mkdir()  # Now nothing can be written, as on a full disk.
    try:
        assert found(backends, cli, "welders") == ["/jobs"]
        assert "an index that is behind" in caplog.text
    finally:
        lock.rmdir()
    assert found(backends, cli, "blacksmith") == ["/jobs"]
