"""Pages that mostly lead to other pages."""

import pytest

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.processing.lists import is_list


@pytest.mark.parametrize(("label", "expected"), [("Section {n}", True), ("Directions", False)])
def test_an_index_is_a_list_but_rows_with_one_kind_of_link_are_not(label, expected):
    entries = [(f"A rather long term, number {n}", label.format(n=n)) for n in range(40)]
    markup = "".join(f'<p>{term}, <a href="/{term[-2:]}">{link}</a>' for term, link in entries)
    markup = markup.replace("<p>", "<p>" + " " * 400)
    text = "\n".join(f"{term}, {link}" for term, link in entries)
    assert is_list(parse(markup.encode()), text, ["http://a.test/"]) is expected
