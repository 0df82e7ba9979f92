"""Takes a URL apart for the action rules: what it names, what it is applied to, where it lies."""

import re
from enum import Enum, auto
from urllib.parse import parse_qsl, unquote

from crawlerproj.core.policy.action_words import word_set
from crawlerproj.core.policy.urls import target_of

# A manual names its pages after commands at any depth, as in /handbook/git/revert.
_MANUALS = word_set("""
    cli command commands doc docs documentation faq faqs glossary guide guides handbook hc help
    hilfe howto kb knowledge learn man manual ref reference sql tutorial tutorials
""")
# In a collection, only the next segment is a title: /wiki/Delete, but not /wiki/Main/delete.
_COLLECTIONS = word_set("""
    article articles author authors blog catalog category categories collections library news
    product products shop support tag tags topic topics wiki
""")
_FILE = re.compile(
    r".+\.(?:7z|avif|bmp|css|csv|docx?|epub|gif|gz|ico|jpe?g|m?js|map|md|mov|mp[34]|od[pst]|pdf|png"
    r"|pptx?|rst|rtf|svg|tar|tiff?|ttf|txt|wav|web[mp]|woff2?|xlsx?|zip)",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"\.[a-z]\w{1,5}$", re.IGNORECASE)
_ID = re.compile(r"\d+|[0-9a-f-]{24,}|[a-z]{1,10}[-_]\d+", re.IGNORECASE)
_ID_PARAMETER = re.compile(r"\w*ids?(?:\[\d*\])?|pk|item|post|user")
# These parameters choose how a page is shown, and name nothing that a verb could apply to.
_VIEW_PARAMETER = re.compile(r"amp|highlight|hl|lang\w*|locale|paged?|ref|sort|tab|utm_\w+|version")
_DATE_FOLDERS = re.compile(r"/(?:19|20)\d\d/[01]?\d(?:/[0-3]?\d)?(?=/)")
_LANGUAGE_FOLDER = re.compile(r"^/[a-z]{2}(?:[-_][A-Za-z]{2})?(?=/.)")
_VIEW_SUFFIX = re.compile(r"/(?:page/\d+|feed|amp)/?$")


class Place(Enum):
    """What the folders before a path segment say about it."""

    MANUAL = auto()
    TITLE = auto()
    UNDER_A_TITLE = auto()
    OTHER = auto()


class UrlParts:
    def __init__(self, url: str) -> None:
        path, _, query = target_of(url).partition("?")
        # The folders of a dated permalink are no ids, and what follows them is a title.
        path = _VIEW_SUFFIX.sub("", _DATE_FOLDERS.sub("/blog", path))
        self.segments = [unquote(part).partition(";")[0] for part in path.split("/") if part]
        # The position of the first segment that is not a language, such as /en/.
        self.top = 1 if _LANGUAGE_FOLDER.match(path) else 0
        self.parameters = parse_qsl(query.replace(";", "&"), keep_blank_values=True)
        names = [name.lower() for name, _ in self.parameters]
        self.has_arguments = not all(map(_VIEW_PARAMETER.fullmatch, names))
        self.has_id_parameter = any(map(_ID_PARAMETER.fullmatch, names))

    @property
    def names_a_file(self) -> bool:
        return bool(self.segments and _FILE.fullmatch(self.segments[-1]))

    def stem(self, position: int) -> str:
        """Return a segment without its extension. It is empty for a file such as delete.png."""
        segment = self.segments[position]
        return "" if _FILE.fullmatch(segment) else _EXTENSION.sub("", segment)

    def is_id(self, position: int) -> bool:
        return 0 <= position < len(self.segments) and bool(_ID.fullmatch(self.stem(position)))

    def place(self, position: int) -> Place:
        """Classify a segment by the nearest manual or collection that it lies in."""
        for before in reversed(range(position)):
            folder = self.segments[before].lower()
            if folder in _MANUALS:
                return Place.MANUAL
            if folder in _COLLECTIONS:
                return Place.TITLE if before == position - 1 else Place.UNDER_A_TITLE
        is_html_file = self.segments[-1].lower().endswith((".htm", ".html"))
        return Place.MANUAL if is_html_file and not self.has_arguments else Place.OTHER

    def is_a_document(self) -> bool:
        """Tell whether the URL is a title or a manual's page, and is applied to nothing."""
        last = len(self.segments) - 1
        if last < 0 or self.has_arguments or self.is_id(last) or self.is_id(last - 1):
            return False
        return self.place(last) in (Place.MANUAL, Place.TITLE)
