"""Converts the commonly wanted EXIF fields to plain values."""

import math
from contextlib import suppress
from numbers import Real

from PIL.ExifTags import GPS, IFD, Base
from PIL.Image import Exif

from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.documents.parsers.draft import one_line

_TAGS = (
    Base.Artist, Base.Copyright, Base.DateTime, Base.DateTimeOriginal, Base.ExposureTime,
    Base.FNumber, Base.FocalLength, Base.ISOSpeedRatings, Base.ImageDescription, Base.LensModel,
    Base.Make, Base.Model, Base.Orientation, Base.Software,
)  # fmt: skip
_COORDINATES = ((GPS.GPSLatitude, GPS.GPSLatitudeRef), (GPS.GPSLongitude, GPS.GPSLongitudeRef))


def plain_exif(exif: Exif) -> dict[str, JSON]:
    values = {**exif, **exif.get_ifd(IFD.Exif)}
    fields = {tag.name: _plain(values.get(tag)) for tag in _TAGS}
    position = exif.get_ifd(IFD.GPSInfo)
    for tag, side in _COORDINATES:
        with suppress(KeyError, TypeError, ValueError):
            degrees, minutes, seconds = map(float, position[tag])
            sign = -1 if position.get(side) in ("S", "W") else 1
            fields[tag.name] = _plain(sign * (degrees + minutes / 60 + seconds / 3600))
    return {name: value for name, value in fields.items() if value is not None}


def _plain(value: object) -> JSON:
    if isinstance(value, str):
        with suppress(UnicodeError):  # Pillow assumes Latin-1, but most programs write UTF-8.
            return one_line(value.encode("latin-1").decode()) or None
        return one_line(value) or None
    if isinstance(value, int):
        return value if abs(value) < 1 << 63 else None
    if isinstance(value, Real) and math.isfinite(number := float(value)):
        return round(number, 7)
    return None
