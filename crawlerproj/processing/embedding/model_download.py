"""Downloads a model from the Hugging Face hub, and gives up soon if the hub does not answer."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, RevisionNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.embedding.model_files import needed_files

logger = logging.getLogger(__name__)
FIRST_ANSWER_S = 5.0
LONGEST_STALL_S = 10.0
_T = TypeVar("_T")


class Download:
    def __init__(self, repository: str, cache: Path) -> None:
        self._repository, self._cache = repository, cache
        constants.HF_HUB_DISABLE_TELEMETRY = True
        # Progress is read from the disk, so the bytes must get there in small steps.
        constants.HF_HUB_DISABLE_XET = True
        constants.DOWNLOAD_CHUNK_SIZE = 64 * 1024
        if constants.HF_HUB_DISABLE_PROGRESS_BARS is None:
            disable_progress_bars()
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It warns at each retry.

    def probe(self, commit: str, file: str) -> None:
        """Raise if the hub cannot be reached. A download would retry and hide the cause."""
        url = hf_hub_url(self._repository, file, revision=commit)
        self._run(partial(get_hf_file_metadata, url, timeout=LONGEST_STALL_S), FIRST_ANSWER_S)

    def choose_files(self, revision: str | None) -> tuple[str, list[str]]:
        """Return the revision's commit, and those of its files that are needed."""
        ask = partial(HfApi().model_info, self._repository, revision=revision)
        info = self._run(partial(ask, timeout=LONGEST_STALL_S), FIRST_ANSWER_S)
        return str(info.sha), needed_files([each.rfilename for each in info.siblings or []])

    def fetch(self, commit: str, files: list[str]) -> None:
        logger.info("Downloading the model %s (once) into %s.", self._repository, self._cache)
        for file in files:
            download = partial(hf_hub_download, self._repository, file, revision=commit)
            self._run(download, LONGEST_STALL_S)

    def _run(self, call: Callable[[], _T], patience_s: float) -> _T:
        """Wait for the call as long as the cache grows, whichever process is filling it.

        The client's own timeouts can be set to any length, and it retries for minutes.
        """
        future = _in_background(call)
        size, grew_at = self._bytes_on_disk(), time.monotonic()
        while not wait([future], 0.2).done:
            if size != (size := self._bytes_on_disk()):
                grew_at = time.monotonic()
            elif time.monotonic() - grew_at > patience_s:
                raise Unavailable(f"{constants.ENDPOINT} sent nothing for {patience_s:g} seconds")
        if (error := future.exception()) is not None:
            raise Unavailable(_explain(error)) from error
        return future.result()

    def _bytes_on_disk(self) -> int:
        with suppress(OSError):  # A file is renamed when it is complete.
            return sum(file.stat().st_size for file in self._cache.glob("blobs/*"))
        return 0


def _in_background(call: Callable[[], _T]) -> Future[_T]:
    """Run the call in a daemon thread. An executor's thread would keep the process from ending."""
    future: Future[_T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="model-download", daemon=True).start()
    return future


def _explain(error: BaseException) -> str:
    hub = constants.ENDPOINT
    if constants.HF_HUB_OFFLINE:
        return "it has not been downloaded, and HF_HUB_OFFLINE is set"
    if isinstance(error, RevisionNotFoundError):
        return f"{hub} has no such revision of it"
    if not isinstance(error, HfHubHTTPError):
        return f"downloading it from {hub} failed ({str(error)[:200] or type(error).__name__})"
    if (status := error.response.status_code) in (401, 403, 404):
        return (
            f"there is no such folder, and {hub} has no such model or does not give access to it "
            f"(HTTP {status}). Check the name, or set HF_TOKEN for a private model"
        )
    return f"{hub} answered with HTTP {status}"
