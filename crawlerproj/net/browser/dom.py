"""Reads a page's DOM from an isolated world, where the page's scripts cannot interfere."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from crawlerproj.net.browser.browser_contract import RenderFailed

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

# This script runs before the page's own. The launch flags block the network even without it.
PRELUDE = """(() => {
  class Idle extends EventTarget {
    port = new MessageChannel().port1;
    postMessage() {}
    terminate() {}
  }
  window.Worker = window.SharedWorker = Idle;
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"])
    delete window[name];
})()"""

_READER = """
let changes = 0, searchedAt = -1, hasShadows = false;
const everything = {subtree: true, childList: true, characterData: true, attributeFilter: ["href"]};
const observer = new MutationObserver(() => changes++);
observer.observe(document, everything);

function watchShadows(root) {
  for (const element of root.querySelectorAll("*")) {
    if (!element.shadowRoot) continue;
    hasShadows = true;
    observer.observe(element.shadowRoot, everything);
    watchShadows(element.shadowRoot);
  }
}

function progress() {
  if (searchedAt !== changes) watchShadows(document);
  searchedAt = changes;
  return [document.readyState === "complete", changes];
}

// Copy a node as it is displayed: shadow roots replace their hosts' children, and slots are filled.
function flattened(node, inert) {
  const copy = inert.importNode(node, node.localName === "template");
  if (node.localName === "noscript") return copy;
  const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes)
    copy.appendChild(flattened(child, inert));
  return copy;
}

function snapshot(mostBytes) {
  watchShadows(document);
  for (const meta of document.querySelectorAll("meta[charset]"))
    meta.setAttribute("charset", "utf-8");
  for (const meta of document.querySelectorAll("meta[http-equiv=content-type i]"))
    meta.content = "text/html; charset=utf-8";
  let root = document.documentElement;
  if (root && hasShadows) root = flattened(root, document.implementation.createHTMLDocument());
  const html = (document.doctype ? "<!DOCTYPE html>" : "") + (root?.outerHTML ?? "");
  return html.length > mostBytes ? null : html.toWellFormed();
}

const MOST_STEPS = 60, MOST_PANES = 3, MOST_CONTROLS = 300;
let controls = [], panes = null, firstTexts = null;
const nextFrame = () => new Promise(done => requestAnimationFrame(done) && setTimeout(done, 200));
const hiddenBelow = pane => pane.scrollHeight - pane.clientHeight - pane.scrollTop;

function findPanes() {
  const inner = [...document.querySelectorAll("body, div, main, section, article, ul")].filter(
    pane => hiddenBelow(pane) > 50 && /auto|scroll/.test(getComputedStyle(pane).overflowY));
  inner.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);
  return [document.scrollingElement, ...inner.slice(0, MOST_PANES)].filter(Boolean);
}

// Observers look once for each frame, so every screen has to be in view for one.
async function scrollDown() {
  let moved = false;
  for (const pane of panes ??= findPanes()) {
    const distance = hiddenBelow(pane);
    const step = Math.max(pane.clientHeight, distance / MOST_STEPS, 100);
    for (let done = 1; done < distance; done += step) {
      const before = pane.scrollTop;
      pane.scrollBy({top: step, behavior: "instant"});
      if (pane.scrollTop === before) break;
      moved = true;
      await nextFrame();
    }
  }
  return moved;
}

function extent() {
  const walker = document.createTreeWalker(document.body ?? document, NodeFilter.SHOW_TEXT);
  const texts = new Set();
  let characters = 0, lost = 0;
  while (walker.nextNode()) {
    if (/^(script|style)$/.test(walker.currentNode.parentNode.localName)) continue;
    const text = walker.currentNode.data.trim();
    texts.add(text);
    characters += text.length;
  }
  for (const text of firstTexts ??= texts) if (!texts.has(text)) lost += text.length;
  return [location.href, document.querySelectorAll("*").length, characters, lost];
}

function listControls() {
  const all = document.querySelectorAll(`button, [role=button]:not([href]), input[type=button],
    a:not([href]), a[href='#'], a[href='#!'], a[href^='javascript:']`);
  controls = [...all].filter(
    control => !control.disabled && !(control.form && control.type === "submit")
      && control.getClientRects().length).slice(-MOST_CONTROLS);
  return controls.map(control => [
    control.textContent.trim().replace(/\\s+/g, " ").slice(0, 100).toWellFormed(),
    Object.fromEntries([...control.attributes].slice(0, 30).map(
      ({name, value}) => [name, value.slice(0, 200).toWellFormed()])),
  ]);
}
"""


@dataclass(frozen=True, slots=True)
class Extent:
    """Where the page is, and how much it holds."""

    location: str
    elements: int
    characters: int
    lost_characters: int  # So much of the text of the first extent is gone.


class Dom:
    def __init__(self, session: CDPSession, world: int) -> None:
        self._session, self._world = session, world

    @classmethod
    async def watch(cls, session: CDPSession) -> Dom:
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]
        world = await session.send("Page.createIsolatedWorld", {"frameId": frame["id"]})
        dom = cls(session, world["executionContextId"])
        await dom._evaluate(_READER)
        if not await dom._evaluate("location.protocol.startsWith('http')"):
            raise RenderFailed("The page replaced itself with one that has no address.")
        return dom

    async def progress(self) -> tuple[bool, int]:
        """Return whether the page has loaded, and how often its text or links have changed."""
        loaded, changes = await self._evaluate("progress()")
        return loaded, changes

    async def extent(self) -> Extent:
        return Extent(*await self._evaluate("extent()"))

    async def scroll_down(self) -> bool:
        """Scroll to the end, one screen at a time, and return whether anything moved."""
        return bool(await self._evaluate("scrollDown()"))

    async def controls(self) -> list[tuple[str, dict[str, str]]]:
        """Return the label and attributes of each visible button that submits no form."""
        return [(label, named) for label, named in await self._evaluate("listControls()")]

    async def press(self, position: int) -> None:
        """Click one of the latest `controls`."""
        await self._evaluate(f"controls[{position}].click?.()")

    async def snapshot(self, most_bytes: int) -> bytes:
        text: str | None = await self._evaluate(f"snapshot({most_bytes})")
        if text is None or len(html := text.encode()) > most_bytes:
            raise RenderFailed(f"The rendered page is over {most_bytes} bytes.", too_large=True)
        return html

    async def _evaluate(self, expression: str) -> Any:
        answer = await self._session.send(
            "Runtime.evaluate",
            {
                "expression": expression,
                "contextId": self._world,
                "returnByValue": True,
                "awaitPromise": True,
            },
        )
        if "exceptionDetails" in answer:
            raise RenderFailed("The rendered page could not be read.")
        return answer["result"].get("value")
