"""What the map shows at each address."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment

import werkzeug
from jinja2 import Environment, FileSystemLoader
from werkzeug import Response
from werkzeug.exceptions import NotFound
from werkzeug.routing import IntegerConverter, Map, Rule
from werkzeug.utils import redirect

from foreclick.arena.company import USER
from foreclick.arena.map.app.outings import COPY_ACTIONS, LIST_ACTIONS, MEMBER_ACTIONS, Outings
from foreclick.arena.map.app.places import COMMON_KINDS, Place, Places
from foreclick.arena.map.app.routes import MODES, Guide, Network
from foreclick.arena.map.app.saved import Entry, PlaceList, Refusal, Saved
from foreclick.arena.map.seed.extract import helsinki, week_of
from foreclick.arena.map.seed.tiles import ZOOMS
from foreclick.sites.sqlite_diff import open_database

Item = TypeVar("Item")

_PAGE_SIZE = 10
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True, auto_reload=False
)


class Request(werkzeug.Request):
    max_form_memory_size = None  # The host limits a request's size.

    @cached_property
    def fields(self) -> dict[str, str]:
        """Those of a posted form, or else of the query. One that is missing is empty."""
        given = self.form if self.method == "POST" else self.args
        return defaultdict(str, {key: value.strip() for key, value in given.items(multi=True) if value})


class _RowId(IntegerConverter):
    regex = "[0-9]{1,9}"  # SQLite refuses a much larger number.


class Pages:
    def __init__(self) -> None:
        self._networks = {mode: Network(helsinki().ways, mode) for mode in MODES}
        self._guide = Guide(helsinki().ways)
        views: dict[str, Callable[..., Response]] = {
            "/": lambda _: _page("home", kinds=COMMON_KINDS),
            "/about": lambda _: _page("about"),
            "/search": self._search,
            "/directions": self._directions,
            "/place/<id:number>": self._place,
            "/place/<id:number>/save": self._save_place,
            "/lists": self._lists,
            "/lists/new": self._list_form,
            "/lists/<id:number>": self._list,
            "/lists/<id:number>/edit": self._list_form,
            "/lists/<id:number>/delete": self._delete_list,
            "/saved/<id:number>/edit": self._edit_entry,
            "/saved/<id:number>/remove": self._remove_entry,
            "/outings": lambda _: _page("outings", outings=self._outings.names()),
            "/outings/<id:number>": self._outing,
        }
        rules = [Rule(path, endpoint=view) for path, view in views.items()]
        self._urls = Map(rules, merge_slashes=False, converters={"id": _RowId}).bind("localhost")

    def use(self, database: bytes) -> sqlite3.Connection:
        db = open_database(database)
        db.execute("PRAGMA foreign_keys = ON")
        self._places, self._saved, self._outings = Places(db), Saved(db), Outings(db)
        return db

    def __call__(self, environment: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        request = Request(environment)
        try:
            view, arguments = self._urls.match(request.path.rstrip("/") or "/")
            response: Response = view(request, **arguments)
        except NotFound:
            response = _page("missing", 404)
        return response(environment, respond)

    def _search(self, request: Request) -> Response:
        asked = {key: request.fields[key] for key in ("q", "kind", "near")}
        if not asked["near"]:
            asked["q"], _, asked["near"] = asked["q"].partition(" near ")
        near = self._places.resolve(asked["near"])
        is_lost = bool(asked["near"]) and not near
        matches = [] if is_lost else self._places.search(asked["q"], asked["kind"], near)
        last = max(1, ceil(len(matches) / _PAGE_SIZE))
        number = next((each for each in range(1, last + 1) if str(each) == request.fields["page"]), 1)
        shown = matches[(number - 1) * _PAGE_SIZE : number * _PAGE_SIZE]
        paging = {"total": len(matches), "number": number, "last": last}
        return _page("search", asked=asked, kinds=COMMON_KINDS, near=near, pins=shown, paging=paging)

    def _directions(self, request: Request) -> Response:
        fields = request.fields
        mode = fields["mode"] if fields["mode"] in MODES else "foot"
        origin, destination = (self._places.resolve(fields[end]) for end in ("from", "to"))
        route = (
            next(self._networks[mode].routes(origin.point, [destination.point]))
            if origin and destination
            else None
        )
        return _page(
            "directions",
            fields=fields,
            modes=MODES,
            mode=mode,
            ends={"from": origin, "to": destination},
            route=route,
            turns=route and self._guide.turns(route),
            pins=[end for end in (origin, destination) if end],
        )

    def _place(self, _: Request, number: int) -> Response:
        place = _found(self._places.get(number))
        entries = [entry for entry in self._saved.entries().values() if entry.place == place]
        return _page("place", place=place, week=week_of(place.hours), entries=entries, pins=[place])

    def _lists(self, request: Request) -> Response:
        words = request.fields["q"]
        entries = [
            entry
            for entry in self._saved.entries().values()
            if words and words.casefold() in f"{entry.place.name} {entry.note}".casefold()
        ]
        pins = [entry.place for entry in entries]
        return _page("lists", lists=self._saved.lists().values(), words=words, entries=entries, pins=pins)

    def _list(self, _: Request, number: int) -> Response:
        entries = [entry for entry in self._saved.entries().values() if entry.list_id == number]
        return _page(
            "list", list=self._list_at(number), entries=entries, pins=[each.place for each in entries]
        )

    def _list_form(self, request: Request, number: int | None = None) -> Response:
        old = None if number is None else self._list_at(number)
        if request.method != "POST":
            return _page("list_form", list=old, fields=old._asdict() if old else {})
        try:
            number = self._saved.write_list(request.fields["name"], request.fields["description"], old)
        except Refusal as refusal:
            return _page("list_form", list=old, fields=request.fields, refusal=refusal)
        return redirect(f"/lists/{number}", 303)

    def _delete_list(self, request: Request, number: int) -> Response:
        if request.method != "POST":
            return _page("list_deletion", list=self._list_at(number))
        self._saved.delete_list(self._list_at(number))
        return redirect("/lists", 303)

    def _save_place(self, request: Request, number: int) -> Response:
        return self._entry_form(request, _found(self._places.get(number)))

    def _edit_entry(self, request: Request, number: int) -> Response:
        entry = _found(self._saved.entries().get(number))
        return self._entry_form(request, entry.place, entry)

    def _entry_form(self, request: Request, place: Place, old: Entry | None = None) -> Response:
        def form(list_name: str, note: str, refusal: Refusal | None = None) -> Response:
            lists, fields = self._saved.lists().values(), {"list": list_name, "note": note}
            return _page(
                "entry_form",
                place=place,
                entry=old,
                lists=lists,
                fields=fields,
                refusal=refusal,
                pins=[place],
            )

        if request.method != "POST":
            return form(old.list_name, old.note) if old else form("", "")
        try:
            self._saved.add(place, request.fields["list"], request.fields["note"], old)
        except Refusal as refusal:
            return form(request.fields["list"], request.fields["note"], refusal)
        return redirect(f"/place/{place.id}", 303)

    def _remove_entry(self, request: Request, number: int) -> Response:
        entry = _found(self._saved.entries().get(number))
        if request.method == "POST":
            self._saved.remove(entry)
        return redirect(f"/lists/{entry.list_id}", 303)

    def _outing(self, request: Request, number: int) -> Response:
        name, refusal = _found(self._outings.names().get(number)), None
        if request.method == "POST":
            try:
                self._outings.act(name, request.fields)
                return redirect("/outings", 303)
            except Refusal as error:
                refusal = error
        stops = self._outings.stops(name)
        return _page(
            "outing",
            name=name,
            members=self._outings.members(name),
            stops=stops,
            lists=self._saved.lists().values(),
            member_actions=MEMBER_ACTIONS,
            list_actions=LIST_ACTIONS,
            copy_actions=COPY_ACTIONS,
            refusal=refusal,
            pins=[stop.place for stop in stops],
        )

    def _list_at(self, number: int) -> PlaceList:
        return _found(self._saved.lists().get(number))


def _page(template: str, status: int = 200, **context: Any) -> Response:
    shared = {"user": USER, "bounds": helsinki().bounds, "zooms": ZOOMS}
    html = _TEMPLATES.get_template(f"{template}.html").render(shared | context)
    return Response(html, status, mimetype="text/html")


def _found(item: Item | None) -> Item:
    if item is None:
        raise NotFound
    return item
