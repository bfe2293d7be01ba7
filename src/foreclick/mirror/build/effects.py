"""From the differences that a submission made to effects that hold for other values and other records."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from foreclick.mirror.build.differences import PageDifference, Submission, find_differences, own_texts
from foreclick.mirror.build.kinds import FormKind
from foreclick.mirror.build.slots import Slots
from foreclick.mirror.capture.forms import is_destructive
from foreclick.mirror.capture.ownership import is_under
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.lists import is_alike, node_test, parts_of, steps_down, xpath_of
from foreclick.mirror.markers import markers_in
from foreclick.sites.mirror.addresses import PAGING_KEY, pairs_of, path_of, shape_of, without
from foreclick.sites.mirror.documents import Element, children, links_in, select, texts_of
from foreclick.sites.mirror.effects import NUMBER, number_in
from foreclick.sites.mirror.rules import SLOT, MirrorRules, PageEffect, names_in, slot

_EVERYWHERE = "**"
_TIME = re.compile(r"\d:\d\d|\d{4}-\d\d|\bago\b")
_TURNS = re.compile(f"{PAGING_KEY.pattern}|^limit$", re.IGNORECASE)
_CLIMB, _LINKS_OF_A_RECORD = 8, 8


class Derivation:
    """Derives one submission's effects. If it `is_literal`, what names other records is kept too."""

    def __init__(
        self, submission: Submission, slots: Slots, rules: MirrorRules, is_literal: bool = False
    ) -> None:
        self._submission, self._slots, self._rules, self._is_literal = submission, slots, rules, is_literal
        self._form, self._typed = submission.form, submission.probe.typed
        self._markers = markers_in(" ".join(self._typed.values()))

    def effects(self, notice: Sequence[PageEffect]) -> list[PageEffect]:
        """Reading one page may leave a message for the next, which then stands where the `notice` does."""
        by_page = {}
        for address, seen in self._submission.changes.items():
            with left_out_on_fault(f"what {self._submission.probe.path} does to one page"):
                by_page[address] = [e for each in _in_order(seen) for e in self._effects(each, address)]
        pages = [each for each in by_page if "html" in self._submission.probe.after[each].type]
        uses = Counter(_anywhere(each) for effects in by_page.values() for each in dict.fromkeys(effects))
        common = {each for each, count in uses.items() if count > max(2, len(pages) / 2)}
        every = (_anywhere(e) if _anywhere(e) in common else e for each in by_page.values() for e in each)
        boards = {each.at for each in notice}
        return [e for e in dict.fromkeys(every) if e.at not in boards or names_in(e.value)]

    def notice(self) -> list[PageEffect]:
        """What the next page showed once, and not when it was read again."""
        submission, probe = self._submission, self._submission.probe
        again = probe.after.get(probe.lands_on) or probe.created.get(probe.lands_on)
        if not (probe.landing and again and all(map(submission.is_readable, (probe.landing, again)))):
            return []
        lasting, earlier = set(texts_of(submission.tree(again))), probe.before.get(probe.lands_on, again)
        seen = find_differences(submission.tree(earlier), submission.tree(probe.landing))
        once = [e for e in seen if e.kind in ("insert", "replace") and set(texts_of(e.new)) - lasting]
        marked_up = ((each, self._slots.markup(each.new)) for each in _in_order(once))
        return [
            PageEffect(kind=each.kind, page=_EVERYWHERE, at=xpath_of(each.old), value=value, index=each.place)
            for each, value in marked_up
            if names_in(value) or not self.other_records(each.new, probe.lands_on)
        ]

    def other_records(self, element: Element, address: str) -> set[str]:
        links = (to for to, _ in links_in(element, address) if path_of(to) != path_of(address))
        return {to for to in links if _is_for_one_record(self._slots.address(to))}

    def _own_links(self, element: Element, address: str) -> dict[str, Element]:
        """Those to the record that was written to. If pages went with it, those to them."""
        links, gone = dict(reversed(list(links_in(element, address)))), self._submission.gone
        wanted = (
            e for e in links if not gone or e.startswith("id:") or any(is_under(e, path_of(g)) for g in gone)
        )
        templates = {to: self._slots.address(to) for to in wanted}
        return {
            to: links[to]
            for to, each in templates.items()
            if names_in(each) and (gone or not _is_for_one_record(each))
        }

    def _effects(self, difference: PageDifference, address: str) -> Iterator[PageEffect]:
        page = self._slots.address(self._rules.plain(address))
        near = self._near(difference.old, address)
        if names_in(near.get("near", "")) <= names_in(page):  # It is the record's own page.
            near = {}
        if address in self._submission.gone:
            return
        for what in self._changes(difference, address, bool(near)):
            if near and what["kind"] != "fill":
                is_guarded = what["kind"] == "swap" or (
                    what["kind"] == "remove" and is_destructive(self._form)
                )
                yield PageEffect(page=_EVERYWHERE if is_guarded else page, **near, **what)
            else:
                is_for_any_query = names_in(page) and "?" not in page and what["kind"] != "insert"
                at = xpath_of(difference.old)
                if what["kind"] == "swap" and not names_in(page):  # Its text finds it, wherever it has moved.
                    at = re.sub(r"\[\d+\]", "", at) if "label." not in what["had"] else at
                yield PageEffect(page=f"{page}?*" if is_for_any_query else page, at=at, **what)
                if what["kind"] == "insert" and (first := self._first_page(address, what["value"])):
                    yield PageEffect(page=first, at=at, **what)

    def _first_page(self, address: str, row: str) -> str:
        """A marker sorts last, where most names do not. So what joins a later page joins the first too."""
        probe, keys = self._submission.probe, dict(pairs_of(address))
        first = without(address, *(k for k in keys if _TURNS.search(k) and keys[k].isdecimal()))
        is_there = first in probe.after and self._submission.shows(probe.after[first]) & self._markers
        is_new = probe.is_creation and first != address and self._slots.is_certain(row) and not is_there
        return self._slots.address(self._rules.plain(first)) if is_new else ""

    def _near(self, element: Element, address: str) -> dict[str, str]:
        """The way to it from a link to the record that was written to, if it lies in that record's row."""
        for holder in (element, *element.iterancestors())[:_CLIMB]:
            links, own = dict(links_in(holder, address)), self._own_links(holder, address)
            if len(links) > _LINKS_OF_A_RECORD or holder.tag == "body" or self._is_a_list(holder, address):
                break
            if own:
                link = own[to := min(own, key=len)]
                kind = holder.tag if holder.tag in ("tr", "li") else node_test(holder)
                ups = select(link, f"ancestor-or-self::{kind}")[::-1].index(holder) + 1
                at = f"ancestor-or-self::{kind}[{ups}]{steps_down(holder, element)}"
                return {"near": self._slots.address(to), "at": at}
        return {}

    def _is_a_list(self, holder: Element, address: str) -> bool:
        """It has links of one kind to this record and to others."""
        own = self._own_links(holder, address)
        others = set(map(shape_of, self.other_records(holder, address) - own.keys()))
        return holder.tag in ("tbody", "table", "ul", "ol") or bool(others & set(map(shape_of, own)))

    def _changes(self, difference: PageDifference, address: str, is_near: bool) -> Iterator[dict[str, Any]]:
        kind, old, new, index = difference
        if kind == "text":
            yield from self._text(own_texts(old)[index], own_texts(new)[index], index)
        elif kind == "fill":
            yield from self._fill(new)
        elif kind == "remove":
            yield from self._removal(old, address, is_near)
        elif not self._slots.is_anothers(new):
            value = self._slots.markup(new)
            is_own = self._slots.is_certain(value) or "page.subject" in names_in(value)
            if is_own or (texts_of(new) and (self._is_literal or not self.other_records(new, address))):
                had = "" if kind == "insert" or is_own else self._literal(old)
                yield {"kind": kind, "value": value, "index": _place(difference), "had": had}

    def _text(self, was: str, now: str, index: int) -> Iterator[dict[str, Any]]:
        swaps = [name for name, (old, new) in self._edits().items() if old in was and new in now]
        value = self._slots.text(now)
        if self._submission.record:  # Its old texts are found by themselves, wherever they are.
            swaps = [name for name in swaps if name.startswith("label.") or not markers_in(now)]
        if swaps:
            yield from ({"kind": "swap", "had": slot(f"old.{name}"), "value": slot(name)} for name in swaps)
        elif markers_in(now) and not names_in(value):
            return
        elif NUMBER.sub("#", was) != NUMBER.sub("#", now):
            had = "" if self._slots.is_certain(value) else self._slots.text(was)
            yield {"kind": "text", "value": value, "index": index, "had": had}
        elif not _TIME.search(now):
            numbers = zip(NUMBER.findall(was), NUMBER.findall(now), strict=True)
            amounts = (self._amount((number_in(new) or 0) - (number_in(old) or 0)) for old, new in numbers)
            yield {"kind": "add", "value": ",".join(amounts), "index": index}

    def _edits(self) -> dict[str, tuple[str, str]]:
        """By its slot, what a field showed before and after. The longest first, as it may hold others."""
        edits = {}
        for field in (each for each in self._form.fields if each.name in self._typed):
            old, new = str(self._form.sends.get(field.name, "")), self._typed[field.name]
            if field.options:
                edits[f"label.{field.name}"] = field.options.get(old, ""), field.options.get(new, "")
            elif len(new) > 1:
                edits[field.name] = " ".join(old.split()), new
        return dict(sorted((each for each in edits.items() if all(each[1])), key=lambda e: -len(e[1][0])))

    def _amount(self, change: float) -> str:
        """A total may have grown by a price that was read, a quantity that was typed, or both."""
        prices = {e.slot: number_in(e.text) for e in self._slots.known if e.slot.startswith("${{read.")}
        counts = {
            slot(name): int(value) for name, value in self._typed.items() if re.fullmatch("[0-9]{1,4}", value)
        }
        products = {
            f"{a}*{b}": (price or 0) * count for a, price in prices.items() for b, count in counts.items()
        }
        for amount, size in {**counts, **prices, **products}.items():
            if size and abs(change) > 1 and abs(abs(change) - size) < 1e-6:
                return "-" * (change < 0) + amount
        return f"{change:.10g}"

    def _fill(self, form: Element) -> Iterator[dict[str, Any]]:
        names = self._submission.held_in(form)
        if any(name in self._typed and self._typed[name] != self._form.sends.get(name) for name in names):
            yield {"kind": "fill", "value": " ".join(map(slot, names))}

    def _removal(self, element: Element, address: str, is_near: bool) -> Iterator[dict[str, Any]]:
        """A row that another pushed off the page is not removed, nor is the heading that left with it."""
        if is_near and self._own_links(element, address) and (is_destructive(self._form) or not self._typed):
            yield {"kind": "remove"}
        elif (had := self._literal(element)) and not self.other_records(element, address):
            rows = [each for each in children(element.getparent()) if each.tag == element.tag]
            if len(rows) < 3 or element.tag not in ("tr", "li", "json-object"):
                yield {"kind": "remove", "had": self._slots.text(had)}

    def _literal(self, element: Element) -> str:
        """A text by which to know it in another record's page."""
        return next(
            (e for e in texts_of(element) if len(e) > 1 and not markers_in(e) and not NUMBER.search(e)), ""
        )


def keep_confirmed(
    variants: Sequence[Sequence[PageEffect]], kind: FormKind
) -> tuple[tuple[PageEffect, ...], ...]:
    """Keep effects that have a marker, came about twice, or go with one that did. Others may be chance."""
    uses = Counter(purpose for effects in variants for purpose in set(map(_purpose, effects)))
    kept = []
    for effects, (submission, own) in zip(variants, kind.slots.items(), strict=True):
        certain = [each for each in effects if own.is_certain(each.value)]
        general = [each for each in effects if not _is_for_one_record(each.page)]
        sure = certain + [
            e for e in general if uses[_purpose(e)] >= min(2, len(variants)) or names_in(e.value)
        ]
        pages = {each.page.removesuffix("?*") for each in sure} | {own.address(submission.probe.lands_on)}
        beside = [each for each in general if each.page.removesuffix("?*") in pages]
        kept.append(tuple(each for each in effects if each in sure or each in beside))
    return tuple(dict.fromkeys(filter(None, kept)))


def _purpose(effect: PageEffect) -> tuple[str, ...]:
    words = re.findall(r"[^\W\d]+", re.sub(r"<[^>]*>", " ", f"{effect.value} {effect.had}"))
    return effect.kind, effect.page, effect.value if effect.kind == "add" else " ".join(words)


def _is_for_one_record(page: str) -> bool:
    return any(map(str.isdecimal, path_of(SLOT.sub("", page))))


def _anywhere(effect: PageEffect) -> PageEffect:
    return effect.model_copy(update={"page": _EVERYWHERE})


def _place(difference: PageDifference) -> int:
    """What follows the last of its like is counted from the end, so that the next one follows it."""
    kind, holder, new, index = difference
    if kind != "insert":
        return 0
    siblings = children(holder)
    is_like = [each.tag == new.tag and is_alike(parts_of(each), parts_of(new)) for each in siblings]
    is_last = index == len(siblings) or (any(is_like[:index]) and not any(is_like[index:]))
    return index - len(siblings) - 1 if is_last and index else index


def _in_order(seen: Sequence[PageDifference]) -> list[PageDifference]:
    """So that no change moves the place of one that is yet to be made."""
    inserts = [each for each in seen if each.kind == "insert"]
    from_the_start = [each for each in reversed(inserts) if _place(each) >= 0]
    others = [each for each in seen if each.kind != "insert"]
    return [*(each for each in inserts if _place(each) < 0), *from_the_start, *others]
