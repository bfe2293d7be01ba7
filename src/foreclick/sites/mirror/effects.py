"""What a write does to one page."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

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
from foreclick.sites.mirror.rules import PageEffect, Values, Write, as_markup, as_pattern, names_in, render

NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")

_Aimed = list[tuple[PageEffect, list[Element]]]


def number_in(text: str) -> float | None:
    return float(first[0].replace(",", "")) if (first := NUMBER.search(text)) else None


def reaches(effect: PageEffect, address: str, values: Values) -> bool:
    return fits(address, as_pattern(effect.page, values))


class PagePatcher:
    """Applies one write's effects to the tree of the page at `address`."""

    def __init__(self, root: Element, address: str, rule: Write, values: Values) -> None:
        self._root, self._address, self._rule, self._values = root, address, rule, values

    def apply(self, variants: Sequence[Sequence[PageEffect]]) -> None:
        """All targets are found first, since each was named in the page as it stood before."""
        aimed = [self._aimed(effects) for effects in reversed(variants)]
        best = max(aimed, key=_fitness, default=[])
        # A link and a page's own rule may both lead to one target.
        changes = {(e.kind, target, e.index, e.value): (e, target) for e, each in best for target in each}
        for effect, target in changes.values():
            self._change(effect, target)

    def _aimed(self, effects: Sequence[PageEffect]) -> _Aimed:
        wanted = (e for e in effects if reaches(e, self._address, self._values) and not self._is_blank(e))
        aimed = ((effect, self._targets(effect)) for effect in wanted)
        return [(effect, targets) for effect, targets in aimed if targets or not effect.near]

    def _is_blank(self, effect: PageEffect) -> bool:
        """An optional field that was left empty adds nothing."""
        typed = names_in(effect.value).intersection(self._rule.typed)
        return effect.kind == "insert" and bool(typed) and not any(self._values.get(e) for e in typed)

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
                _insert(target, element_from(as_markup(effect.value, values)), effect.index)
            case "replace" if parent is not None:
                new = element_from(as_markup(effect.value, values))
                new.tail = target.tail
                parent.replace(target, new)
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


def _fitness(aimed: _Aimed) -> tuple[float, int, int]:
    """One that also removes a placeholder, such as "No items", is for just this case."""
    hits = [effect for effect, targets in aimed if targets]
    placeholders = sum(each.kind == "remove" and bool(each.had) for each in hits)
    return len(hits) / max(len(aimed), 1), placeholders, len(hits)


def _insert(holder: Element, new: Element, index: int) -> None:
    siblings = children(holder)
    at = index if index >= 0 else max(len(siblings) + 1 + index, 0)
    if at < len(siblings):
        siblings[at].addprevious(new)
    else:
        holder.append(new)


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
