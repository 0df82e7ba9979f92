"""Removes the characters that a browser draws as nothing, or as a picture from an icon font."""

import re

# Thai, Lao, Burmese and Khmer mark the ends of words with zero-width spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_ICONS = "\ue000-\uf8ff\U000f0000-\U0010ffff"
_ANY = re.compile(f"[\xad\u200b-\u200d\u2060\ufeff{_ICONS}]")
# The joiners shape emoji and scripts such as Persian, but do nothing after ASCII.
_INVISIBLE = re.compile(
    f"[\xad\u2060\ufeff]|(?<![{_UNSPACED}])\u200b|(?<![^\0-\xff])[\u200c\u200d]++"
)
_ICON = re.compile(f"[{_ICONS}]+")


def without_invisibles(text: str) -> str:
    if text.isascii() or not _ANY.search(text):
        return text
    return _ICON.sub(" ", _INVISIBLE.sub("", text))
