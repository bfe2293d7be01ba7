"""From what a submission showed to a template: each value that a mirror will know becomes a slot."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple
from urllib.parse import quote_plus

from lxml import html

from foreclick.mirror.build.differences import Submission
from foreclick.mirror.lists import xpath_of
from foreclick.mirror.markers import MARKER, drop_marked, markers_in
from foreclick.sites.mirror.addresses import ORIGIN, SECRET_NAME, path_of, shape_of
from foreclick.sites.mirror.documents import Chunk, Element, children, markup_of, own_chunks, text_of, walk
from foreclick.sites.mirror.rules import FILTERS, SLOT, names_in, slot
from foreclick.sites.mirror.site import read_at

_ADDRESSES = ("href", "action", "src")
_WORDED = ("title", "alt", "value", "content", "id", "name")
_BEFORE = r"(?:(?<=%[0-9A-F]{2})|(?<![^\W_]))"
_BEFORE_A_NUMBER = r"(?:(?<=%[0-9A-F]{2})|(?<![\d%])(?<!%[0-9A-F])(?<!\d[.:,]))"
_STAND_IN = re.compile(r"QZSLOT(\d+)QZ")

Spot = tuple[str, ...]
_MOST_READS = 8


class _SlotValue(NamedTuple):
    """A slot, and its text in one submission. For a number, `word` is what it is the number of."""

    slot: str
    text: str
    word: str = ""
    is_certain: bool = False  # Nothing but this submission can have put it on a page.


def _typed_as(name: str, value: str) -> Iterator[_SlotValue]:
    if markers_in(value):
        spellings = {FILTERS[each](value): each for each in ("upper", "url", "slug", "lower")}
        spellings |= {quote_plus(value): "url", value: ""}
        yield from (
            _SlotValue(slot(name, filter), text, is_certain=True) for text, filter in spellings.items()
        )
    elif value.isdecimal():
        yield _SlotValue(slot(name), value, name, is_certain=len(value) > 1)
    elif len(value) > 4:
        yield _SlotValue(slot(name), value, is_certain=True)


def _spots_in(holders: Iterable[Element]) -> set[Spot]:
    return {spot for holder in holders for spot, _, _ in _places(holder)}


class Slots:
    """Puts slots for one submission's values. `fixed` are the spots that another one filled the same way."""

    def __init__(
        self, known: Iterable[_SlotValue], fixed: Collection[Spot], unvaried: Collection[_SlotValue]
    ) -> None:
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


def _slotted(text: str, known: Collection[_SlotValue], is_address: bool) -> str:
    """Of two numbers that are equal, the one whose word stands before it is meant."""
    for wants_word in (True, False):
        for each in (e for e in known if e.text in text):
            if wants_word or each.word:
                text = _with_slot(text, each, wants_word, is_address)
    return text


def _with_slot(text: str, known: _SlotValue, wants_word: bool, is_address: bool) -> str:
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


def _fit_for_address(known: _SlotValue, start: int) -> str:
    """What a user types can neither begin a script's address, nor break out of its part of one."""
    name, filter = SLOT.fullmatch(known.slot).groups()  # type: ignore[union-attr]
    if filter or name.startswith(("path.", "page.", "new.", "read.")):
        return known.slot
    return slot(name, "link" if "://" in known.text and not start else "url")


class FormKind:
    """Submissions of one form. Its `subject` is the pattern of the page that an id in the request names."""

    def __init__(self, path: str, ids: Mapping[Submission, Mapping[str, str]]) -> None:
        self.path, self.submissions, self._ids = path, list(ids), ids
        patterns = {self._subject_pattern(each) for each in self.submissions}
        self.subject = patterns.pop() if len(patterns) == 1 else ""
        self.reads = self._reads() if self.subject else {}
        known = {each: list(self._known(each)) for each in self.submissions}
        spots = {each: _spots_in(each.news()) for each in self.submissions}
        self.slots = {
            each: Slots(
                known[each],
                fixed={spot for peer in self.peers(each) for spot in spots[peer]},
                unvaried={value for peer in self.peers(each) for value in known[peer]},
            )
            for each in self.submissions
        }

    def peers(self, submission: Submission) -> list[Submission]:
        return [each for each in self.submissions if each is not submission]

    def _known(self, submission: Submission) -> Iterator[_SlotValue]:
        form, typed = submission.form, submission.probe.typed
        for field in form.fields:
            value = typed.get(field.name, "")
            if not field.options:
                yield from _typed_as(field.name, value)
            elif len(label := field.options.get(value, "")) > 2 and value:
                yield _SlotValue(slot(f"label.{field.name}"), label)
        for name, id in self._ids[submission].items():
            word = name.removeprefix("new.") if id.isdecimal() else ""
            yield _SlotValue(slot(name), id, word, is_certain=True)
        yield from self._named(submission)
        if self.subject:
            root = submission.tree(submission.probe.before[submission.subject])
            yield from (_SlotValue(slot(name), read_at(root, xpath)) for name, xpath in self.reads.items())
            if not form.action.startswith(submission.subject):
                yield _SlotValue(slot("page.subject"), submission.subject)

    def _named(self, submission: Submission) -> Iterator[_SlotValue]:
        """The ids by which the request names a record."""
        parts = path_of(submission.form.action).split("/")
        for at in (at for at, part in enumerate(self.path.split("/")) if "*" in part):
            word = (parts[at - 1] or "/") if parts[at].isdecimal() else ""
            yield _SlotValue(slot(f"path.{at}"), parts[at], word)
            if numbered := re.fullmatch(r"([A-Za-z]+)(\d+)", parts[at]):
                yield _SlotValue(slot(f"path.{at}", "number"), numbered[2], numbered[1])
        for name in (each.name for each in submission.form.fields if each.type == "hidden"):
            values = {str(each.form.sends.get(name)) for each in self.submissions}
            if len(values) > 1 and all(map(str.isdecimal, values)) and not _is_bookkeeping(name):
                yield _SlotValue(slot(name), str(submission.form.sends[name]), name)

    def _subject_pattern(self, submission: Submission) -> str:
        address = submission.subject
        if submission.form.action.startswith(address):
            parts = self.path.split("/")[: address.rstrip("/").count("/") + 1]
            pattern = "/".join(slot(f"path.{at}") if "*" in each else each for at, each in enumerate(parts))
            ending = "/" if address.endswith("/") else ""
            return pattern + ending if names_in(pattern) else ""
        for known in self._named(submission):
            if known.word and (end := re.search(rf"([^/]*?)([_-]?)(?<!\d){known.text}(/?)$", address)):
                slug = "*" if end[1] else ""
                return f"{shape_of(address[: end.start()])}{slug}{end[2]}{known.slot}{end[3]}"
        return ""

    def _reads(self) -> dict[str, str]:
        """Places on the subject's page whose text differs between records, and was copied each time."""
        pages = [(each.tree(each.probe.before[each.subject]), _all_said(each)) for each in self.submissions]
        found: dict[tuple[str, ...], str] = {}
        for xpath in _paths_to(pages[0][0], pages[0][1]):
            texts = tuple(read_at(root, xpath) for root, _ in pages)
            is_copied = all(
                len(text) > 3 and text in said for text, (_, said) in zip(texts, pages, strict=True)
            )
            is_its_name = xpath.endswith(("h1", "h1[1]")) and len({e.subject for e in self.submissions}) == 1
            if is_copied and (len(set(texts)) > 1 or is_its_name):
                found.setdefault(texts, xpath)
        return {f"read.{at + 1}": xpath for at, xpath in enumerate(list(found.values())[:_MOST_READS])}


def _is_bookkeeping(name: str) -> bool:
    return bool(SECRET_NAME.search(name) or re.search(r"\d|total|count|forms", name, re.IGNORECASE))


def _all_said(submission: Submission) -> str:
    """A message may name what has been deleted."""
    landing = submission.probe.landing
    elements = [*submission.news(), *([submission.tree(landing)] if landing and submission.gone else ())]
    return "\n".join(text for each in elements for text in (text_of(each), *each.xpath(".//img/@src")))


def _paths_to(root: Element, said: str) -> Sequence[str]:
    """Headings come first, as they are the least likely to move."""
    leaves = [e for e in walk(root) if not children(e) and (text_of(e) or e.get("src", "\0")) in said]
    leaves.sort(key=lambda each: each.tag != "h1")
    return [xpath_of(each) + "/@src" * (each.tag == "img") for each in leaves]
