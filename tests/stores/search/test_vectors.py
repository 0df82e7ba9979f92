"""The embedded vector index, and the index of an earlier release."""

import numpy as np
import tantivy

from crawlerproj.stores.search import open_index
from crawlerproj.stores.search.index_contract import VectorBatch
from tests.support.search_cases import Log, page

CRAWLER = "0123456789ab"
VECTORS = np.random.default_rng(0).integers(-127, 127, (400, 32), np.int8)


def batches(count):
    def after(position):
        for number in range(position + 1, count + 1):
            keys = range(10 * number - 10, 10 * number)
            yield VectorBatch(number, {key + 1: VECTORS[key].tobytes() for key in keys})

    return after


def test_a_reader_follows_a_writer_through_merges_and_a_damaged_file_is_rebuilt(tmp_path):
    writer, reader = (open_index(None, tmp_path).vectors(CRAWLER, "a") for _ in range(2))
    for count in range(1, 41):
        writer.catch_up(batches(count))
        newest = VECTORS[10 * count - 1].tobytes()
        assert (reader.position(), reader.nearest(newest, 3)[0]) == (count, 10 * count)
    assert reader.get(range(1000)) == {n + 1: row.tobytes() for n, row in enumerate(VECTORS)}
    files = sorted((tmp_path / "vectors" / CRAWLER / "a").iterdir())
    assert 1 < len(files) <= 5

    files[0].unlink()  # Cutting a file that is still mapped would kill this process.
    files[0].write_text("torn")
    index = open_index(None, tmp_path)
    fresh = index.vectors(CRAWLER, "a")
    assert fresh.position() == 0
    fresh.catch_up(batches(40))
    assert len(fresh.get(range(1000))) == 400
    index.drop(CRAWLER)
    assert (fresh.position(), list((tmp_path / "vectors").iterdir())) == (0, [])


def released_index(path, position):
    builder = tantivy.SchemaBuilder().add_text_field("key", tokenizer_name="raw")
    for name in ("title", "text"):
        builder.add_text_field(name, tokenizer_name="stemmer")
    builder.add_unsigned_field("position", stored=True)
    for name in ("shown", "entity"):
        builder.add_bytes_field(name, stored=True)
    path.mkdir()
    index = tantivy.Index(builder.build(), str(path))
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    index.register_tokenizer("stemmer", analyzer.filter(tantivy.Filter.stemmer("english")).build())
    document, mark = tantivy.Document(text="otters swim"), tantivy.Document(key="position-2")
    for value in ("/old", "page", "Old", "Otters swim."):
        document.add_bytes("shown", value.encode())
    mark.add_unsigned("position", position)
    with index.writer() as writer:
        writer.add_document(document)
        writer.add_document(mark)


def test_the_released_index_answers_until_its_successor_has_caught_up(tmp_path):
    index, log = open_index(None, tmp_path), Log(page("/new", "", "An otter"))
    released_index(tmp_path / log.crawler, position=2)
    assert index.can_answer(log.crawler) and log.hits(index, "otter")[0].highlights == [(0, 6)]
    assert log.into(index).urls(index, "swimming") == ["/old"]
    assert log.add(page("/b")).into(index).urls(index, "otter") == ["/new"]
    assert not (tmp_path / log.crawler).exists()
