"""A mirror's answers. Its state is the writes so far: an immutable value, which a fork shares."""

import html
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from foreclick.sites.mirror.addresses import address_of, fits, join_query, pairs_of, path_of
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
    values_in,
    writable,
)
from foreclick.sites.mirror.effects import PagePatcher, reaches
from foreclick.sites.mirror.folder import RECORDED, RULES, Recording, read_json
from foreclick.sites.mirror.http import HttpRequest
from foreclick.sites.mirror.listings import ListItem, ListQuery, take_out_records
from foreclick.sites.mirror.rules import (
    Counter,
    Forward,
    Listing,
    MirrorRules,
    PageTemplate,
    Values,
    Write,
    as_markup,
    as_pattern,
    names_in,
    render,
)
from foreclick.sites.mirror.search import Searches
from foreclick.sites.mirror.spellings import OtherSpellings

Standing = Literal["recorded", "derived", "not-captured"]

MOST_WRITES = 500  # Each is applied to every page that is read.
_NOT_CAPTURED = """<!doctype html><meta charset="utf-8"><title>Not captured</title>
<h1>Not captured</h1><p>This mirror does not know what the site answers to {}.</p>"""
_GONE = b"<!doctype html><title>Not found</title><h1>Not found</h1>"


class AppliedWrite(NamedTuple):
    rule: Write
    values: Values

    def address(self, template: str) -> str:
        return address_of(render(template, self.values)) if template else ""


class MirrorState(NamedTuple):
    writes: tuple[AppliedWrite, ...] = ()
    has_notice: bool = False  # The last write's message has yet to be shown.


class Answer(NamedTuple):
    reply: HttpReply
    standing: Standing
    state: MirrorState


class MirrorSite:
    def __init__(self, folder: Path) -> None:
        self.rules = read_json(folder / RULES, MirrorRules)
        self.recorded = Recording(folder / RECORDED)
        self._spellings = OtherSpellings(self.rules, self.recorded)
        self._searches = Searches(self.rules, self.recorded)

    def answer(self, state: MirrorState, request: HttpRequest) -> Answer:
        if answer := self._look_up(state, request.address if request.reads else request.as_read):
            return answer
        if not request.reads and (answer := self._write(state, request)):
            return answer
        page = _NOT_CAPTURED.format(html.escape(f"{request.method} {request.address}"))
        return Answer(HttpReply(404, HTML, page.encode()), "not-captured", state)

    # Reading

    def _look_up(self, state: MirrorState, address: str) -> Answer | None:
        """Answer a read as it stands, or else without the keys that do not matter, or else as a search."""

        def read(state: MirrorState, address: str) -> Answer | None:
            return next(filter(None, (self._read(state, each) for each in self._spellings.of(address))), None)

        def page(address: str) -> HttpReply | None:
            return answer.reply if (answer := read(state._replace(has_notice=False), address)) else None

        answer = read(state, address)
        found = self._searches.answer(address, answer.reply if answer else None, page, state.writes)
        return Answer(found, "derived", state) if found else answer

    def _read(self, state: MirrorState, address: str) -> Answer | None:
        landed = [each for each in state.writes if each.address(each.rule.location) == address]
        page = (landed and landed[-1].address(landed[-1].rule.lands_on)) or address
        if not (answer := self._page(state, page)):
            return None
        if not (state.has_notice and landed and landed[-1] is state.writes[-1]):
            return answer
        root = tree_of(answer.reply)
        PagePatcher(root, page, *landed[-1]).apply([landed[-1].rule.notice])
        return Answer(reply_of(root, answer.reply), "derived", state._replace(has_notice=False))

    def _page(self, state: MirrorState, address: str) -> Answer | None:
        plain, writes = self.rules.plain(address), state.writes
        for at, written in reversed(list(enumerate(writes))):
            if any(fits(plain, as_pattern(each, written.values)) for each in written.rule.deletes):
                return Answer(HttpReply(404, HTML, _GONE), "derived", state)
            for template in written.rule.creates:
                if written.address(template.address) in (address, plain):
                    created = _filled(template, written.values)
                    return Answer(_patched(created, plain, writes[at + 1 :]), "derived", state)
        query = next(filter(None, (ListQuery.of(each, plain) for each in self.rules.listings)), None)
        if query and self._has_changed(query.listing, writes) and (listed := self._listed(query, writes)):
            return Answer(listed, "derived", state)
        if reply := self.recorded.reply(address, plain):
            patched = _patched(reply, plain, writes)
            return Answer(patched, "recorded" if patched is reply else "derived", state)
        forwarded = filter(None, (_forwarded(each, address) for each in self.rules.forwards))
        reply = (query and self._listed(query, writes)) or next(forwarded, None)
        return Answer(reply, "derived", state) if reply else None

    def _has_changed(self, listing: Listing, writes: Sequence[AppliedWrite]) -> bool:
        """A record has come, gone or been edited, so a recorded page may have other ones now."""

        def said(among: Sequence[AppliedWrite]) -> list[str]:
            return [text_of(each.element) for each in self._items(listing, among)]

        rules = [each.rule for each in writes]
        may_have = any(e.typed or e.deletes or listing.name in e.listed for e in rules)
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
            PagePatcher(root, listing.address, *each).apply(each.rule.variants)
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

    def _write(self, state: MirrorState, request: HttpRequest) -> Answer | None:
        fields = {name: writable(value) for name, value in request.fields.items()}
        fitting = [rule for rule in self.rules.writes if _accepts(rule, request, fields)]
        if not fitting or len(state.writes) >= MOST_WRITES:
            return None
        rule = min(fitting, key=lambda each: (len(fields.keys() ^ set(each.fields)), each.path.count("*")))
        if (values := self._values(state, rule, request, fields)) is None:
            return None
        location = render(rule.location, values)
        reply = _filled(rule.reply, values) if rule.reply else HttpReply(200)
        after = MirrorState((*state.writes, AppliedWrite(rule, values)), bool(rule.notice))
        return Answer(reply._replace(status=rule.status, location=location), "derived", after)

    def _values(self, state: MirrorState, rule: Write, request: HttpRequest, fields: Values) -> Values | None:
        values = {**dict(pairs_of(request.address)), **fields, **path_values(request.address)}
        values["page.referrer"] = request.referrer or "/"
        for name, labels in rule.labels.items():
            values[f"label.{name}"] = labels.get(fields.get(name, ""), "")
        for name, counter in rule.counters.items():
            values[name] = _counted(counter, sum(name in each.rule.counters for each in state.writes))
        if rule.subject:
            pattern = as_pattern(rule.subject, values)
            values["page.subject"] = next((each for each in self._addresses if fits(each, pattern)), pattern)
            if (root := self._tree(state, values["page.subject"])) is None:
                return None
            values |= {name: read_at(root, xpath) for name, xpath in rule.reads.items()}
        forms = self._forms(state, request, values.get("page.subject", ""))
        if not forms and "*" in rule.path and rule.location:
            return None  # No page offers it, so there may be no such record.
        old = max(forms, key=lambda each: len(each.keys() & fields.keys()), default={})
        values |= {f"old.{name}": value for name, value in old.items()}
        return values | {
            f"old.label.{name}": each.get(old.get(name, ""), "") for name, each in rule.labels.items()
        }

    def _forms(self, state: MirrorState, request: HttpRequest, subject: str) -> list[dict[str, str]]:
        """What the forms that send to this address hold, on the first likely page that has any."""
        path = path_of(request.address)
        above = path.rstrip("/").rpartition("/")[0]
        for page in (request.referrer, request.address, above, f"{above}/", subject):
            forms = root.iter("form") if (root := self._tree(state, page)) is not None else ()
            sending = (e for e in forms if path_of(address_of(e.get("action", ""), page)) == path)
            if held := list(map(values_in, sending)):
                return held
        return []

    def _tree(self, state: MirrorState, address: str) -> Element | None:
        answer = self._read(state._replace(has_notice=False), address) if address else None
        return tree_of(answer.reply) if answer and answer.reply.is_page else None

    @cached_property
    def _addresses(self) -> list[str]:
        return self.recorded.addresses()


def path_values(address: str) -> dict[str, str]:
    return {f"path.{at}": part for at, part in enumerate(path_of(address).split("/")) if part}


def read_at(root: Element, xpath: str) -> str:
    """The text of an element, or the attribute that the XPath ends in."""
    place, _, attribute = xpath.partition("/@")
    return "".join(e.get(attribute, "") if attribute else text_of(e) for e in select(root, place)[:1])


def _accepts(rule: Write, request: HttpRequest, fields: Values) -> bool:
    """What the source says to a record with no text at all was never seen."""
    is_empty = rule.creates and rule.typed and not any(fields.get(name, "").strip() for name in rule.typed)
    return (
        rule.method == request.method
        and fits(path_of(request.address), rule.path)
        and all(fields.get(name) == value for name, value in rule.fixed.items())
        and (not rule.typed or bool(fields.keys() & set(rule.typed)))
        and not is_empty
    )


def _counted(counter: Counter, used: int) -> str:
    if re.fullmatch(r"[0-9]{1,18}", counter.start):
        return str(int(counter.start) + used * counter.step)
    return counter.start + str(used) * bool(used)


def _filled(template: PageTemplate, values: Values) -> HttpReply:
    root = tree_of(HttpReply(200, HTML, as_markup(template.markup, values).encode()))
    fill_in(root, {name: values.get(name, "") for name in template.fills})
    return reply_of(root, HttpReply(200, template.type))


def _patched(reply: HttpReply, address: str, writes: Sequence[AppliedWrite]) -> HttpReply:
    felt = [w for w in writes if any(reaches(e, address, w.values) for each in w.rule.variants for e in each)]
    if not (felt and reply.status == 200 and reply.is_document):
        return reply
    unchanged = reply_of(root := tree_of(reply), reply)
    for each in felt:
        PagePatcher(root, address, *each).apply(each.rule.variants)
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
