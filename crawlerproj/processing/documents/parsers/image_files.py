"""Reads an image's metadata and the text in it."""

import gzip
import io
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, islice

from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from crawlerproj.processing.documents.child_protocol import Reason
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing
from crawlerproj.processing.documents.parsers.exif import plain_exif
from crawlerproj.processing.documents.parsers.ocr import Ocr
from crawlerproj.processing.documents.parsers.xml_text import (
    Dialect,
    add_properties,
    add_text,
    events_of,
)

# Pillow knows many more, but they are not of the web, and EPS would start Ghostscript.
_FORMATS = ("AVIF", "BMP", "GIF", "ICO", "JPEG", "JPEG2000", "PNG", "TIFF", "WEBP")
_ICON = b"\0\0\1\0"
_MAX_DECODED_PIXELS = 50_000_000
_MIN_OCR_SIDE, _MIN_OCR_PIXELS = 32, 10_000
_MAX_UNPACKED_SVG_BYTES = 8 << 20
_SVG = Dialect(
    text_in=frozenset({"desc", "foreignObject", "text", "title"}),
    skipped=frozenset({"metadata", "script", "style"}),
    separators={**dict.fromkeys(("br", "desc", "div", "p", "text", "title"), "\n"), "tspan": " "},
)
_PIXELS = re.compile(r"(\d{1,9}(?:\.\d+)?)(?:px)?")


def read_image(body: bytes, media_type: str, draft: Draft) -> None:
    with _open(body, media_type) as image:
        name = "JPEG" if image.format == "MPO" else image.format  # Phones save JPEGs as MPO.
        draft.facts.update(format=name, width=image.width, height=image.height, exif={})
        with suppress(Exception):  # Damaged EXIF is common, and the picture is still good.
            # PNG's own `getexif` would decode every pixel.
            draft.facts["exif"] = plain_exif(Image.Image.getexif(image))
        ocr = Ocr(draft)
        if (
            ocr.why_unavailable
            or min(image.size) < _MIN_OCR_SIDE
            or math.prod(image.size) < _MIN_OCR_PIXELS
        ):
            return
        for _ in ImageSequence.Iterator(image) if name == "TIFF" else [image]:
            draft.add_line(ocr.text_of(lambda: _grey(image)))
            if ocr.finished:
                break


def _open(body: bytes, media_type: str) -> Image.Image:
    # Opening decodes only icons. For the rest we want the size even of a pixel bomb.
    Image.MAX_IMAGE_PIXELS = 1 << 22 if body.startswith(_ICON) else None
    Image.init()
    try:
        return Image.open(io.BytesIO(body), formats=[f for f in _FORMATS if f in Image.OPEN])
    except Image.DecompressionBombError:
        raise StopParsing(Reason.TOO_LARGE, "The icon has millions of pixels.") from None
    except UnidentifiedImageError:
        if media_type in map(Image.MIME.get, _FORMATS):
            raise StopParsing(Reason.BROKEN, f"The file is not a valid {media_type}.") from None
        raise StopParsing(
            Reason.UNSUPPORTED, f"There is no reader for this {media_type}."
        ) from None


def _grey(image: Image.Image) -> Image.Image:
    if math.prod(image.size) > _MAX_DECODED_PIXELS:
        raise StopParsing(Reason.TOO_LARGE, f"OCR takes at most {_MAX_DECODED_PIXELS:,} pixels.")
    image.draft("L", image.size)
    image.load()
    with suppress(Exception):  # Damaged EXIF must not prevent OCR.
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        return image.convert("I").point(lambda level: level / 256).convert("L")
    if not image.has_transparency_data:
        return image.convert("L")
    foreground = image.convert("RGBA")
    background = Image.new("L", image.size, "white")
    background.paste(foreground.convert("L"), mask=foreground)
    return background


def read_svg(body: bytes, draft: Draft) -> None:
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_MAX_UNPACKED_SVG_BYTES)
        if len(body) == _MAX_UNPACKED_SVG_BYTES:
            raise StopParsing(
                Reason.TOO_LARGE, f"The file unpacks to {len(body) >> 20} MiB or more."
            )
    events = events_of(io.BytesIO(body.lstrip()), draft)
    opening = list(islice(events, 8))  # A later title is that of a shape.
    _, root, attrs = opening[0]
    if root != "svg":
        raise StopParsing(Reason.BROKEN, "The file is not an SVG image.")
    draft.facts.update(format="SVG", exif={})
    _add_svg_size(attrs, draft)
    add_properties(opening, {"title": "title"}, draft)
    add_text(chain(opening, events), _SVG, draft)


def _add_svg_size(attrs: Mapping[str, str], draft: Draft) -> None:
    view_box = attrs.get("viewBox", "").replace(",", " ").split()[2:]
    for size in ([attrs.get("width", ""), attrs.get("height", "")], view_box):
        sides = [round(float(found[1])) for side in size if (found := _PIXELS.fullmatch(side))]
        if len(sides) == 2:
            draft.facts.update(width=sides[0], height=sides[1])
            return
