"""Groups URLs into sister pages, which a site makes from one template."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence

from crawlerproj.core.policy.urls import target_of

_LONGEST_GLOB = 500
_PAGE_WORD = r"(?:page|paged|pg|p|seite|pagina|page_?(?:no|num|number))"
_PAGE_NUMBER = re.compile(
    rf"(?:[?&](?:{_PAGE_WORD}|(?P<skip>offset|start))=|[/_-]{_PAGE_WORD}[/_-]?)"
    r"(?P<number>\d{1,6})(?=$|[&/.])",
    re.I,
)


def paged_lists(urls: Sequence[str]) -> dict[tuple[str, ...], list[str]]:
    """Map the globs of each list that has numbered pages to its URLs, the first page first.

    The first page mostly has no number, so it needs a glob of its own.
    """
    by_target = {target_of(url): url for url in urls}
    numbered: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    for target in by_target:
        if len(target) < _LONGEST_GLOB - 50 and (found := _PAGE_NUMBER.search(target)):
            numbered[f"{target[: found.start('number')]}*{target[found.end() :]}"].append(found)
    lists = {}
    for glob, pages in sorted(numbered.items(), key=lambda each: -len(each[1])):
        pages.sort(key=lambda found: int(found["number"]))
        lowest, is_skip = int(pages[0]["number"]), bool(pages[0]["skip"])
        first = [target for target in _unnumbered(pages[0]) if target in by_target][:1]
        # An article's or a product's id may look the same, as in /?p=812 and /p/1.
        is_id = not is_skip and (lowest > 2 or int(pages[-1]["number"]) > 2 * len(pages) + 2)
        if not is_id and (first or (len(pages) > 1 and "page" in pages[0][0].lower())):
            targets = [*first, *(found.string for found in pages)]
            lists[(*first, glob)] = [by_target[target] for target in targets]
    return lists


def _unnumbered(found: re.Match[str]) -> list[str]:
    before, after = found.string[: found.start()], found.string[found.end() :]
    if found[0][0] == "?" and after:
        after = f"?{after[1:]}"
    return [before + after, before, f"{before}/", f"{before}/index{after}"]


def page_groups(urls: Sequence[str]) -> dict[str, list[str]]:
    """Map a glob to the URLs that have its form, the largest group first.

    A glob may match more than these, since its * also matches slashes, and nothing at all.
    """
    members: defaultdict[str, list[str]] = defaultdict(list)
    for url in urls:
        for glob in dict.fromkeys(_globs_of(target_of(url))):
            members[glob].append(url)
    groups: dict[tuple[str, ...], str] = {}
    # Of the globs that have the same pages, the one with the fewest stars is kept.
    for glob in sorted(
        members, key=lambda glob: (-len(members[glob]), glob.count("*"), -len(glob))
    ):
        if len(members[glob]) > 1 and len(glob) < _LONGEST_GLOB - 50:
            groups.setdefault(tuple(members[glob]), glob)
    targets = set(map(target_of, urls))
    return {_narrowed(glob, found, targets): list(found) for found, glob in groups.items()}


def _globs_of(target: str) -> Iterator[str]:
    path, mark, query = target.partition("?")
    if mark:
        yield f"{path}?{''.join(query.partition('=')[:2]) if '=' in query else ''}*"
        return
    ending = re.search(r"/$|(?:/index)?\.\w{2,5}$|$", path)
    assert ending
    parts = path[1 : ending.start()].split("/")[:12]

    def glob(parts: Sequence[str]) -> str:
        return f"/{'/'.join(parts)}{ending[0]}"

    for fixed in range(1, len(parts)):
        yield glob(parts[:fixed] + ["*"] * (len(parts) - fixed))
        yield glob([*parts[: fixed - 1], "*", *parts[fixed:]])
    if len(parts) == 1 and parts[0]:
        if first_word := re.match(r"[^\W\d_]+(?:[-_](?=.)|(?=\d))", parts[0]):
            yield glob([f"{first_word[0]}*"])
        yield glob(["*"])


def _narrowed(glob: str, urls: Sequence[str], targets: set[str]) -> str:
    """If the group's index page matches too, add the word that all the others start with."""
    if (index := glob.removesuffix("*")) not in targets:
        return glob
    starts = {re.split(r"(?<=[-_])|\d", target_of(url)[len(index) :])[0] for url in urls}
    return f"{index}{starts.pop()}*" if len(starts) == 1 and len(urls) > 4 else glob


def numbered_groups(urls: Sequence[str]) -> list[tuple[tuple[str, ...], bool, bytes]]:
    """Return each group's globs, whether it is a paged list, and its places in `urls`."""
    lists = paged_lists(urls)
    listed = {each for members in lists.values() for each in members}
    sisters = page_groups([each for each in urls if each not in listed])
    # A group that matches nearly any page is rarely the one that is wanted.
    globs = sorted(sisters, key=lambda glob: glob in ("/*", "/*/", "/*.html"))
    groups = [
        *(((glob,), False, sisters[glob]) for glob in globs),
        *((pages, True, members) for pages, members in lists.items()),
    ]
    places = {url: place for place, url in enumerate(urls)}
    return [
        (pages, is_list, array("I", map(places.__getitem__, members)).tobytes())
        for pages, is_list, members in groups
    ]
