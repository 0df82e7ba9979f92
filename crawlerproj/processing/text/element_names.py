"""Sorts an element's tag, role, class and id into the kinds that the model knows."""

import re
from functools import lru_cache
from itertools import chain

# Each kind lists the words of classes, ids and roles that suggest it. A tag is written as <tag>.
_WORDS = {
    "nav_tag": "<nav> <search>",
    "header_tag": "<header>",
    "footer_tag": "<footer>",
    "aside_tag": "<aside>",
    "main_tag": "<main>",
    "article_tag": "<article>",
    "section_tag": "<section>",
    "form_tag": "<form> <fieldset>",
    "list_tag": "<ul> <ol> <dl>",
    "table_tag": "<table>",
    "figure_tag": "<figure>",
    "quote_tag": "<blockquote>",
    "code_tag": "<pre> <xmp> <listing>",
    "address_tag": "<address>",
    "no_script": "<noscript>",
    "nav": "nav navbar navigation menu menubar menuitem submenu megamenu mega dropdown subnav "
    "topnav sidenav navheader navfooter navbox flyout",
    "header": "header masthead topbar head announcement",
    "footer": "footer contentinfo colophon copyright foot printfooter bottom",
    "sidebar": "sidebar aside complementary rail side sphinxsidebar secondary",
    "widget": "widget widgets",
    "main": "main primary maincontent",
    "content": "content contents",
    "article": "article entry story blog articlebody",
    "post": "post posts message topic thread answer bbwrapper cooked postbody",
    "text": "text body prose rich richtext rte markdown wysiwyg editor copy paragraph",
    "description": "description desc details detail overview features feature about intro",
    "specification": "spec specs specification specifications attributes hours address",
    "excerpt": "excerpt summary teaser snippet preview",
    "title": "title heading headline subtitle subheading name",
    "hero": "hero banner jumbotron",
    "comment": "comment comments commentlist disqus discussion replies",
    "reply": "respond reply commentform feedback",
    "review": "review reviews rating ratings stars testimonial testimonials yotpo jdgm",
    "related": "related recommended recommendations recommendation similar popular trending "
    "recent latest more upsell upsells also relatedposts recirc suggested",
    "share": "share sharing social follow sharedaddy",
    "promotion": "cta promo promotion ad ads advert advertisement sponsor sponsored offer",
    "newsletter": "newsletter subscribe subscription signup login signin register form contact",
    "consent": "cookie cookies consent gdpr onetrust cky cmplz cookiebot didomi privacy",
    "dialog": "<dialog> dialog alertdialog modal popup overlay drawer popover tooltip offcanvas",
    "breadcrumb": "breadcrumb breadcrumbs crumbs crumb",
    "pagination": "pagination pager paging prev next previous",
    "contents": "toc toctree tableofcontents",
    "byline": "<time> meta byline date time published timestamp info stats",
    "author": "author bio profile user username avatar signature",
    "tags": "tags tag categories category catlinks badge label",
    "product": "product products pdp sku",
    "price": "price prices pricing money amount cost",
    "cart": "cart minicart basket checkout wishlist shipping variant swatch",
    "filter": "filter filters facet facets sort refinement search toolbar",
    "card": "card cards tile item",
    "listing": "grid list listing results collection archive loop feed",
    "carousel": "carousel slider slide swiper slick gallery",
    "faq": "<details> faq faqs accordion question collapse collapsible toggle",
    "tab": "tab tabs tabpanel tablist",
    "caption": "<figcaption> caption credit image img video media player",
    "note": "note notes footnote footnotes references callout admonition alert notice "
    "disclaimer disclosure legal",
    "button": "<button> button btn actions action controls",
    "choice": "<select> <label> <textarea> option listbox",
    "hidden": "hidden hide invisible sr visually visuallyhidden reader skip noprint",
    "mobile": "mobile sticky",
}
KINDS = tuple(_WORDS)
_KIND_OF = {word: kind for kind, words in enumerate(_WORDS.values()) for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Such a class tells the element's state, topic or styling, not what the element is.
_NOT_A_NAME = re.compile(r"(?:^|[-_])(?:has|with|without|no)[-_]|^(?:tag|category)-|[:\[]|^text-")
LONGEST_NAMES = 300


@lru_cache(maxsize=8192)
def kinds_of(tag: str, names: str) -> tuple[int, ...]:
    """Return the positions in `KINDS` that fit a tag and its names, which spaces separate."""
    found = set(chain.from_iterable(map(_kinds_of_name, names.split())))
    if (kind := _KIND_OF.get(f"<{tag}>")) is not None:
        found.add(kind)
    return tuple(found)


@lru_cache(maxsize=30_000)
def _kinds_of_name(name: str) -> tuple[int, ...]:
    kinds = [_KIND_OF[word] for word in map(str.lower, _WORD.findall(name)) if word in _KIND_OF]
    return tuple(kinds) if kinds and not _NOT_A_NAME.search(name) else ()
