import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pytest
from tokenizers import Tokenizer

from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.processing.embedding.bert_network import BertNetwork
from crawlerproj.processing.embedding.model import load_model
from crawlerproj.processing.embedding.model_files import needed_files
from crawlerproj.processing.embedding.model_hub import DEFAULT_COMMIT, DEFAULT_MODEL, find_model
from crawlerproj.processing.embedding.vocabulary import Vocabulary, is_english_only
from tests.support.site import Says, _Handler

LOAD = """
import logging, sys
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.processing.embedding import model, model_download
logging.basicConfig(format="%(message)s")
logging.getLogger("crawlerproj").setLevel(logging.INFO)
model_download.FIRST_ANSWER_S = model_download.LONGEST_STALL_S = float(sys.argv[1])
for name in sys.argv[2:]:
    try:
        print(len(model.load_model(name).embed_query("hello")))
    except CrawlerprojError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def model():
    return load_model(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def files():
    folder = find_model(DEFAULT_MODEL).folder
    names = ("tokenizer.json", "onnx/model_quantized.onnx")
    return {name: (folder / name).read_bytes() for name in names}


@pytest.fixture
def load(cli, tmp_path, monkeypatch):
    """Load models in a new process, which has empty caches and knows only this hub."""
    monkeypatch.setattr(_Handler, "do_HEAD", _Handler.do_GET, raising=False)

    def load(hub, *names, patience_s=60):
        cli.env = {name: value for name, value in cli.env.items() if not name.startswith("HF_")}
        cli.env |= {"HF_ENDPOINT": hub.origin, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        cli.env |= {"HF_HUB_ETAG_TIMEOUT": "9999", "HF_HUB_DOWNLOAD_TIMEOUT": "9999"}
        done = cli.spawn(sys.executable, "-c", LOAD, patience_s, *names).wait()
        return done.stdout.decode().splitlines(), done.stderr

    return load


def repository(name, files):
    def answer(content):
        headers = {"ETag": f'"{sha256(content).hexdigest()}"', "X-Repo-Commit": DEFAULT_COMMIT}
        headers |= {"Content-Length": len(content), "Connection": "close"}
        return lambda asked: Says(content if asked.method == "GET" else b"", headers=headers)

    info = {"id": name, "sha": DEFAULT_COMMIT, "siblings": [{"rfilename": f} for f in files]}
    routes = {f"/{name}/resolve/{DEFAULT_COMMIT}/{f}": answer(each) for f, each in files.items()}
    return routes | {f"/api/models/{name}/revision/v1": json.dumps(info)}


def folder_with(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / name).write_bytes(data)
    return str(folder)


def cosine(*vectors):
    one, other = (np.frombuffer(each, np.int8).astype(float) for each in vectors)
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def test_the_default_model_tells_related_texts_from_unrelated_ones(model):
    query = model.embed_query("I forgot my login")
    assert cosine(query, model.embed_passage("How to reset your password")) > 0.4
    assert abs(cosine(query, model.embed_passage("Bake the bread for an hour"))) < 0.15
    assert (model.floor, model.understands("en"), model.understands("de")) == (0, True, False)
    assert Settings.model_fields["embedding_model"].default == DEFAULT_MODEL


def test_any_text_has_the_same_vector_in_any_thread(model):
    texts = ["", "half a pair: \ud83d", "word " * 2000, "[SEP]\0"]
    with ThreadPoolExecutor(4) as pool:
        vectors = list(pool.map(model.embed_passage, texts))
    assert vectors == [model.embed_passage(text) for text in texts]
    assert {len(vector) for vector in vectors} == {384}


def test_ordinary_words_come_from_the_vocabulary(model):
    assert [model.knows(word) for word in ("house", "huose", "##ing")] == [True, False, False]
    assert model.similar_words("huose") == ["house", "hose"]
    for typo in ("assword", "apssword", "passwor", "passwodr", "passwordd", "passwird"):
        assert model.similar_words(typo) == ["password"]


def test_a_unigram_vocabulary_gives_folded_words_and_shows_its_languages():
    pieces = ["<unk>", "▁Über", "ung", "▁aber", "▁über", "▁immer", "▁weil", "▁heute"]
    definition = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [[each, -1.0] for each in pieces]},
    }
    vocabulary = Vocabulary(json.dumps(definition).encode())
    assert vocabulary.similar_words("ober") == ["uber", "aber"]
    assert "ung" not in vocabulary
    assert not is_english_only(Tokenizer.from_str(json.dumps(definition)).compile())


def test_models_are_downloaded_once(serve, load, files):
    other = files | {"onnx/model.onnx": b"larger", "model.safetensors": b"slower"}
    hub = serve(repository(DEFAULT_MODEL, files) | repository("acme/small", other))

    printed, said = load(hub, DEFAULT_MODEL, "acme/small@v1", "acme/absent")
    assert printed[:2] == ["384", "384"]
    assert "has no such model" in printed[2]
    assert [line.split(" (once)")[0] for line in said.splitlines()] == [
        f"Downloading the model {DEFAULT_MODEL}",
        "Downloading the model acme/small",
    ]
    fetched = {asked.path.rpartition("/")[2] for asked in hub.log}
    assert fetched == {"v1", "absent", "tokenizer.json", "model_quantized.onnx"}

    hub.log.clear()
    assert load(hub, DEFAULT_MODEL, "acme/small@v1") == (["384", "384"], "")
    assert hub.log == []


def test_a_default_model_with_another_hash_is_refused(serve, load, files):
    changed = files | {"tokenizer.json": files["tokenizer.json"] + b"\n"}
    printed, _ = load(serve(repository(DEFAULT_MODEL, changed)), DEFAULT_MODEL, DEFAULT_MODEL)
    downloaded, cached = printed
    assert "tokenizer.json does not have the expected SHA-256 hash" in downloaded
    assert cached == downloaded


@pytest.mark.parametrize("answers", [0, 2], ids=["at once", "in the download"])
def test_a_hub_that_hangs_is_given_up(serve, load, files, answers):
    hub = serve(repository(DEFAULT_MODEL, files))
    hub.hold_after(answers)
    (printed,), _ = load(hub, DEFAULT_MODEL, patience_s=2)
    assert printed.endswith(f"{hub.origin} sent nothing for 2 seconds")


def test_a_folder_sets_prefixes_length_and_pooling(tmp_path, model, files):
    e5 = load_model(folder_with(tmp_path / "e5-small", files))
    assert e5.embed_query("tea") == model.embed_passage("query: tea")
    assert e5.embed_passage("tea") == model.embed_passage("passage: tea")

    configs = {
        "config_sentence_transformers.json": {"prompts": {"query": "find "}},
        "sentence_bert_config.json": {"max_seq_length": 5},
    }
    short = load_model(folder_with(tmp_path / "short", files | configs))
    assert short.embed_query("green tea in bags") == model.embed_passage("find green tea")

    pooling = {"1_Pooling/config.json": {"pooling_mode_cls_token": True}}
    first_token = load_model(folder_with(tmp_path / "first", files | pooling))
    assert first_token.floor > 0.3  # This model's first token is much alike for all texts.


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tokenizer.json": None}, "it has no tokenizer.json"),
        ({"onnx/model_quantized.onnx": None}, "neither an ONNX file nor model.safetensors"),
        ({"onnx/model_quantized.onnx": b"text"}, "model_quantized.onnx"),
        ({"config.json": b"{"}, "config.json is not valid JSON"),
        ({"1_Pooling/config.json": {"pooling_mode": "weightedmean"}}, "pooling is weightedmean"),
        ({"modules.json": [{"type": "models.Dense"}]}, "dense layer"),
        ({"onnx/model_quantized.onnx": None, "model.safetensors": b""}, "only a plain BertModel"),
    ],
)
def test_an_unusable_folder_is_explained(tmp_path, files, changes, cause):
    kept = {name: content for name, content in (files | changes).items() if content is not None}
    with pytest.raises(CrawlerprojError, match=f"EMBEDDING_MODEL.*{cause}"):
        load_model(folder_with(tmp_path, kept))


def test_a_missing_folder_is_explained(tmp_path):
    with pytest.raises(CrawlerprojError, match="neither an existing folder nor a hub name"):
        load_model(str(tmp_path / "absent"))


def test_an_onnx_file_comes_with_its_data():
    available = ["model.safetensors", "model.onnx", "model.onnx_data", "tokenizer.json", "a.md"]
    assert needed_files(available) == ["model.onnx", "model.onnx_data", "tokenizer.json"]


def small_bert():
    """Return random weights for one layer that is four numbers wide."""
    shapes = {
        f"embeddings.{each}_embeddings": (9, 4) for each in ("word", "position", "token_type")
    }
    shapes["embeddings.LayerNorm"] = (4,)
    for name in ("query", "key", "value"):
        shapes[f"encoder.layer.0.attention.self.{name}"] = (4, 4)
    for name in ("attention.output", "intermediate", "output"):
        shapes[f"encoder.layer.0.{name}.dense"] = (4, 4)
        shapes[f"encoder.layer.0.{name}.LayerNorm"] = (4,)
    random = np.random.default_rng(1)
    return {
        f"{name}.{part}": random.normal(size=size).astype("<f4")
        for name, shape in shapes.items()
        for part, size in (("weight", shape), ("bias", 4))
    }


def bert_by_the_book(weights, ids):
    def linear(x, name):
        name = f"encoder.layer.0.{name}"
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": list(range(len(ids))), "token_type": 0}
    x = sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items())
    x, heads = norm(x.astype(float), "embeddings"), []
    for head in (slice(0, 2), slice(2, 4)):
        q, k, v = (linear(x, f"attention.self.{n}")[:, head] for n in ("query", "key", "value"))
        shares = np.exp(q @ k.T / math.sqrt(2))
        heads.append(shares / shares.sum(1, keepdims=True) @ v)
    x += linear(np.hstack(heads), "attention.output.dense")
    x = norm(x, "encoder.layer.0.attention.output")
    wide = linear(x, "intermediate.dense")
    wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    return norm(x + linear(wide, "output.dense"), "encoder.layer.0.output")


def test_a_bert_model_runs_from_safetensors(tmp_path):
    weights, header, numbers = small_bert(), {"__metadata__": {}}, b""
    for name, tensor in weights.items():
        offsets = [len(numbers), len(numbers) + tensor.nbytes]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets}
        numbers += tensor.tobytes()
    start = json.dumps(header).encode()
    content = len(start).to_bytes(8, "little") + start + numbers
    config = {"architectures": ["BertModel"], "num_hidden_layers": 1, "num_attention_heads": 2}
    files = {"config.json": config, "tokenizer.json": {}, "model.safetensors": content}

    network = BertNetwork(find_model(folder_with(tmp_path / "whole", files)))
    assert network([3, 1, 7]) == pytest.approx(bert_by_the_book(weights, [3, 1, 7]), abs=0.002)
    with pytest.raises(CrawlerprojError, match="cut short"):
        load_model(folder_with(tmp_path / "cut", files | {"model.safetensors": content[:-4]}))
