"""Reads a PDF's text layer, and uses OCR for pages that have none."""

import math
import re
from contextlib import closing
from itertools import groupby
from statistics import median

import pypdfium2 as pdfium
from PIL.Image import Image

from crawlerproj.processing.documents.child_protocol import Problem, Reason
from crawlerproj.processing.documents.parsers.draft import Draft, encrypted
from crawlerproj.processing.documents.parsers.ocr import MAX_PIXELS, Ocr

_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
_OCR_PIXELS_PER_POINT = 200 / 72
# Letters that were turned into outlines are an object each; a blank page has a few at most.
_MANY_OBJECTS = 50
_SEARCHED_CHARACTERS = 3000
_HEADING_SCALE = 1.15
_LONGEST_HEADING = 200
# A line is measured at its second character, since the first may be a drop cap.
_WORDY_LINE = re.compile(r"(?=[^\r\n]{0,20}[^\W\d]{3})\w[^\r\n]*+")
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6})?(Z|[+-]\d\d'?(?:\d\d)?)?")


def read_pdf(body: bytes, draft: Draft) -> None:
    draft.facts["format"] = "PDF"
    try:
        document = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise encrypted() from None
        raise
    with closing(document):
        draft.facts["pages"] = len(document)
        _add_properties(document, draft)
        ocr = Ocr(draft)
        for index in range(len(document)):
            try:
                with closing(document[index]) as page:
                    if index == 0 and "title" not in draft.facts:
                        draft.describe("title", _heading_of(page))
                    draft.add_line(_text_of(page, ocr, draft))
            except pdfium.PdfiumError:
                draft.problem = Problem(Reason.BROKEN, f"Page {index + 1} is damaged.")
                draft.check_time()


def _text_of(page: pdfium.PdfPage, ocr: Ocr, draft: Draft) -> str:
    with closing(page.get_textpage()) as layer:
        text: str = layer.get_text_range().replace("\r\n", "\n")
    if text.strip() or not _shows_something(page):
        return text
    if ocr.why_unavailable:
        draft.problem = Problem(
            Reason.NEEDS_OCR, f"Pages have no text layer. {ocr.why_unavailable}"
        )
        return ""
    return ocr.text_of(lambda: _picture_of(page))


def _heading_of(page: pdfium.PdfPage) -> str:
    """Return the first run of lines in the page's largest type, if it stands out from the rest."""
    with closing(page.get_textpage()) as layer:
        text: str = layer.get_text_range()[:_SEARCHED_CHARACTERS]
        lines = [(_height(layer, line.start() + 1), line[0]) for line in _WORDY_LINE.finditer(text)]
    heights = [height for height, line in lines for _ in line]
    if not heights or (largest := max(heights)) < _HEADING_SCALE * median(heights):
        return ""
    runs = groupby(lines, lambda line: line[0] >= 0.95 * largest)
    heading = " ".join(line for _, line in next(run for is_large, run in runs if is_large))
    return heading if len(heading) <= _LONGEST_HEADING else ""


def _height(layer: pdfium.PdfTextPage, position: int) -> float:
    index = pdfium.raw.FPDFText_GetCharIndexFromTextIndex(layer, position)
    # The font's size is often 1, and the matrix scales it.
    matrix = pdfium.raw.FS_MATRIX()
    pdfium.raw.FPDFText_GetMatrix(layer, index, matrix)
    return float(pdfium.raw.FPDFText_GetFontSize(layer, index)) * math.hypot(matrix.c, matrix.d)


def _shows_something(page: pdfium.PdfPage) -> bool:
    return any(
        item.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE or count >= _MANY_OBJECTS
        for count, item in enumerate(page.get_objects())
    )


def _picture_of(page: pdfium.PdfPage) -> Image:
    scale = min(_OCR_PIXELS_PER_POINT, math.sqrt(MAX_PIXELS / math.prod(page.get_size())))
    with closing(page.render(scale=scale, grayscale=True)) as bitmap:
        picture: Image = bitmap.to_pil().copy()
    return picture


def _add_properties(document: pdfium.PdfDocument, draft: Draft) -> None:
    def value_of(key: str) -> str:
        try:
            return str(document.get_metadata_value(key))
        except UnicodeError:
            return ""

    draft.describe("title", value_of("Title"))
    draft.describe("author", value_of("Author"))
    for name, key in (("created", "CreationDate"), ("modified", "ModDate")):
        if found := _DATE.match(value_of(key)):
            day, time, zone = found.groups("")
            draft.date(name, f"{day}T{time or '00'}" + zone.replace("'", ""))
