"""Before Python 3.11.5, a possessive repeat of a group keeps what its last, failed try consumed.

An atomic group restores the position itself, so `(?>...)*+` is right on every version.
"""

import ast
import re

from tests.support.cli import ROOT

TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?>|\(|\)(?:[*+?]|\{[\d,]+\})\+|\)")


def has_unsafe_repeat(pattern):
    opened = []
    for token in TOKEN.findall(pattern):
        if token[0] == "(":
            opened.append(token)
        elif token[0] == ")" and (opened.pop() if opened else "") != "(?>" and token != ")":
            return True
    return False


def strings_in(node):
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value for part in node.values if isinstance(part, ast.Constant))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    else:
        for child in ast.iter_child_nodes(node):
            yield from strings_in(child)


def test_the_check_tells_the_two_spellings_apart():
    assert has_unsafe_repeat(r"(?:ab?c)*+") and has_unsafe_repeat(r"(?>x(a[)]b){1,2}+)")
    assert not has_unsafe_repeat(r"(?>ab?c)*+") and not has_unsafe_repeat(r"[ab)]*+(?:a\)++)*")


def test_only_atomic_groups_are_repeated_possessively():
    unsafe = [
        (path.name, text)
        for path in (ROOT / "crawlerproj").rglob("*.py")
        for text in strings_in(ast.parse(path.read_text()))
        if has_unsafe_repeat(text)
    ]
    assert unsafe == []
