"""What the map shows at each address."""

import sqlite3
from collections.abc import Iterable
from math import ceil
from wsgiref.types import StartResponse, WSGIEnvironment

from foreclick.arena.host import opened
from foreclick.arena.map.app.places import COMMON_KINDS, Place, Places
from foreclick.arena.map.app.routes import MODES, Guide, Network
from foreclick.arena.map.app.saved import Entry, PlaceList, Refusal, Saved
from foreclick.arena.map.app.web import Request, Response, View, answer, found, page, redirect
from foreclick.arena.map.seed.extract import helsinki, week_of

_PAGE_SIZE = 10


class Pages:
    def __init__(self) -> None:
        self._networks = {mode: Network(helsinki().ways, mode) for mode in MODES}
        self._guide = Guide(helsinki().ways)
        self._views: dict[str, View] = {
            "/": lambda _: page("home", kinds=COMMON_KINDS),
            "/about": lambda _: page("about"),
            "/search": self._search,
            "/directions": self._directions,
            "/place/#": self._place,
            "/place/#/save": lambda request, number: self._entry_form(
                request, found(self._places.get(number))
            ),
            "/lists": self._lists,
            "/lists/new": self._list_form,
            "/lists/#": self._list,
            "/lists/#/edit": lambda request, number: self._list_form(request, self._list_at(number)),
            "/lists/#/delete": self._delete_list,
            "/saved/#/edit": self._edit_entry,
            "/saved/#/remove": self._remove_entry,
        }

    def use(self, database: bytes) -> sqlite3.Connection:
        db = opened(database)
        db.execute("PRAGMA foreign_keys = ON")
        self._places, self._saved = Places(db), Saved(db)
        return db

    def __call__(self, environment: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        return answer(self._views, environment, respond)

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
        return page("search", asked=asked, kinds=COMMON_KINDS, near=near, pins=shown, paging=paging)

    def _directions(self, request: Request) -> Response:
        fields = request.fields
        mode = fields["mode"] if fields["mode"] in MODES else "foot"
        origin, destination = (self._places.resolve(fields[end]) for end in ("from", "to"))
        route = (
            next(self._networks[mode].routes(origin.point, [destination.point]))
            if origin and destination
            else None
        )
        return page(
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
        place = found(self._places.get(number))
        entries = [entry for entry in self._saved.entries().values() if entry.place == place]
        return page("place", place=place, week=week_of(place.hours), entries=entries, pins=[place])

    def _lists(self, request: Request) -> Response:
        words = request.fields["q"]
        entries = [
            entry
            for entry in self._saved.entries().values()
            if words and words.casefold() in f"{entry.place.name} {entry.note}".casefold()
        ]
        pins = [entry.place for entry in entries]
        return page("lists", lists=self._saved.lists().values(), words=words, entries=entries, pins=pins)

    def _list(self, _: Request, number: int) -> Response:
        entries = [entry for entry in self._saved.entries().values() if entry.list_id == number]
        return page(
            "list", list=self._list_at(number), entries=entries, pins=[each.place for each in entries]
        )

    def _list_form(self, request: Request, old: PlaceList | None = None) -> Response:
        if not request.is_post:
            return page("list_form", list=old, fields=old._asdict() if old else {})
        try:
            number = self._saved.write_list(request.fields["name"], request.fields["description"], old)
        except Refusal as refusal:
            return page("list_form", list=old, fields=request.fields, refusal=refusal)
        return redirect(f"/lists/{number}")

    def _delete_list(self, request: Request, number: int) -> Response:
        if not request.is_post:
            return page("list_deletion", list=self._list_at(number))
        self._saved.delete_list(self._list_at(number))
        return redirect("/lists")

    def _edit_entry(self, request: Request, number: int) -> Response:
        entry = found(self._saved.entries().get(number))
        return self._entry_form(request, entry.place, entry)

    def _entry_form(self, request: Request, place: Place, old: Entry | None = None) -> Response:
        def form(list_name: str, note: str, refusal: Refusal | None = None) -> Response:
            lists, fields = self._saved.lists().values(), {"list": list_name, "note": note}
            return page(
                "entry_form",
                place=place,
                entry=old,
                lists=lists,
                fields=fields,
                refusal=refusal,
                pins=[place],
            )

        if not request.is_post:
            return form(old.list_name, old.note) if old else form("", "")
        try:
            self._saved.add(place, request.fields["list"], request.fields["note"], old)
        except Refusal as refusal:
            return form(request.fields["list"], request.fields["note"], refusal)
        return redirect(f"/place/{place.id}")

    def _remove_entry(self, request: Request, number: int) -> Response:
        entry = found(self._saved.entries().get(number))
        if request.is_post:
            self._saved.remove(entry)
        return redirect(f"/lists/{entry.list_id}")

    def _list_at(self, number: int) -> PlaceList:
        return found(self._saved.lists().get(number))
