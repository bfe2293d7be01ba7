"""What a request means to a site: a search, a filter, a look at one thing, or a change. No page shows it."""

import re
from html import unescape
from typing import NamedTuple
from urllib.parse import parse_qsl
from wsgiref.types import WSGIEnvironment

from foreclick.arena.host import SITE_KEY
from foreclick.core.tasks import Event, Verb
from foreclick.core.text import clip, legible


class _PagePattern(NamedTuple):
    path: str
    verb: Verb = "navigated"


def _one(path: str) -> _PagePattern:
    return _PagePattern(path, "inspected")


def _many(path: str) -> _PagePattern:
    """With no query, opening it is only navigation."""
    return _PagePattern(path, "filtered")


_TRAC = {
    "search": _many("/search"),
    "ticket": _one(r"/ticket/\d+"),
    "new-ticket": _PagePattern("/newticket"),
    "tickets": _many(r"/query|/report/\d+"),
    "changeset": _one("/changeset/.+"),
    "source": _one("/browser.*"),
    "log": _one("/log/.*"),
    "milestone-form": _PagePattern("/milestone/?"),
    "milestone": _one("/milestone/.+"),
    "wiki-page": _one("/wiki/.+"),
}
# By site and kind of page. The first whose path fits counts.
PAGES = {
    "shop": {
        "search": _many("/search/"),
        "category": _many("/catalogue/(category/.+)?"),
        "review-form": _PagePattern("/catalogue/[^/]+/reviews/add/"),
        "product": _one("/catalogue/[^/]+/(reviews/.*)?"),
        "basket": _one("/basket/"),
        "checkout": _PagePattern("/checkout/.+"),
        "orders": _many("/accounts/orders/"),
        "order": _one(r"/accounts/orders/\d+/"),
        "address-form": _PagePattern(r"/accounts/addresses/(add|\d+)/"),
        "wish-list-form": _PagePattern("/accounts/wishlists/(.+/)?create/.*"),
    },
    "shop-admin": {
        "orders": _many("/dashboard/orders/"),
        "order": _one(r"/dashboard/orders/\d+/"),
        "products": _many("/dashboard/catalogue/"),
        "product-form": _PagePattern("/dashboard/catalogue/products/create/.+"),
        "product": _one(r"/dashboard/catalogue/products/\d+/"),
        "customers": _many("/dashboard/users/"),
        "customer": _one(r"/dashboard/users/\d+/"),
        "voucher-form": _PagePattern("/dashboard/vouchers/create/"),
    },
    "forum": {
        "search": _many("/search/"),
        "topic-form": _PagePattern("/topic/(private/)?publish/.*"),
        "topic": _one(r"/topic/(private/)?\d+/.*"),
        "category": _many(r"/category/\d+/.*"),
        "preferences": _PagePattern("/user/"),
        "member": _one("/user/.+"),
    },
    "cms": {
        "search": _many("/admin/pages/search/.*"),
        "history": _one(r"/admin/pages/\d+/history/.*"),
        "page": _one(r"/admin/pages/\d+/(edit|unpublish|delete)/"),
        "page-form": _PagePattern("/admin/pages/add/.+"),
        "pages": _many(r"/admin/(articles|events|trail-guides|pages/\d+)/(results/)?"),
        "page-chooser": _many("/admin/choose-page/.*"),
        "redirect-form": _PagePattern("/admin/redirects/add/"),
        "user-form": _PagePattern("/admin/users/new/"),
        "snippet-form": _PagePattern("/admin/snippets/.+/add/"),
        "story": _one("/(?!admin/)[^/]+/[^/]+/"),
    },
    "dev": _TRAC,
    "wiki": _TRAC,
    "map": {
        "search": _many("/search"),
        "route": _many("/directions"),
        "place": _one(r"/place/\d+"),
        "list": _one(r"/lists/\d+"),
    },
}
_SEARCH_KEYS = frozenset({"q", "title", "name", "email", "order_number", "upc", "near", "from"})
_TITLE = re.compile(rb"<title>(.*?)</title>", re.DOTALL)
_SITE_NAME = re.compile(r" [|\N{EN DASH}] .*| - (Wagtail|Northlight).*")
_SUBJECT_CHARS = 400


def meaning_of(request: WSGIEnvironment, status: str, body: list[bytes], wrote: bool) -> Event | None:
    """Return the request's event, or None if it is neither a page nor a change, such as a map's tile."""
    path, pages = request["PATH_INFO"], PAGES[request[SITE_KEY]]
    kind = next((kind for kind, page in pages.items() if re.fullmatch(page.path, path)), "")
    if wrote:
        return Event(verb="committed", page=kind, subject=clip(path, _SUBJECT_CHARS))
    title = _TITLE.search(b"".join(body))
    if request["REQUEST_METHOD"] != "GET" or not status.startswith("200") or not (kind or title):
        return None
    query = [pair for pair in parse_qsl(request.get("QUERY_STRING", "")) if pair[0] != "page"]
    verb = pages[kind].verb if kind else "navigated"
    if verb == "filtered":
        verb = "searched" if _SEARCH_KEYS & dict(query).keys() else "filtered" if query else "navigated"
    name = _SITE_NAME.sub("", legible(unescape(title[1].decode(errors="replace")))) if title else ""
    subject = ", ".join(filter(None, (name, *(f"{key}: {value}" for key, value in query))))
    return Event(verb=verb, page=kind, subject=clip(legible(subject), _SUBJECT_CHARS))
