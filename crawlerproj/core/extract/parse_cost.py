"""Estimates whether Lexbor would need too much time or memory for a page.

Its time grows with tags times depth, and with the square of the number of attributes on an element
and of distinct names. Its memory grows with the nodes, and by the HTML standard a formatting
element that is left open is copied into every block that follows. A text is copied too whenever it
grows after a tag with attributes that left no node beside it.
"""

import re
from collections import Counter, defaultdict
from functools import cache

from crawlerproj.core.extract import inline_runs, markup
from crawlerproj.core.extract.markup import INSIDE_TAG, NAME, NAME_END

_MOST_TAGS = 400_000
_MOST_BYTES = 140_000_000
_MOST_VISITS = 100_000_000  # A visit is one look by the parser at an open element.
_MOST_NAMES = 10_000
_MOST_ATTRIBUTES = 1000
_NODE_BYTES = 200
_MOST_COPIES = 3  # The HTML standard reopens at most three identical formatting elements.

# A page below these sizes cannot nest deeply enough, or hold enough attributes, to be costly.
_FEW_TAGS = 20_000
_FEW_BYTES = 64 * 1024
_FEW_TAGS_TIMES_BYTES = 3_000_000
_MOST_TAGS_TIMES_BYTES_WITHOUT_ESTIMATE = 300_000_000

_FORMATTING = b"b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u"
# This matches the rest of a tag with at most so many attributes of at most such a length.
_PLAIN = (
    rb"""(?:>|(?>\s++[\w:@.-]{1,60}+(?>=(?:"[^"]{0,%(length)d}+"|'[^']{0,%(length)d}+'"""
    rb"""|[\w/#.:-]{1,99}+))?+){0,%(count)d}+\s*+/?>)"""
)
# The fewer tags a page has, the more attributes each may have without a closer look.
_ATTRIBUTES_BY_TAGS = ((5000, 24), (_FEW_TAGS, 8))
_PHRASE = rb"""[^<]*+(?:<(?:span(?: class="[^"]*+")?>[^<]*+</span|code>[^<]*+</code)>[^<]*+)?"""
# This matches table parts, tags that are ignored or stay in a table, and end tags with attributes.
_MAY_LEAVE_NO_NODE = re.compile(
    rb"<(?![sS][pP]|[aA]\s|/[a-z\d]++>)(?i:t[bdefhr]|cap|col|bod|for|fra|hea|htm|inp|s[cet]|[!/?])"
)
# The parser takes these for comments too, so an end tag inside one closes nothing.
_NO_TAG = rb"%s|(?:[!?]|/(?![a-z]))[^>]*+>?" % markup.COMMENT[1:]
_TOKEN = markup.pattern(rb"<(?:(/?)(%s)(%s)>?|%s)" % (NAME, INSIDE_TAG, _NO_TAG))
_ATTRIBUTE_NAME = markup.pattern(rb"([^\s/>][^\s/>=]*+)(?:\s*+=\s*+%s)?" % markup.VALUE)

_COPIED = frozenset([b"a", *_FORMATTING.split(b"|")])
_NEVER_OPEN = frozenset(
    b"area base basefont bgsound body br col embed frame head hr html image img input keygen link "
    b"meta param source track wbr".split()
)
# An end tag closes the elements inside its own, unless one of them has a higher rank.
_RANKED = (
    b"address dd div dt li p",
    b"article aside blockquote button center details dir dl fieldset figcaption figure footer form "
    b"h1 h2 h3 h4 h5 h6 header hgroup listing main menu nav ol pre search section summary ul",
    b"applet desc foreignobject marquee object select",
    b"caption td th",
    b"tbody tfoot thead tr",
    b"table",
    b"template",
)
_RANKS = {name: rank for rank, names in enumerate(_RANKED, 1) for name in names.split()}
_RANKS[b"noscript"] = 1
_OUTRANKS = [re.compile(rb"[^\x00-\x%02x]" % rank) for rank in range(8)]
_CLOSE_NOTHING_ELSE = (b"desc", b"foreignobject", b"form", b"noscript", b"option")
_TABLE_PARTS = frozenset(b"caption tbody td tfoot th thead tr".split())
_IGNORED = frozenset(b"body col colgroup form frame frameset head html".split())
_AROUND_CELLS = (_RANKS[b"tr"], _RANKS[b"table"])
_CELL_RANK = _RANKS[b"td"]
_IMPLIED_END_TAGS = {
    **{name: (b"p",) for name, rank in _RANKS.items() if rank <= 2 and name != b"noscript"},
    **{name: (name,) for name in (b"a", b"button", b"nobr", b"option")},
    **dict.fromkeys((b"dd", b"dt"), (b"dd", b"dt", b"p")),
    **dict.fromkeys((b"td", b"th"), (b"td", b"th")),
    b"li": (b"li", b"p"),
    b"tr": (b"tr",),
}


def is_safe_to_parse(page: bytes) -> bool:
    tags = page.count(b"<")
    if len(page) <= _FEW_BYTES and tags * len(page) <= _FEW_TAGS_TIMES_BYTES:
        return True
    if (
        tags <= _FEW_TAGS
        and _copies_little_text(page, tags)
        and _is_cheap_in_the_worst_case(page, tags)
    ):
        return True
    return tags <= _MOST_TAGS and _CostEstimator().fits(page)


def _copies_little_text(page: bytes, tags: int) -> bool:
    most_tags = _MOST_TAGS_TIMES_BYTES_WITHOUT_ESTIMATE // len(page)
    # Scripts count too, since only the estimate knows which of them the parser reads as markup.
    return tags <= most_tags or len(_MAY_LEAVE_NO_NODE.findall(page)) <= most_tags


def _is_cheap_in_the_worst_case(page: bytes, tags: int) -> bool:
    """Return whether the page is cheap even if each unusual tag, in scripts too, does its worst."""
    copies: dict[bytes, int] = {}
    attributes = scanned = copied_bytes = link_bytes = 0
    most_attributes = next(count for most, count in _ATTRIBUTES_BY_TAGS if tags <= most)
    for found in _costly_tag(most_attributes, len(page) <= _FEW_BYTES).finditer(page):
        tag = _TOKEN.match(page, found.start())
        assert tag
        scanned += len(tag[0])
        copies[tag[0]] = seen = copies.get(tag[0], 0) + 1
        if seen <= _MOST_COPIES:
            names = _attribute_names(tag[3])
            attributes += len(names)
            if len(names) > _MOST_ATTRIBUTES or attributes > _MOST_NAMES:
                return False
            if (name := tag[2].lower()) == b"a":
                link_bytes = max(link_bytes, _element_bytes(tag[3], names))
            elif name in _COPIED:
                copied_bytes += _element_bytes(tag[3], names)
        if scanned > len(page) or (copied_bytes + link_bytes) * tags > _MOST_BYTES:
            return False
    return True


@cache
def _costly_tag(most_attributes: int, in_a_short_page: bool) -> re.Pattern[bytes]:
    small, plain = (_PLAIN % {b"count": most_attributes, b"length": n} for n in (300, 100_000))
    # The parser might copy these. That leaves out small tags that are closed at once, and small
    # links, since only the last open link is copied.
    copied = rb"[aA]%s(?!%s)|(?i:(%s))%s(?!%s%s</\1>)" % (
        NAME_END, small, _FORMATTING, NAME_END, small, _PHRASE,
    )  # fmt: skip
    # Each pattern's first lookahead only saves time.
    if in_a_short_page:
        return re.compile(rb"<(?=[abcefinstuABCEFINSTU](?!pan|d))(?:%s)" % copied)
    return re.compile(
        rb"""<(?=[a-zA-Z])(?!(?:span|div|li|a|p)(?> [a-z]{1,9}+="[^"]{0,300}+"){0,8}+>)"""
        rb"(?:%s|(?i:html|body)|(?![\w-]++%s))" % (copied, plain)
    )


def _attribute_names(inside: bytes) -> list[bytes]:
    return _ATTRIBUTE_NAME.split(inside, _MOST_ATTRIBUTES + 1)[1::2]


def _element_bytes(inside: bytes, names: list[bytes]) -> int:
    return _NODE_BYTES * (1 + len(names)) + len(inside)


class _CostEstimator:
    """Tracks the open elements roughly as the parser will, and overestimates when in doubt."""

    def __init__(self) -> None:
        self.open: list[tuple[bytes, bytes, int]] = []  # Each has a name, attributes and a size.
        self.ranks = bytearray()
        self.places: defaultdict[bytes, list[int]] = defaultdict(list)
        # These formatting elements were closed by something other than their end tag.
        self.dangling: defaultdict[bytes, list[tuple[bytes, int]]] = defaultdict(list)
        self.times_dangling: Counter[tuple[bytes, bytes]] = Counter()
        self.dangling_bytes = self.bytes = self.visits = 0
        self.last_text_bytes = self.text_outside_cells_bytes = 0

    def fits(self, page: bytes) -> bool:
        position, places, stack = 0, self.places, self.open
        names: set[bytes] = set()
        known: dict[bytes, tuple[bytes, bytes, int, int]] = {}
        while found := _TOKEN.search(page, position):
            start, end = found.span()
            if start > position or not found[2]:
                self._text(page[position:start])
            position = end
            if not (tag := known.get(found[0])):
                if not found[2]:
                    continue
                name, attributes = found[2].lower(), _attribute_names(found[3])
                names.update(attributes, [name])
                if len(names) > _MOST_NAMES or len(attributes) > _MOST_ATTRIBUTES:
                    return False
                # The attributes of every <body> gather on one element.
                compared_with = len(names if name in (b"html", b"body") else attributes)
                tag = (
                    name,
                    found[3],
                    _element_bytes(found[3], attributes),
                    len(attributes) * compared_with,
                )
                if len(known) < _MOST_NAMES:
                    known[found[0]] = tag
            name, inside, size, comparisons = tag
            if (
                name in inline_runs.NAMES
                and not found[1]
                and (run := self._inline_run(page, start))
            ):
                self._add_run_cost(run[0])
                position = run.end()
                continue
            self.visits += len(stack) + comparisons
            if self.bytes > _MOST_BYTES or self.visits > _MOST_VISITS:
                return False
            stray = name in _TABLE_PARTS and not places[b"table"]
            if found[1] or stray or name in _IGNORED:
                self.bytes += self.last_text_bytes if comparisons else 0
            else:
                self.last_text_bytes = 0
            if found[1]:
                self._end(name)
            if found[1] or stray:
                continue
            self.bytes += size
            if not (places[b"svg"] or places[b"math"]):
                position = markup.end_of_raw_text(page, name, position)
            elif inside.endswith(b"/") and name not in _RANKS and name not in _COPIED:
                continue
            self._start(name, inside, size)
        return self.bytes <= _MOST_BYTES

    def _inline_run(self, page: bytes, start: int) -> re.Match[bytes] | None:
        if not self.open or self.dangling_bytes or self.ranks[-1] in _AROUND_CELLS:
            return None
        if self.places[b"a"] or self.places[b"svg"] or self.places[b"math"]:
            return None
        return inline_runs.pattern(in_a_list=self.open[-1][0] in (b"ul", b"ol")).match(page, start)

    def _add_run_cost(self, run: bytes) -> None:
        tags = run.count(b"<")
        elements, texts, attributes = tags // 2, tags - run.count(b"><"), run.count(b'="')
        nodes = elements + texts + attributes
        self.bytes += nodes * _NODE_BYTES + len(run)
        self.visits += (len(self.open) + inline_runs.DEEPEST) * (tags + nodes)
        self.last_text_bytes = len(run)

    def _text(self, text: bytes) -> None:
        self.bytes += _NODE_BYTES
        self.last_text_bytes += len(text)
        if self.ranks and self.ranks[-1] in _AROUND_CELLS and not text.isspace():
            self.text_outside_cells_bytes += len(text)  # The parser moves it before the table.
            self.bytes += self.text_outside_cells_bytes

    def _start(self, name: bytes, inside: bytes, size: int) -> None:
        for ended in _IMPLIED_END_TAGS.get(name, ()):
            if self.places[ended] or self.dangling.get(ended):
                self._end(ended)
        if name in _COPIED:  # The parser compares its attributes with those of each open element.
            self.visits += len(self.open) * size // _NODE_BYTES
        if name not in _NEVER_OPEN:
            self.places[name].append(len(self.open))
            self.open.append((name, inside, size))
            self.ranks.append(_RANKS.get(name, 0))

    def _end(self, name: bytes) -> None:
        if not (places := self.places[name]):
            if dangling := self.dangling.get(name):
                inside, size = dangling.pop()
                self.times_dangling[name, inside] -= 1
                self.dangling_bytes -= size
            self.bytes += self.dangling_bytes + _NODE_BYTES  # A stray </p> makes an element.
            return
        place = places[-1]
        if place + 1 < len(self.open):
            rank = self.ranks[place]
            outranks = _OUTRANKS[2 if name == b"div" else rank]
            if name in _CLOSE_NOTHING_ELSE or outranks.search(self.ranks, place):
                self.visits += len(self.open)
                if name in _COPIED:  # The parser may repair this with up to eight copies.
                    self.bytes += 8 * self.open[place][2]
                return
            for inner, inside, size in self.open[place + 1 :]:
                self.places[inner].pop()
                copied = rank < _CELL_RANK and inner in _COPIED
                if copied and self.times_dangling[inner, inside] < _MOST_COPIES:
                    self.times_dangling[inner, inside] += 1
                    self.dangling[inner].append((inside, size))
                    self.dangling_bytes += size
        del places[-1], self.open[place:], self.ranks[place:]
        self.bytes += self.dangling_bytes
