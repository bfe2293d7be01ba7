"""What a write does to one page."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

from lxml import html

from foreclick.sites.mirror.addresses import address_of, fits
from foreclick.sites.mirror.documents import (
    Element,
    children,
    element_from,
    fill_in,
    links_in,
    own_chunks,
    select,
    text_of,
    writable,
)
from foreclick.sites.mirror.records import RecordPatcher, folded, is_changed
from foreclick.sites.mirror.rules import (
    SLOT,
    PageEffect,
    Values,
    WriteRule,
    as_markup,
    as_pattern,
    names_in,
    render,
)

NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")

_LIVE, _IDLE = "\ue000", "\ue001"  # They follow the slot of a field that was changed, or was not.
_MARKS = dict.fromkeys(map(ord, (_LIVE, _IDLE)))
_NO_FIELDS = ("old.", "path.", "new.", "read.", "page.", "last.")

_Aimed = list[tuple[PageEffect, list[Element]]]


def number_in(text: str) -> float | None:
    return float(first[0].replace(",", "")) if (first := NUMBER.search(text)) else None


def reaches(effect: PageEffect, address: str, values: Values) -> bool:
    pattern = as_pattern(effect.page, values)
    return fits(address, pattern) or (pattern != effect.page and fits(folded(address), folded(pattern)))


class PagePatcher:
    """Applies one write's effects to the tree of the page at `address`."""

    def __init__(self, root: Element, address: str, rule: WriteRule, values: Values) -> None:
        self._root, self._address, self._rule, self._values = root, address, rule, values
        self._record = RecordPatcher(root, address, rule.record, values) if rule.record else None
        self._placed = (
            self._record.placed if self._record else set()
        )  # The fields whose new values are shown.

    def apply_write(self) -> None:
        """Change the record's old values wherever they are, and then apply what was seen to follow."""
        if self._record:
            self._record.apply()
        self.apply(self._rule.variants)
        if self._record:
            self._record.relabel()
        self._place_the_rest()

    def apply(self, variants: Sequence[Sequence[PageEffect]]) -> None:
        """All targets are found first, since each was named in the page as it stood before."""
        aimed = [self._aimed(effects) for effects in reversed(variants)]
        best = max(aimed, key=self._fitness, default=[])
        # A link and a page's own rule may both lead to one target.
        changes = {(e.kind, target, e.index, e.value): (e, target) for e, each in best for target in each}
        for effect, target in changes.values():
            self._change(effect, target)
            self._placed |= self._fields_in(effect.value) if effect.kind != "fill" else set()

    def _aimed(self, effects: Sequence[PageEffect]) -> _Aimed:
        wanted = (e for e in effects if reaches(e, self._address, self._values) and not self._is_blank(e))
        aimed = ((effect, self._targets(effect)) for effect in wanted)
        return [(effect, targets) for effect, targets in aimed if targets or not effect.near]

    def _is_blank(self, effect: PageEffect) -> bool:
        """A field that was left empty or as it was adds nothing, and nor does one that is shown already."""
        names = self._fields_in(effect.value)
        if not (names and self._record) or effect.kind == "fill":
            typed = names.intersection(self._rule.typed)
            return effect.kind == "insert" and bool(typed) and not any(self._values.get(e) for e in typed)
        live = {each for each in names if is_changed(each, self._values)}
        return not (live if effect.kind == "insert" else live - self._placed)

    def _fields_in(self, template: str) -> set[str]:
        names = (each.removeprefix("old.").removeprefix("label.") for each in names_in(template))
        return {each for each in names if each in self._rule.typed or each in self._rule.labels}

    def _fitness(self, aimed: _Aimed) -> tuple[float, int, int, int]:
        """One that also removes a placeholder, such as "No items", is for just this case."""
        hits = [effect for effect, targets in aimed if targets]
        placeholders = sum(each.kind == "remove" and bool(each.had) for each in hits)
        return (
            len(hits) / max(len(aimed), 1),
            placeholders,
            *fit_of("".join(e.value for e in hits), self._values),
        )

    def _place_the_rest(self) -> None:
        """A page of another record or parent may lack the place where a new text was seen to go."""
        shows = set(self._record.change.shows if self._record else ())
        for effect in (e for each in self._rule.variants for e in each if e.kind != "fill" and not e.near):
            names = self._fields_in(effect.value).intersection(self._rule.typed)
            names = {each for each in names if self._values.get(each) and is_changed(each, self._values)}
            is_due = names if effect.kind == "insert" else names & shows
            is_its_page = "*" not in effect.page.removesuffix("?*") and reaches(
                effect, self._address, self._values
            )
            if is_due and is_its_page and names.isdisjoint(self._placed):
                self._placed |= names
                self._append(effect)

    def _append(self, effect: PageEffect) -> None:
        steps, holders = effect.at, list[Element]()
        while steps.startswith("/") and steps.strip("/") and not holders:
            holders = select(self._root, steps) or select(self._root, re.sub(r"\[\d+\]", "", steps))
            steps = re.sub(r"/(?:[^/\[]|\[[^\]]*\])*$", "", steps)
        holder = (*holders, *select(self._root, "//main"), *select(self._root, "//body"), self._root)[0]
        markup = effect.value if effect.kind in ("insert", "replace") else f"<p>{effect.value}</p>"
        if markup.startswith("<tr") and holder.tag not in ("table", "tbody"):
            markup = f"<table>{markup}</table>"
        if holder.tag not in ("head", "title") and self._root.find("body/json-object") is None:
            holder.extend(self._elements(markup))

    def _elements(self, template: str) -> list[Element]:
        """Leave out each part that tells only of fields that an edit did not change."""

        def mark(found: re.Match[str]) -> str:
            names = (
                self._fields_in(found[0]) if self._record and found[2] not in ("url", "link", "slug") else ()
            )
            return found[0] + "".join(_LIVE if is_changed(each, self._values) else _IDLE for each in names)

        markup = writable(as_markup(SLOT.sub(mark, template), self._values))
        wrapper = html.fragment_fromstring(markup, create_parent="div")
        for idle in wrapper.xpath(f".//*[text()[contains(., '{_IDLE}')]]"):
            around = (each for each in (idle, *idle.iterancestors()) if _LIVE not in each.text_content())
            if (
                part := [e for e in around if wrapper in e.iterancestors()][-1:]
            ) and _LIVE in wrapper.text_content():
                part[0].drop_tree()
        for each in wrapper.iter("*"):
            each.text, each.tail = (text and text.translate(_MARKS) for text in (each.text, each.tail))
            each.attrib.update(
                {k: v.translate(_MARKS) for k, v in each.attrib.items() if _LIVE in v or _IDLE in v}
            )
        return list(wrapper)

    @cached_property
    def _links(self) -> list[tuple[str, Element]]:
        return list(links_in(self._root, self._address))

    def _targets(self, effect: PageEffect) -> list[Element]:
        if near := render(effect.near, self._values):
            near = near if near.startswith("id:") else address_of(near)
            starts = [link for address, link in self._links if address == near]
            targets = list(dict.fromkeys(e for start in starts for e in select(start, effect.at)))
        else:
            targets = select(self._root, effect.at)[: None if render(effect.had, self._values) else 1]
        if effect.kind == "insert" and not names_in(effect.value):  # It is there from an earlier write.
            text = text_of(element_from(effect.value))
            targets = [each for each in targets if text not in map(text_of, children(each))]
        return [each for each in targets if render(effect.had, self._values) in text_of(each)]

    def _change(self, effect: PageEffect, target: Element) -> None:
        values, chunks, parent = self._values, own_chunks(target), target.getparent()
        match effect.kind:
            case "insert":
                _insert(target, self._elements(effect.value), effect.index)
            case "replace" if parent is not None:
                for new in self._elements(effect.value):
                    target.addprevious(new)
                target.drop_tree()
            case "remove" if parent is not None:
                target.drop_tree()
            case "fill":
                fill_in(target, {name: values.get(name, "") for name in names_in(effect.value)})
            case "swap" if old := render(effect.had, values):
                for chunk in chunks:
                    chunk.write(chunk.text.replace(old, render(effect.value, values)))
            case "swap" if not chunks and not len(target) and "label." not in effect.had:  # It was blank.
                target.text = writable(render(effect.value, values))
            case "text":
                for chunk in chunks[effect.index :][:1]:
                    chunk.write(render(effect.value, values))
            case "add":
                for chunk in chunks[effect.index :][:1]:
                    chunk.write(_added(chunk.text, effect.value, values))


def fit_of(template: str, values: Values) -> tuple[int, int]:
    """How many of its fields were given a value of their own, and less how many were not."""
    fields = {each.removeprefix("label.") for each in names_in(template) if not each.startswith(_NO_FIELDS)}
    given = sum(is_changed(each, values) for each in fields)
    return given, given - len(fields)


def _insert(holder: Element, news: Sequence[Element], index: int) -> None:
    siblings = children(holder)
    at = index if index >= 0 else max(len(siblings) + 1 + index, 0)
    if at < len(siblings):
        for new in news:
            siblings[at].addprevious(new)
    else:
        holder.extend(news)


def _added(text: str, amounts: str, values: Values) -> str:
    """`amounts` has one for each number in the text, between commas. An amount is a product, with stars."""
    left = iter(amounts.split(","))

    def add(old: re.Match[str]) -> str:
        amount = next(left, "0")
        factors = (number_in(render(each, values)) or 0 for each in amount.split("*"))
        if not (change := math.prod(factors) * (-1 if amount.startswith("-") else 1)):
            return old[0]
        grouping, decimals = "," * ("," in old[0]), len(old[0].partition(".")[2])
        return f"{max((number_in(old[0]) or 0) + change, 0):{grouping}.{decimals}f}"

    return NUMBER.sub(add, text)
