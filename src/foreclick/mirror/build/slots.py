"""From what a submission showed to a template: each value that a mirror will know becomes a slot."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from typing import Literal, NamedTuple
from urllib.parse import quote_plus

from lxml import html

from foreclick.mirror.markers import MARKER, drop_marked, markers_in
from foreclick.sites.mirror.addresses import ORIGIN
from foreclick.sites.mirror.documents import Element, markup_of, own_chunks
from foreclick.sites.mirror.rules import SLOT, render, slot

_ADDRESSES = ("href", "action", "src", "formaction")
_UNWORDED = (
    "class",
    "style",
    "width",
    "height",
    "size",
    "rows",
    "cols",
    "colspan",
    "maxlength",
    "tabindex",
    "d",
)
_SPELLINGS = (
    *("upper", "url", "dashes", "underscores", "words|lower", "words|capital", "words", "underscores|lower"),
    *("slug", "lower"),
)
_BEFORE = r"(?:(?<=%[0-9A-F]{2})|(?<=\\[nrt])|(?<![^\W_]))"
_BEFORE_A_NUMBER = r"(?:(?<=%[0-9A-F]{2})|(?<![\d%])(?<!%[0-9A-F])(?<!\d[.:,]))"
_CODED = re.compile(r"[A-Za-z\d]{24,}")  # Any number may stand in such a text by chance.
_STAND_IN = re.compile(r"QZSLOT(\d+)QZ")

Spot = tuple[str, ...]
# "html" is markup inside a text, as a script's reply has. "name" is an element's id or name.
Context = Literal["text", "attribute", "address", "name", "script", "html", "prose"]


class SlotValue(NamedTuple):
    """A slot, and its text in one submission. For a number, `word` is what it is the number of."""

    slot: str
    text: str
    word: str = ""
    is_certain: bool = False  # Nothing but this submission can have put it on a page.
    stands: Literal["anywhere", "alone", "in addresses", "in texts"] = "anywhere"
    is_long: bool = False


def spellings_of(name: str, value: str, is_long: bool = False) -> Iterator[SlotValue]:
    """Yield the ways in which a site may write a value. One that is cut short has its first marker."""
    if markers := MARKER.findall(value):
        spellings = {render(slot(name, each), {name: value}): each for each in _SPELLINGS}
        spellings |= {quote_plus(value): "url", value: ""}
        spellings = {markers[0].lower(): "lower", markers[0].capitalize(): "", markers[0]: ""} | spellings
        for text, filter in spellings.items():
            yield SlotValue(slot(name, filter), text, is_certain=True, is_long=is_long)
    elif value.isdecimal():
        yield SlotValue(slot(name, "decimal"), f"{value}.00", name, is_certain=len(value) > 1)
        yield from (SlotValue(slot(name), each, name, len(value) > 1) for each in (f"{value}.0", value))
    elif len(value) > 4:
        yield SlotValue(slot(name), value, is_certain=True)


def spots_in(holders: Iterable[Element]) -> set[Spot]:
    return {spot for holder in holders for spot, _, _ in _places(holder, holder)}


class Slots:
    """Puts slots for one submission's values. `fixed` are the spots that another one filled the same way."""

    def __init__(
        self, known: Iterable[SlotValue], fixed: Collection[Spot], unvaried: Collection[SlotValue]
    ) -> None:
        self.known = sorted((each for each in known if each.text), key=lambda each: -len(each.text))
        self._fixed = fixed
        # A later submission's pages may show this one's record too.
        lasting = (each for each in self.known if each in unvaried or each.is_certain)
        self._unvaried = [each._replace(is_certain=False) for each in lasting]
        self._markers = markers_in(" ".join(each.text for each in self.known))

    def text(self, text: str) -> str:
        return MARKER.sub("", _slotted(text.replace("${{", "${ {"), self.known, "text"))

    def address(self, address: str) -> str:
        return _slotted(address.removeprefix(ORIGIN), self.known, "address")

    def is_certain(self, template: str) -> bool:
        return any(each.is_certain and each.slot.removesuffix("}}") in template for each in self.known)

    def is_anothers(self, element: Element) -> bool:
        """Whether all that it tells of was typed in another submission."""
        markers = markers_in(element.text_content())
        return bool(markers) and not markers & self._markers

    def markup(self, element: Element, is_code: bool = False) -> str:
        """Slots go in last, since lxml would escape those in a link. A script's reply `is_code`."""
        slots: list[str] = []

        def stand_in(found: re.Match[str]) -> str:
            slots.append(found[0])
            return f"QZSLOT{len(slots) - 1}QZ"

        copy = deepcopy(element)
        for spot, context, write in _places(element, copy):
            known = self._unvaried if spot in self._fixed else self.known
            if (template := _slotted(spot[-1], known, "html" if is_code else context)) != spot[-1]:
                write(
                    SLOT.sub(
                        stand_in,
                        MARKER.sub("", template) if markers_in(spot[-1]) <= self._markers else template,
                    )
                )
        drop_marked(copy, self._markers)
        is_page = element.getparent() is None
        markup = html.tostring(copy, encoding="unicode") if is_page else markup_of(copy)
        doctype = element.getroottree().docinfo.doctype if is_page else ""
        markup = MARKER.sub("", doctype + markup).replace("${{", "$&#123;{")
        return _STAND_IN.sub(lambda found: slots[int(found[1])], markup)


def _places(holder: Element, copy: Element) -> Iterator[tuple[Spot, Context, Callable[[str], None]]]:
    """Each text and attribute that may hold a value: where and what it is, and its writer in `copy`."""
    for element, twin in zip(holder.iter("*"), copy.iter("*"), strict=True):
        is_a_choice = element.tag == "option" and not markers_in(element.text or "")
        if element.tag in ("style", "svg", "path") or is_a_choice:
            continue
        parent = element.getparent()
        where = (element.tag, element.get("class", ""), str(0 if parent is None else parent.index(element)))
        for chunk in own_chunks(twin):
            yield (*where, chunk.text), _context_of(element, chunk.text), chunk.write
        attributes: Mapping[str, str] = element.attrib
        is_ticked = element.get("type") in ("radio", "checkbox") and not element.xpath("ancestor::tr")
        for name, value in attributes.items():
            if (
                name not in _UNWORDED
                and not (is_ticked and name == "value")
                and re.fullmatch(r"[\w-]+", name)
            ):
                yield (*where, name, value), _context_in(name, value), partial(twin.set, name)


def _context_of(element: Element, text: str) -> Context:
    if element.tag == "json-string":
        return "html" if "</" in text else "address" if text.startswith(("/", ORIGIN)) else "text"
    is_a_paragraph = element.tag == "p" and not len(element) and not element.xpath("ancestor::a")
    return "script" if element.tag == "script" else "prose" if is_a_paragraph else "text"


def _context_in(name: str, value: str) -> Context:
    if name in _ADDRESSES or value.startswith(("/", "?", ORIGIN)):
        return "script" if value.startswith("javascript:") else "address"
    if name.startswith(("on", "x-", "hx-on", "hx-vals", "v-")) or value.startswith(("{", "[")):
        return "script"
    return "name" if name in ("id", "name", "for") else "html" if "</" in value else "attribute"


def _slotted(text: str, known: Collection[SlotValue], context: Context) -> str:
    """Of two numbers that are equal, the one whose word stands before it is meant."""
    present = [each for each in known if each.text in text and _may_stand(each, text, context)]
    for wants_word in (True, False):
        for each in present:
            if wants_word or each.word:
                text = _with_slot(text, each, wants_word, context)
    return text


def _may_stand(known: SlotValue, text: str, context: Context) -> bool:
    if context == "name":
        return bool(known.word)
    if known.stands == "alone":
        return text.strip() == known.text and context in ("text", "prose")
    return known.stands != ("in texts" if context == "address" else "in addresses")


def _with_slot(text: str, known: SlotValue, wants_word: bool, context: Context) -> str:
    def replaced(found: re.Match[str]) -> str:
        if found[1]:  # A slot that is there already.
            return found[1]
        own = _fitted(known, context, text, found.start())
        if not known.word:
            return own
        if any(each.start() <= found.start() < each.end() for each in _CODED.finditer(text)):
            return found[0]
        is_named = re.search(rf"{re.escape(known.word)}(?:%20|[\W_]){{0,3}}$", text[: found.start()], re.I)
        is_bare = context in ("address", "name", "attribute") or text.strip().lstrip("#") == known.text
        is_telling = len(known.text) > 1 or (known.is_certain and is_bare)
        return own if (is_named if wants_word else is_telling) else found[0]

    before, after = (_BEFORE_A_NUMBER, r"(?!\d|[.:,]\d)") if known.word else (_BEFORE, r"(?![^\W_])")
    return re.sub(rf"(\$\{{\{{[^{{}}]*\}}\}})|{before}{re.escape(known.text)}{after}", replaced, text)


def _fitted(known: SlotValue, context: Context, text: str, start: int) -> str:
    """What a user types can neither begin a script's address, nor break out of its part of one."""
    name, filter = SLOT.fullmatch(known.slot).groups("")  # type: ignore[union-attr]
    is_encoded = name.startswith(("path.", "page.", "last.path."))
    if context == "address":
        is_safe = filter in ("url", "slug", "number") or name.startswith(("new.", "last.new."))
        if is_safe or (not filter and (is_encoded or (name.startswith("read.") and "/" in known.text))):
            return known.slot
        last = (
            "path" if start else "link" if "://" in known.text else "local" if known.text[0] == "/" else "url"
        )
    elif context == "prose":
        last = "prose" if known.is_long and not filter and text.strip() == known.text else ""
    else:
        last = context if context in ("script", "html") else ""
    first = filter or "unquoted" * (name.startswith("path.") and context != "address" and not known.word)
    return slot(name, "|".join(each for each in (first, last) if each))
