"""The menu, search and tag lists, which are no page's own."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from django.shortcuts import render
from wagtail.models import Page

_STORIES_ON_A_PAGE = 12


def menu(request: Any) -> dict[str, Any]:
    return {"sections": Page.objects.live().in_menu()}


def paginated(request: Any, pages: Any) -> Any:
    return Paginator(pages, _STORIES_ON_A_PAGE).get_page(request.GET.get("page"))


def search(request: Any) -> Any:
    words = request.GET.get("q", "")
    found = Page.objects.live().filter(depth__gt=1).specific().search(words, operator="and")
    return _listing(request, f"Search results for “{words}”", found)


def tagged(request: Any, tag: str) -> Any:
    found = Page.objects.live().filter(article__tagged_items__tag__slug=tag).order_by("title")
    return _listing(request, f"Tagged “{tag}”", found.specific())


def without_quotes(respond: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A middleware. Wagtail hands a search's quotation marks to SQLite unescaped, which fails on them."""

    def middleware(request: Any) -> Any:
        if '"' in (words := request.GET.get("q", "")):
            request.GET = request.GET.copy()
            request.GET["q"] = words.replace('"', "")
        return respond(request)

    return middleware


def _listing(request: Any, title: str, pages: Any) -> Any:
    return render(
        request, "magazine/listing.html", {"page": {"title": title}, "stories": paginated(request, pages)}
    )
