"""How each page that a submission changed differs from what it was."""

import re
from collections.abc import Hashable, Iterator, Sequence, Set
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from lxml import etree

from foreclick.mirror.evidence import Capture, Probe, StoredReply
from foreclick.mirror.markers import markers_in
from foreclick.sites.mirror.documents import (
    Element,
    HttpReply,
    children,
    controls_of,
    own_chunks,
    texts_of,
    tree_of,
    values_in,
)

_FIELDS = frozenset({"input", "select", "textarea"})
_TEXTS = etree.XPath(
    ".//text()[normalize-space()][not(parent::script | parent::style | parent::textarea | parent::option)]",
    smart_strings=False,
)
_ROWS = frozenset({"tr", "li"})
_MOST_PAIRS = 2500
_LINKS_OF_A_RECORD = 12


class PageDifference(NamedTuple):
    """`old` is in the earlier page. For an insert it is the holder, and `place` is among its children."""

    kind: Literal["insert", "remove", "replace", "text", "fill"]
    old: Element
    new: Element
    place: int = 0


def find_differences(old: Element, new: Element) -> Iterator[PageDifference]:
    if old.tag in _FIELDS or etree.tostring(old, with_tail=False) == etree.tostring(new, with_tail=False):
        return
    if old.tag == "form" and values_in(old) != values_in(new):
        yield PageDifference("fill", old, new)
    was, now = own_texts(old), own_texts(new)
    if len(was) != len(now) or (old.tag == "a" and _ids(old) != _ids(new)) or _sends(old) != _sends(new):
        yield PageDifference("replace", old, new)
        return
    yield from (PageDifference("text", old, new, at) for at in range(len(was)) if was[at] != now[at])
    yield from _among_children(old, new)


def own_texts(element: Element) -> list[str]:
    return [" ".join(each.text.split()) for each in own_chunks(element)]


def _among_children(old: Element, new: Element) -> Iterator[PageDifference]:
    olds, news = children(old), children(new)
    looks = [[(each.tag, each.get("class")) for each in side] for side in (olds, news)]
    if (
        looks[0] == looks[1] and 2 * len(set(looks[0])) > len(olds) > 2
    ):  # A layout, whose parts stay in place.
        yield from chain.from_iterable(map(find_differences, olds, news))
        return
    matcher = SequenceMatcher(None, list(map(_gist, olds)), list(map(_gist, news)), autojunk=False)
    blocks = [
        (i, olds[i:j], news[k:m]) for verdict, i, j, k, m in matcher.get_opcodes() if verdict != "equal"
    ]
    gone = [each for _, block, _ in blocks for each in block]
    twins = _moved(gone, [each for _, _, block in blocks for each in block])
    for place, were, are in blocks:
        twins |= _changed([e for e in were if e not in twins.values()], [e for e in are if e not in twins])
        for each in are:
            if each not in twins:
                yield PageDifference("insert", old, each, place)
                continue
            place = olds.index(twins[each]) + 1 if twins[each] in were else place
            yield from find_differences(twins[each], each)
    yield from (PageDifference("remove", each, new) for each in gone if each not in twins.values())


def _gist(element: Element) -> tuple[str, ...]:
    texts = (" ".join(each.split()) for each in _TEXTS(element))
    return element.tag, *texts, *_links(element), *values_in(element).values()


def _links(element: Element) -> list[str]:
    return element.xpath(".//@href | .//@action | self::json-object/*[@class='id']/text()")  # type: ignore[no-any-return]


def _sends(element: Element) -> object:
    return element.tag == "button" and (element.get("name"), element.get("value"))


def _ids(link: Element) -> list[str]:
    return re.findall(r"\d+", link.get("href", "").partition("?")[0])


def _moved(olds: Sequence[Element], news: Sequence[Element]) -> dict[Element, Element]:
    """A record that an edit has sent elsewhere in its list is still that record."""
    by_links = {(each.tag, *_links(each)): each for each in olds if _links(each)}
    return {each: by_links.pop(key) for each in news if (key := (each.tag, *_links(each))) in by_links}


def _changed(olds: Sequence[Element], news: Sequence[Element]) -> dict[Element, Element]:
    """For each of `news` that is one of `olds` with a change, that one. The most alike choose first."""
    is_small = len(olds) * len(news) <= _MOST_PAIRS
    pairs = [(old, new) for old in olds for new in news] if is_small else zip(olds, news, strict=False)
    twins: dict[Element, Element] = {}
    for likeness, old, new in sorted(((_likeness(*e), *e) for e in pairs), key=lambda each: -each[0]):
        if likeness and new not in twins and old not in twins.values():
            twins[new] = old
    return twins


def _likeness(old: Element, new: Element) -> float:
    """0 for two things, as are a list's rows that lead to different records."""
    was, now = ({link.partition("?")[0] for link in _links(side)} for side in (old, new))
    classes = [set(side.get("class", "").split()) for side in (old, new)]
    twins = old.getparent().findall(old.tag) if old.tag != "a" else ()
    rows = [each for each in twins if old.tag in _ROWS or each.get("class") == old.get("class")]
    leads_elsewhere = now - was and len(was & now) < len(was ^ now) and len(was | now) < _LINKS_OF_A_RECORD
    is_unlike = len(old) != len(new) if old.tag == "tr" else all(classes) and not classes[0] & classes[1]
    is_another_row = len(rows) > 1 and leads_elsewhere and _links(old)[:1] != _links(new)[:1]
    if old.tag != new.tag or is_unlike or is_another_row:
        return 0
    parts = ({(each.tag, each.get("class")) for each in side.iter("*")} for side in (old, new))
    return _shared(set(_gist(old)), set(_gist(new))) + _shared(*parts) + (classes[0] == classes[1])


def _shared(one: Set[Hashable], other: Set[Hashable]) -> float:
    return len(one & other) / max(len(one | other), 1)


class Submission:
    """A probe, with the pages that it changed parsed and compared."""

    def __init__(self, probe: Probe, capture: Capture) -> None:
        self.probe, self.form, self._capture = probe, probe.form, capture
        self._trees: dict[str, Element] = {}
        self.record = None if probe.is_creation else probe.record  # The one that it worked on.

    @property
    def is_named(self) -> bool:
        """Whether it created a record under a name that its address gave, and no field."""
        named = markers_in(self.probe.record.key) if self.probe.record and self.probe.is_creation else set()
        return bool(named) and not named & markers_in(" ".join(self.probe.typed.values()))

    def tree(self, kept: StoredReply) -> Element:
        if kept.digest not in self._trees:
            self._trees[kept.digest] = tree_of(self._capture.whole(kept))
        return self._trees[kept.digest]

    def release(self) -> None:
        """Forget its parsed pages, which take many times the room of their markup."""
        self._trees = {}
        vars(self).pop("changes", None)

    def whole(self, kept: StoredReply) -> HttpReply:
        return self._capture.whole(kept)

    def is_readable(self, kept: StoredReply | None) -> bool:
        return bool(kept and kept.status == 200 and self._capture.whole(kept).is_document)

    @cached_property
    def changes(self) -> dict[str, list[PageDifference]]:
        """By the address of each page that was watched."""
        pairs = ((address, self.probe.before[address], now) for address, now in self.probe.after.items())
        return {
            address: list(find_differences(self.tree(was), self.tree(now))) if was != now else []
            for address, was, now in pairs
            if self.is_readable(was) and self.is_readable(now)
        }

    @cached_property
    def created(self) -> dict[str, StoredReply]:
        return {address: kept for address, kept in self.probe.created.items() if self.is_readable(kept)}

    @cached_property
    def gone(self) -> list[str]:
        before, after = self.probe.before, self.probe.after
        missing = [each for each in after if before[each].status == 200 and after[each].status in (404, 410)]
        if not self.record or self.probe.typed:
            return missing
        own = (each for each in after if each in self.record.addresses and before[each].status == 200)
        left = (each for each in own if after[each].location or self._has_lost_it(each))
        return list(dict.fromkeys((*missing, *left)))

    @cached_property
    def is_unlisted(self) -> bool:
        """Whether its record has left a page that listed it."""
        lists = self.record.lists if self.record else ()
        return any(self._has_lost_it(each) for each in lists if each in self.probe.after)

    def shows(self, kept: StoredReply) -> set[str]:
        """Return the markers in a page's text."""
        return markers_in(" ".join(texts_of(self.tree(kept)))) if self.is_readable(kept) else set()

    def _has_lost_it(self, address: str) -> bool:
        own = (
            markers_in(next(iter(self.record.values.values()), "")) if self.record else set()
        )  # Its title's.
        was, now = (self.shows(each[address]) & own for each in (self.probe.before, self.probe.after))
        return bool(was and not now)

    @cached_property
    def subject(self) -> str:
        """The page of the record that the form is about: the one that it names, or that it lies under."""
        if self.record:
            own = (
                each
                for each in (self.record.page, self.form.page, *self.probe.before)
                if each in self.record.addresses
            )
            return next((each for each in own if self.is_readable(self.probe.before.get(each))), "")
        pages = [
            each for each, kept in self.probe.before.items() if kept.status == 200 and "html" in kept.type
        ]
        above = (each for each in pages if each != self.form.action and self.form.action.startswith(each))
        return self.probe.subject if self.probe.subject in pages else max(above, key=len, default="")

    def held_in(self, form: Element) -> list[str]:
        """The fields that it shows as they were sent. A box that was not ticked counts too."""
        held, sent = values_in(form), {**self.form.sends, **self.probe.typed}
        present = {each.get("name") for each in controls_of(form)}
        names = (each.name for each in self.form.fields if each.type != "hidden" and each.name in present)
        return [name for name in names if held.get(name) == sent.get(name)]

    def news(self) -> Iterator[Element]:
        """All that it brought into being."""
        for found in self.changes.values():
            yield from (each.new for each in found if each.kind in ("insert", "replace"))
        replies = [*self.created.values(), self.probe.reply]
        yield from (self.tree(each) for each in replies if self.is_readable(each))
