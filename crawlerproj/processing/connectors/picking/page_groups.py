"""Groups URLs into sister pages, which a site makes from one template."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from os.path import commonprefix

from crawlerproj.core.policy.urls import target_of

_LONGEST_GLOB = 500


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
    for glob in sorted(members, key=lambda glob: (-len(members[glob]), glob.count("*"), -len(glob))):
        if len(members[glob]) > 1 and len(glob) < _LONGEST_GLOB - 50:
            groups.setdefault(tuple(members[glob]), glob)
    return {_narrowed(glob, found): list(found) for found, glob in groups.items()}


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
    if first_word := re.match(r"[^\W\d_]+(?:[-_](?=.)|(?=\d))", parts[-1]):
        yield from [glob([f"{first_word[0]}*"])] if len(parts) == 1 else []
    if len(parts) == 1 and parts[0]:
        yield glob(["*"])


def _narrowed(glob: str, urls: Sequence[str]) -> str:
    """Add a word that all the pages start with, so that their index page does not match."""
    before, _, after = glob.partition("*")
    shared = commonprefix([target_of(url)[len(before) :] for url in urls])
    word = re.match(r"[^\W\d_]{1,40}(?:[-_]|$)", shared) if len(urls) > 4 else None
    return f"{before}{word[0] if word else ''}*{after}"
