"""A mirror's answers. Its state is the writes so far: an immutable value, which a fork shares."""

import html
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from foreclick.sites.mirror.addresses import address_of, fits, join_query, pairs_of, path_of
from foreclick.sites.mirror.column_orders import sorted_by_header
from foreclick.sites.mirror.documents import (
    HTML,
    Element,
    HttpReply,
    children,
    element_from,
    fill_in,
    reply_of,
    select,
    text_of,
    tree_of,
)
from foreclick.sites.mirror.effects import PagePatcher, reaches
from foreclick.sites.mirror.folder import RECORDED, RULES, Recording, read_json
from foreclick.sites.mirror.http import HttpRequest
from foreclick.sites.mirror.listings import ListItem, ListQuery, take_out_records
from foreclick.sites.mirror.rules import (
    Forward,
    Listing,
    MirrorRules,
    PageTemplate,
    Values,
    as_markup,
    names_in,
    render,
)
from foreclick.sites.mirror.search import Searches
from foreclick.sites.mirror.spellings import OtherSpellings
from foreclick.sites.mirror.tables import WORDS, Texts, has_all_rows, table_of, table_page, texts_by_id
from foreclick.sites.mirror.writes import AppliedWrite, RuleFinder

Standing = Literal["recorded", "derived", "not-captured"]

MOST_WRITES = 500  # Each is applied to every page that is read.
_NOT_CAPTURED = """<!doctype html><meta charset="utf-8"><title>Not captured</title>
<h1>Not captured</h1><p>This mirror does not know what the site answers to {}.</p>"""
_GONE = b"<!doctype html><title>Not found</title><h1>Not found</h1>"


class MirrorState(NamedTuple):
    writes: tuple[AppliedWrite, ...] = ()
    has_notice: bool = False  # The last write's message has yet to be shown.


class MirrorAnswer(NamedTuple):
    reply: HttpReply
    standing: Standing
    state: MirrorState
    headers: Mapping[str, str] = {}


class MirrorSite:
    def __init__(self, folder: Path) -> None:
        self.rules = read_json(folder / RULES, MirrorRules)
        self.recorded = Recording(folder / RECORDED)
        self._spellings = OtherSpellings(self.rules, self.recorded)
        self._searches = Searches(self.rules, self.recorded)

    def answer(self, state: MirrorState, request: HttpRequest) -> MirrorAnswer:
        answer = self._look_up(state, request.address if request.reads else request.as_read)
        if not answer or (answer.reply.status, answer.standing) == (404, "derived"):
            answer = self._write(state, request) or answer
        if answer:
            return answer
        page = _NOT_CAPTURED.format(html.escape(f"{request.method} {request.address}"))
        return MirrorAnswer(HttpReply(404, HTML, page.encode()), "not-captured", state)

    # Reading

    def _look_up(self, state: MirrorState, address: str) -> MirrorAnswer | None:
        """Answer a read as it stands, or else without the keys that do not matter, or else as a search."""

        def read(state: MirrorState, address: str) -> MirrorAnswer | None:
            return next(filter(None, (self._read(state, each) for each in self._spellings.of(address))), None)

        def page(address: str) -> HttpReply | None:
            return answer.reply if (answer := read(state._replace(has_notice=False), address)) else None

        whole = self._tables.get(table_of(address), "")
        is_derived = whole and (state.writes or not self.recorded.reply(address, ""))
        texts = self._texts if is_derived and WORDS in address else None
        if is_derived and (rows := page(whole)) and (shown := table_page(address, whole, rows, texts)):
            return MirrorAnswer(shown, "derived", state)
        answer = read(state, address)
        found = self._searches.answer(address, answer.reply if answer else None, page, state.writes)
        found = found or (None if answer else sorted_by_header(address, self._addresses, page))
        return MirrorAnswer(found, "derived", state) if found else answer

    def _read(self, state: MirrorState, address: str) -> MirrorAnswer | None:
        ends = ((each, (each.rule.location, each.rule.arrives_at)) for each in reversed(state.writes))
        landed = next((each for each, own in ends if address in map(each.address, own)), None)
        return (landed and self._landing(state, landed, address)) or self._page(state, address)

    def _landing(self, state: MirrorState, written: AppliedWrite, address: str = "") -> MirrorAnswer | None:
        """The page that a write led to, with its message the first time."""
        pages = (written.address(written.rule.lands_on) or address, written.values.get("page.subject", ""))
        answers = (
            (each, self._page(state, each))
            for each in pages[: 1 + bool(written.rule.record and written.is_at_home)]
            if each
        )
        page, answer = next((each for each in answers if each[1]), ("", None))
        if not (answer and state.has_notice and written is state.writes[-1] and answer.reply.is_page):
            return answer
        root = tree_of(answer.reply)
        PagePatcher(root, page, *written).apply([written.rule.notice])
        return MirrorAnswer(reply_of(root, answer.reply), "derived", state._replace(has_notice=False))

    def _page(self, state: MirrorState, address: str) -> MirrorAnswer | None:
        plain, writes = self.rules.plain(address), state.writes
        for at, written in reversed(list(enumerate(writes))):
            if written.has_deleted(plain):
                return MirrorAnswer(HttpReply(404, HTML, _GONE), "derived", state)
            template = written.template_for(address) or written.template_for(plain)
            if template and not (written.rule.record and self.recorded.reply(address, plain)):
                created = _filled(template, written.values)
                return MirrorAnswer(
                    _patched(created, written.address(template.address), writes[at + 1 :]), "derived", state
                )
        query = next(filter(None, (ListQuery.of(each, plain) for each in self.rules.listings)), None)
        if query and self._has_changed(query.listing, writes) and (listed := self._listed(query, writes)):
            return MirrorAnswer(listed, "derived", state)
        if reply := self.recorded.reply(address, plain):
            patched = _patched(reply, plain, writes, partial(self._twin_of, plain, reply))
            return MirrorAnswer(patched, "recorded" if patched is reply else "derived", state)
        forwarded = filter(None, (_forwarded(each, address) for each in self.rules.forwards))
        reply = (query and self._listed(query, writes)) or next(forwarded, None)
        return MirrorAnswer(reply, "derived", state) if reply else None

    def _twin_of(self, address: str, reply: HttpReply, written: AppliedWrite) -> str:
        """Return a list that a new record joins, and that had just the rows that this one has."""
        effects = [e for each in written.rule.variants for e in each if e.kind == "insert" and not e.near]
        if written.rule.record or any(reaches(e, address, written.values) for e in effects if e.page != "**"):
            return ""
        for effect in (each for each in effects if names_in(each.value) and "*" not in each.page):
            page = written.address(effect.page)
            if path_of(page) == path_of(address) and (other := self.recorded.reply(page, page)):
                rows, own = (_rows_at(effect.at, each) for each in (other, reply))
                if rows and rows == own:
                    return page
        return ""

    def _has_changed(self, listing: Listing, writes: Sequence[AppliedWrite]) -> bool:
        """A record has come, gone or been edited, so a recorded page may have other ones now."""

        def said(among: Sequence[AppliedWrite]) -> list[str]:
            return [text_of(each.element) for each in self._items(listing, among)]

        rules = [each.rule for each in writes]
        may_have = any(e.typed or e.deletes or e.record or listing.name in e.listed for e in rules)
        return may_have and said(writes) != said(())

    def _listed(self, query: ListQuery, writes: Sequence[AppliedWrite]) -> HttpReply | None:
        items = query.selected(self._items(query.listing, writes))
        frame = query.frame(len(items))
        is_past_the_end = query.offset >= max(len(items), 1)
        if not frame or is_past_the_end or not (reply := self.recorded.reply(frame.address, "")):
            return None
        root = tree_of(reply)
        for each in writes:  # First, since a count that one adds to is then worked out anew.
            everywhere = [
                [e for e in effects if e.page == "**" and not e.near] for effects in each.rule.variants
            ]
            PagePatcher(root, query.address, *each).apply(everywhere)
        query.present(root, frame, items)
        return reply_of(root, reply)

    def _items(self, listing: Listing, writes: Sequence[AppliedWrite]) -> list[ListItem]:
        """The writes are applied to a page that has all of the records."""
        rows = self.recorded.records(listing.name)
        known = {element_from(row.markup): row for row in rows}
        frame = next((each for each in listing.frames if each.rows), None)
        reply = frame and self.recorded.reply(frame.address, "")
        if not (
            writes and frame and reply and (holders := select(root := tree_of(reply), listing.container))
        ):
            return [ListItem(element, row.heading, row.more) for element, row in known.items()]
        gap, holder = take_out_records(holders[0], frame), holders[0]
        others = set(children(holder))
        for element in known:
            gap.addprevious(element)
        more = {element: row.more for element, row in known.items()}
        for each in writes:
            earlier = set(children(holder))
            PagePatcher(root, listing.address, *each).apply_write()
            if (markup := each.rule.listed.get(listing.name)) and earlier >= set(children(holder)):
                gap.addprevious(element_from(as_markup(markup, each.values)))
            typed = " ".join(each.values.get(name, "") for name in each.rule.typed)
            more |= dict.fromkeys(set(children(holder)) - earlier, typed)
        return [
            ListItem(each, known[each].heading if each in known else "", more.get(each, ""))
            for each in children(holder)
            if each not in others and each.tag == listing.tag
        ]

    # Writing

    def _write(self, state: MirrorState, request: HttpRequest) -> MirrorAnswer | None:
        """A link may act too, or lead to a page that only a rule knows."""
        finder = RuleFinder(self.rules.writes, lambda address: self._tree(state, address), self._addresses)
        if not (found := finder.find(request, state.writes)):
            return None
        rule, values = found
        if not rule.is_idle:
            if len(state.writes) >= MOST_WRITES:
                return None
            beside = finder.find_beside(rule, request, state.writes)
            state = MirrorState((*state.writes, *filter(None, (beside, found))), bool(rule.notice))
        headers = {name: render(each, values) for name, each in rule.headers.items()}
        is_at_once = rule.lands_on and not (rule.location or rule.arrives_at)
        if is_at_once and (answer := self._landing(state, found)):
            return answer._replace(standing="derived", headers=headers)
        reply = _filled(rule.reply, values) if rule.reply else HttpReply(200)
        reply = reply._replace(status=rule.status, location=render(rule.location, values))
        return MirrorAnswer(reply, "derived", state, headers)

    def _tree(self, state: MirrorState, address: str) -> Element | None:
        answer = self._read(state._replace(has_notice=False), address) if address else None
        if answer and answer.reply.leads_to:
            answer = self._page(state, answer.reply.leads_to)
        is_there = answer and answer.reply.status == 200 and answer.reply.is_document
        return tree_of(answer.reply) if answer and is_there else None

    @cached_property
    def _tables(self) -> dict[str, str]:
        return {table_of(each): each for each in self._addresses if has_all_rows(each)}

    @cached_property
    def _texts(self) -> Texts:
        return texts_by_id(self.recorded)

    @cached_property
    def _addresses(self) -> list[str]:
        return self.recorded.addresses()


def _filled(template: PageTemplate, values: Values) -> HttpReply:
    root = tree_of(HttpReply(200, HTML, as_markup(template.markup, values).encode()))
    fill_in(root, {name: values.get(name, "") for name in template.fills})
    return reply_of(root, HttpReply(200, template.type, b"<p>" * template.is_fragment))


def _rows_at(xpath: str, reply: HttpReply) -> set[str]:
    holders = select(tree_of(reply), xpath)[:1] if reply.is_page else []
    return {
        text_of(row)
        for each in holders
        for row in children(each)
        if row.find("th") is None or row.find("td") is not None
    }


def _patched(
    reply: HttpReply,
    address: str,
    writes: Sequence[AppliedWrite],
    twin_of: Callable[[AppliedWrite], str] = lambda _: "",
) -> HttpReply:
    places = ((each, twin_of(each) or address) for each in writes)
    felt = [(each, place) for each, place in places if each.may_change(place)]
    if not (felt and reply.status == 200 and reply.is_document):
        return reply
    unchanged = reply_of(root := tree_of(reply), reply)
    for each, place in felt:
        PagePatcher(root, place, *each).apply_write()
    return reply if (patched := reply_of(root, reply)) == unchanged else patched


def _forwarded(rule: Forward, address: str) -> HttpReply | None:
    values = dict(pairs_of(address))
    if not (fits(path_of(address), rule.path) and values.keys() >= set(rule.keys)):
        return None
    path, _, query = rule.location.partition("?")
    pieces = (each.partition("=") for each in query.split("&") if each and names_in(each) <= values.keys())
    pairs = [(render(key, values), render(value, values)) for key, _, value in pieces]
    used = {*rule.drops, *names_in(rule.location), *dict(pairs)}
    rest = [pair for pair in pairs_of(address) if pair[0] not in used]
    location = address_of(join_query(render(path, values), [*pairs, *rest]))
    return HttpReply(302, location=location) if location not in ("", address) else None
