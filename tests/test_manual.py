"""The manual's examples give what they show, and its links and commands exist."""

import re
import shlex

import pytest

from crawlerproj.cli.parser import parse
from tests.support.cli import ROOT
from tests.support.manual import FENCED, Example

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readmes_example(install):
    cli = install()
    del cli.env["EMBEDDING_MODEL"]
    example = Example(cli, "README.md").run()
    assert "/help/returns.html" in example.requested


@pytest.mark.long
def test_bring_your_spider(install):
    example = Example(install(), "docs/spiders.md").run()
    pages = [path for path in example.requested if path != "/robots.txt"]
    assert pages == ["/shop/", "/shop/2.html", "/shop/3.html"]


@pytest.mark.long
def test_running_a_fleet(install):
    example = Example(install(), "docs/fleet.md").run()
    assert {"/help/returns.html", "/shop/3.html"} <= set(example.requested)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Those that stay in the repository, as a file and an anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(PAGES[1:]) - {file for file, _ in links(index)} == {index}


def test_the_pages_that_the_code_names_exist():
    named = {
        name
        for pattern in ("crawlerproj/**/*.py", "crawlerproj/**/*.js", "deploy/*.yaml")
        for file in ROOT.glob(pattern)
        for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", file.read_text())
    }
    assert named and {name for name in named if not (ROOT / name).exists()} == set()


def test_every_command_that_a_page_shows_is_accepted():
    commands = [
        words
        for page in PAGES
        for kind, text in FENCED.findall(page.read_text().replace("\\\n", ""))
        if kind in ("sh", "console")
        for words in re.findall(r"^(?:\$ )?(?:bin/)?crawlerproj ([a-z][^&\n]*)", text, re.M)
    ]
    assert commands
    for words in commands:
        parse(shlex.split(words, comments=True))
