"""What the magazine adds to Wagtail's admin, and takes from it."""

from typing import Any

from django.urls import reverse
from wagtail import hooks
from wagtail.admin.menu import MenuItem
from wagtail.admin.ui.tables import Column
from wagtail.admin.ui.tables.pages import BulkActionsColumn, PageStatusColumn, PageTitleColumn
from wagtail.admin.viewsets.pages import PageListingViewSet, PageViewSet
from wagtail.snippets.models import register_snippet
from wagtail.snippets.views.snippets import SnippetViewSet

from foreclick.arena.cms.app import readers
from foreclick.arena.cms.app.models import Article, Author, Event, TrailGuide, Venue

_ROWS_ON_A_PAGE = 20


class Explorer(PageViewSet):
    list_per_page = _ROWS_ON_A_PAGE


class Stories(PageListingViewSet):
    add_to_admin_menu = True
    menu_order = 150
    list_per_page = _ROWS_ON_A_PAGE

    @staticmethod
    def columns_with(*details: object) -> list[object]:
        title = PageTitleColumn("title", label="Title", sort_key="title", classname="title")
        status = PageStatusColumn("status", label="Status", sort_key="live")
        return [BulkActionsColumn("bulk_actions"), title, *details, status]


class Articles(Stories):
    model, menu_label, icon = Article, "Articles", "doc-full"
    list_filter = ("author",)
    list_display = Stories.columns_with(Column("author"))


class TrailGuides(Stories):
    model, menu_label, icon = TrailGuide, "Trail guides", "globe"
    list_filter = ("region", "difficulty")
    list_display = Stories.columns_with(*list_filter)


class Events(Stories):
    model, menu_label, icon = Event, "Events", "date"
    list_filter = ("date", "venue")
    list_display = Stories.columns_with("date", Column("venue"))


@register_snippet
class Authors(SnippetViewSet):
    model, icon = Author, "user"
    list_display = ("name", "role")


@register_snippet
class Venues(SnippetViewSet):
    model, icon = Venue, "home"
    list_display = ("name", "address", "city")


@hooks.register("register_admin_viewset")
def listings() -> list[Any]:
    return [Explorer(), Articles("articles"), TrailGuides("trail-guides"), Events("events")]


@hooks.register("register_admin_urls")
def reader_urls() -> list[Any]:
    return readers.URLS


@hooks.register("construct_main_menu")
def with_reader_pages(request: Any, items: list[Any]) -> None:
    for name, icon in (("bookings", "tasks"), ("comments", "comment"), ("subscribers", "mail")):
        items.append(MenuItem(name.title(), reverse(name), name=name, icon_name=icon, order=600))


@hooks.register("construct_main_menu")
def without_links_that_leave(request: Any, items: list[Any]) -> None:
    items[:] = [item for item in items if item.name != "help"]
