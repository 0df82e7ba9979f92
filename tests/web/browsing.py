"""Drives the console in real Chromium. Importing this skips a module if there is none."""

import shutil
from contextlib import contextmanager

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
if not shutil.which("chromium"):
    pytest.skip("needs Chromium on PATH", allow_module_level=True)
expect = playwright.expect
expect.set_options(timeout=30_000)


@contextmanager
def console(browser, address, *, refusals=(), width=1280):
    """Fails on any error in the browser's log, where breaches of the policy go too."""
    page = browser.new_page(viewport={"width": width, "height": 800})
    errors = []
    page.on("console", lambda said: said.type == "error" and errors.append(said.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.goto(address)
    yield page
    page.close()
    expected = tuple(f"responded with a status of {status}" for status in refusals)
    unexpected = [error for error in errors if not any(text in error for text in expected)]
    assert not unexpected, unexpected


def link(page, name):
    return page.get_by_role("link", name=name).first


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows_as_text(page, text):
    expect(page.locator("main")).to_contain_text(text)
    assert page.locator("main script, main img").count() == 0
