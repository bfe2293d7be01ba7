"""From what one submission showed to a template: each value that a mirror will know becomes a slot."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from typing import NamedTuple
from urllib.parse import quote_plus

from lxml import html

from foreclick.mirror.markers import MARKER, drop_marked, markers_in
from foreclick.sites.mirrors.addresses import ORIGIN
from foreclick.sites.mirrors.documents import Chunk, Element, markup_of, own_chunks
from foreclick.sites.mirrors.templates import FILTERS, SLOT, slot

_ADDRESSES = ("href", "action", "src")
_WORDED = ("title", "alt", "value", "content", "id", "name")
_BEFORE = r"(?:(?<=%[0-9A-F]{2})|(?<![^\W_]))"
_BEFORE_A_NUMBER = r"(?:(?<=%[0-9A-F]{2})|(?<![\d%])(?<!%[0-9A-F])(?<!\d[.:,]))"
_STAND_IN = re.compile(r"QZSLOT(\d+)QZ")

Spot = tuple[str, ...]


class Known(NamedTuple):
    """A slot, and its text in one submission. For a number, `word` is what it is the number of."""

    slot: str
    text: str
    word: str = ""
    is_certain: bool = False  # Nothing but this submission can have put it on a page.


def typed_as(name: str, value: str) -> Iterator[Known]:
    if markers_in(value):
        spellings = {FILTERS[each](value): each for each in ("upper", "url", "slug", "lower")}
        spellings |= {quote_plus(value): "url", value: ""}
        yield from (Known(slot(name, filter), text, is_certain=True) for text, filter in spellings.items())
    elif value.isdecimal():
        yield Known(slot(name), value, name, is_certain=len(value) > 1)
    elif len(value) > 4:
        yield Known(slot(name), value, is_certain=True)


def spots_in(holders: Iterable[Element]) -> set[Spot]:
    return {spot for holder in holders for spot, _, _ in _places(holder)}


class Slots:
    """`fixed` are the spots that another submission filled with the same, whatever its values."""

    def __init__(self, known: Iterable[Known], fixed: Collection[Spot], unvaried: Collection[Known]) -> None:
        self.known = sorted((each for each in known if each.text), key=lambda each: -len(each.text))
        self._fixed = fixed
        # A later submission's pages may show this one's record too.
        lasting = (each for each in self.known if each in unvaried or each.is_certain)
        self._unvaried = [each._replace(is_certain=False) for each in lasting]
        self._markers = markers_in(" ".join(each.text for each in self.known))

    def text(self, text: str) -> str:
        return _slotted(text.replace("${{", "${ {"), self.known, is_address=False)

    def address(self, address: str) -> str:
        return _slotted(address.removeprefix(ORIGIN), self.known, is_address=True)

    def is_certain(self, template: str) -> bool:
        return any(each.is_certain and each.slot in template for each in self.known)

    def markup(self, element: Element) -> str:
        """Slots go in last, since lxml would escape those in a link."""
        slots: list[str] = []

        def stand_in(found: re.Match[str]) -> str:
            slots.append(found[0])
            return f"QZSLOT{len(slots) - 1}QZ"

        copy = deepcopy(element)
        for (spot, _, _), (_, attribute, write) in zip(_places(element), list(_places(copy)), strict=True):
            known = self._unvaried if spot in self._fixed else self.known
            if attribute == "id" or attribute == "name":
                known = [each for each in known if each.word]
            if (template := _slotted(spot[-1], known, attribute in _ADDRESSES)) != spot[-1]:
                write(SLOT.sub(stand_in, template))
        drop_marked(copy, self._markers)
        is_page = element.getparent() is None
        markup = html.tostring(copy, encoding="unicode") if is_page else markup_of(copy)
        doctype = element.getroottree().docinfo.doctype if is_page else ""
        markup = MARKER.sub("", doctype + markup).replace("${{", "$&#123;{")
        return _STAND_IN.sub(lambda found: slots[int(found[1])], markup)


def _places(holder: Element) -> Iterator[tuple[Spot, str, Callable[[str], None]]]:
    """Each text and attribute that may have a value in it: where and what it is, and how to change it."""
    for element in holder.iter("*"):
        if element.tag in ("script", "style", "option"):
            continue
        parent = element.getparent()
        where = (element.tag, element.get("class", ""), str(0 if parent is None else parent.index(element)))
        chunk: Chunk
        for chunk in own_chunks(element):
            yield (*where, chunk.text), "", chunk.write
        attributes: Mapping[str, str] = element.attrib
        for name in (each for each in (*_ADDRESSES, *_WORDED) if each in attributes):
            yield (*where, name, attributes[name]), name, partial(element.set, name)


def _slotted(text: str, known: Collection[Known], is_address: bool) -> str:
    """Of two numbers that are equal, the one whose word stands before it is meant."""
    for wants_word in (True, False):
        for each in (e for e in known if e.text in text):
            if wants_word or each.word:
                text = _with_slot(text, each, wants_word, is_address)
    return text


def _with_slot(text: str, known: Known, wants_word: bool, is_address: bool) -> str:
    def replaced(found: re.Match[str]) -> str:
        if found[1]:  # A slot that is there already.
            return found[1]
        if not known.word:
            return _fit_for_address(known, found.start()) if is_address else known.slot
        is_named = re.search(rf"{re.escape(known.word)}(?:%20|[\W_]){{0,2}}$", text[: found.start()], re.I)
        is_telling = len(known.text) > 1 or (known.is_certain and (is_address or text.strip() == known.text))
        return known.slot if (is_named if wants_word else is_telling) else found[0]

    before, after = (_BEFORE_A_NUMBER, r"(?!\d|[.:,]\d)") if known.word else (_BEFORE, r"(?![^\W_])")
    return re.sub(rf"(\$\{{\{{[^{{}}]*\}}\}})|{before}{re.escape(known.text)}{after}", replaced, text)


def _fit_for_address(known: Known, start: int) -> str:
    """What a user types can neither begin a script's address, nor break out of its part of one."""
    name, filter = SLOT.fullmatch(known.slot).groups()  # type: ignore[union-attr]
    if filter or name.startswith(("path.", "page.", "new.", "read.")):
        return known.slot
    return slot(name, "link" if "://" in known.text and not start else "url")
