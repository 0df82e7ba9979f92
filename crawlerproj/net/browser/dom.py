"""Reads a page's DOM from an isolated world, where the page's scripts cannot interfere."""

from __future__ import annotations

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
"""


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

    async def snapshot(self, most_bytes: int) -> bytes:
        text: str | None = await self._evaluate(f"snapshot({most_bytes})")
        if text is None or len(html := text.encode()) > most_bytes:
            raise RenderFailed(f"The rendered page is over {most_bytes} bytes.", too_large=True)
        return html

    async def _evaluate(self, expression: str) -> Any:
        answer = await self._session.send(
            "Runtime.evaluate",
            {"expression": expression, "contextId": self._world, "returnByValue": True},
        )
        if "exceptionDetails" in answer:
            raise RenderFailed("The rendered page could not be read.")
        return answer["result"].get("value")
