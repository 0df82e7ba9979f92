"""Reads the text in images with the Tesseract program."""

import io
import math
import shutil
import signal
import subprocess
import time
from collections.abc import Callable

from PIL import Image

from crawlerproj.processing.documents.child_protocol import Problem, Reason
from crawlerproj.processing.documents.parsers.draft import Draft

MAX_PIXELS = 9_000_000  # This fits an A4 page at 300 dpi.
# The cap on pages comes from the limit and not from the clock, so that results repeat.
_SECONDS_PER_PAGE = 6
# The rest of the time is for later pages that have a text layer.
_SHARE_OF_TIME = 0.8
_KILLED = (-signal.SIGKILL, -signal.SIGTERM)


class Ocr:
    """Runs OCR on the pages of one file, and records any failure as the draft's problem."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._deadline = draft.started + draft.limits.seconds * _SHARE_OF_TIME
        self._max_pages = max(1, int(draft.limits.seconds // _SECONDS_PER_PAGE))
        self._pages = 0
        self.finished = False
        self.why_unavailable: str | None = None
        if not draft.limits.ocr:
            self.why_unavailable = "OCR is turned off."
        elif not shutil.which("tesseract"):
            self.why_unavailable = "Install Tesseract (apt install tesseract-ocr) to read them."

    def text_of(self, picture: Callable[[], Image.Image]) -> str:
        if self.finished:
            return ""
        if self._pages == self._max_pages:
            return self._give_up(Reason.TRUNCATED, f"OCR stops after {self._pages} page(s).")
        pixels = _as_input(picture())
        try:
            run = subprocess.run(
                ["tesseract", "stdin", "stdout", "-l", self._draft.limits.ocr_languages],
                input=pixels,
                capture_output=True,
                timeout=self._deadline - time.monotonic(),
            )
        except subprocess.TimeoutExpired:
            return self._give_up(
                Reason.TIMEOUT, f"OCR ran out of time after {self._pages} page(s)."
            )
        except OSError as error:
            return self._give_up(Reason.NEEDS_OCR, f"Tesseract cannot start: {error.strerror}")
        if run.returncode in _KILLED:
            signal.raise_signal(-run.returncode)  # The parent then tries the file again.
        stderr = run.stderr.decode(errors="replace")
        if run.returncode and ("bad_alloc" in stderr or "malloc" in stderr):
            raise MemoryError
        if "Failed loading language" in stderr:
            detail = f"Install Tesseract's data for {self._draft.limits.ocr_languages}."
            self._draft.problem = Problem(Reason.NEEDS_OCR, detail)
            self.finished = bool(run.returncode)
        elif run.returncode:
            return self._give_up(Reason.NEEDS_OCR, f"Tesseract failed: {stderr[-200:]}")
        if not run.returncode:
            self._pages += 1
            self._draft.facts["ocr_pages"] = self._pages
        return run.stdout.decode(errors="replace")

    def _give_up(self, reason: Reason, detail: str) -> str:
        self._draft.problem = Problem(reason, detail)
        self.finished = True
        return ""


def _as_input(picture: Image.Image) -> bytes:
    """Return plain pixels, since Tesseract might take a site's own bytes for file names."""
    scale = min(math.sqrt(MAX_PIXELS / math.prod(picture.size)), 30_000 / max(picture.size))
    if scale < 1:
        picture = picture.resize(
            (int(picture.width * scale) or 1, int(picture.height * scale) or 1)
        )
    file = io.BytesIO()
    picture.save(file, "PPM")
    return file.getvalue()
