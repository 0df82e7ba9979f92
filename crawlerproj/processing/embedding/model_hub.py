"""Finds a model by its name: in a folder, in the Hugging Face cache, or on the hub."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import platformdirs
from huggingface_hub import constants

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.embedding.model_files import TOKENIZER, ModelFiles, files_in_folder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_WEIGHTS = "onnx/model_quantized.onnx"
_DEFAULT_SHA256 = {
    _DEFAULT_WEIGHTS: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_HUB_NAME = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\S+))?", re.ASCII)


def find_model(name: str) -> ModelFiles:
    """Return the model's files. The hub is asked only if they have not been downloaded yet."""
    if name in (DEFAULT_MODEL, f"{DEFAULT_MODEL}@{DEFAULT_COMMIT}"):
        return _default_model()
    if name and (folder := Path(name).expanduser()).is_dir():
        return files_in_folder(folder)
    if parts := _HUB_NAME.fullmatch(name):
        return _other_model(name, repository=parts[1], revision=parts[2])
    raise Unavailable("it is neither an existing folder nor a hub name such as owner/model")


def _default_model() -> ModelFiles:
    cache, files = _cache_of(DEFAULT_MODEL), list(_DEFAULT_SHA256)
    folder = cache / "snapshots" / DEFAULT_COMMIT
    if not _has_all(folder, files):
        # The hub's client takes as long to import as the model takes to load.
        from crawlerproj.processing.embedding.model_download import Download

        download = Download(DEFAULT_MODEL, cache)
        download.probe(DEFAULT_COMMIT, TOKENIZER)
        download.fetch(DEFAULT_COMMIT, files)
    for file, expected in _DEFAULT_SHA256.items():
        with (folder / file).open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != expected:
                raise Unavailable(
                    f"its {file} does not have the expected SHA-256 hash, so it is damaged or "
                    f"was replaced. Delete {cache} to download it again"
                )
    return ModelFiles(DEFAULT_MODEL, folder, folder / _DEFAULT_WEIGHTS, is_default=True)


def _other_model(name: str, *, repository: str, revision: str | None) -> ModelFiles:
    # Other programs share the hub's cache, and may fetch a part of a model or a newer commit.
    # This record keeps the name on the files that the stored vectors were made with.
    record = platformdirs.user_cache_path("crawlerproj") / "models" / f"{quote(name, '')}.json"
    cache, commit, files = _cache_of(repository), "", []
    with suppress(OSError, ValueError):
        commit, *files = json.loads(record.read_bytes())
    if not (files and _has_all(cache / "snapshots" / commit, files)):
        from crawlerproj.processing.embedding.model_download import Download

        download = Download(repository, cache)
        commit, files = download.choose_files(commit or revision)
        download.fetch(commit, files)
        with suppress(OSError):
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps([commit, *files]))
    folder = cache / "snapshots" / commit
    return ModelFiles(repository, folder, folder / files[0])


def _cache_of(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")


def _has_all(folder: Path, files: list[str]) -> bool:
    return all((folder / file).is_file() for file in files)
