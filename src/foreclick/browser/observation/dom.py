"""What a document's DOM and layout add to its accessibility tree, from one DevTools snapshot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from foreclick.browser.cdp import Json
from foreclick.browser.observation.hashes import DomHashes
from foreclick.core.text import legible
from foreclick.core.types import Box

Marks = dict[int, frozenset[str]]  # The events that each element listens for, and what sight.js says of it.

_ELEMENT, _TEXT = 1, 3
STYLES = ["cursor", "visibility", "display", "-webkit-text-security"]
_UNDRAWN = ("META", "LINK", "SCRIPT")
_LABELLED = frozenset({"INPUT", "SELECT", "TEXTAREA", "BUTTON"})


class Dom:
    """One document's snapshot. Nodes go by Chromium's numbers, which the accessibility tree shares."""

    def __init__(self, document: Json, strings: list[str]) -> None:
        self._document, self._strings = document, strings
        self.states: Json | None = None  # What states.js found.
        self.marks: Marks = {}
        self._children: dict[int, list[int]] = {}
        self._nodes, self._layout = document["nodes"], document["layout"]
        self._numbers: list[int] = self._nodes["backendNodeId"]
        self.frame: str = strings[document["frameId"]]
        self.base_url = self._text(document["baseURL"])
        self.scroll: tuple[float, float] = document["scrollOffsetX"], document["scrollOffsetY"]
        self.index = dict(zip(self._numbers, range(len(self._numbers)), strict=True))
        # A node can have several boxes, and the first is its own.
        laid_out = self._layout["nodeIndex"]
        self._box_of = dict(zip(reversed(laid_out), range(len(laid_out) - 1, -1, -1), strict=True))

    def equals(self, other: "Dom") -> bool:
        """Whether the two differ in nothing but Chromium's numbers, and texts that no tree has."""
        return self._layout == other._layout and self._contents == other._contents

    @cached_property
    def _contents(self) -> tuple[object, ...]:
        unseen = self._unseen_strings()
        strings = [text for at, text in enumerate(self._strings) if text != self.frame and at not in unseen]
        skipped = [self.index[node] for node in self.marked("skipped")]
        return self.scroll, self.states, skipped, unseen, strings, self._nodes | {"backendNodeId": None}

    def _unseen_strings(self) -> set[int]:
        """The numbers of those that only hidden inputs, scripts and the like have, such as a form's token."""
        holders = [node for tag in _UNDRAWN for node in self.with_tag(tag)]
        holders += [node for node in self.with_tag("INPUT") if self.attributes(node).get("type") == "hidden"]
        hidden = {
            self.index[node] for holder in holders for node in self.inside(holder)
        } - self._box_of.keys()
        nodes, used = self._nodes, defaultdict[bool, set[int]](set)
        for at, (value, attributes) in enumerate(zip(nodes["nodeValue"], nodes["attributes"], strict=True)):
            used[at in hidden].update((value, *attributes))
        for rare in (nodes.get(key, {}) for key in ("inputValue", "textValue", "currentSourceURL")):
            for at, value in zip(rare.get("index", ()), rare.get("value", ()), strict=True):
                used[at in hidden].add(value)
        own = (self._document[key] for key in ("title", "documentURL", "baseURL"))
        return used[True].difference(
            used[False], nodes["nodeName"], own, self._layout["text"], *self._layout["styles"]
        )

    def parent(self, node: int) -> int | None:
        index = self._nodes["parentIndex"][self.index[node]] if node in self.index else -1
        return None if index < 0 else self._numbers[index]

    def lineage(self, node: int) -> list[int]:
        found = [node]
        while (parent := self.parent(found[-1])) is not None:
            found.append(parent)
        return found

    def children(self, node: int) -> list[int]:
        """Elements and text, without pseudo-elements."""
        if node not in self._children and node in self.index:
            parents, kinds, start = self._nodes["parentIndex"], self._nodes["nodeType"], self.index[node]
            own = (at for at in range(start + 1, self._end(start)) if parents[at] == start)
            found = (self._numbers[at] for at in own if kinds[at] in (_ELEMENT, _TEXT))
            self._children[node] = [each for each in found if each not in self._pseudo]
        return self._children.get(node, [])

    def inside(self, node: int) -> list[int]:
        """The node and all that it holds, in order."""
        return self._numbers[(start := self.index[node]) : self._end(start)]

    def tag(self, node: int) -> str:
        return self._text(self._nodes["nodeName"][self.index[node]]).upper() if node in self.index else ""

    def is_text(self, node: int) -> bool:
        return bool(self._nodes["nodeType"][self.index[node]] == _TEXT)

    def attributes(self, node: int) -> dict[str, str]:
        if not (numbers := self._nodes["attributes"][self.index[node]]):
            return {}
        texts = [self._strings[each] if each >= 0 else "" for each in numbers]
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def with_tag(self, tag: str) -> list[int]:
        if (wanted := self._string_numbers.get(tag)) is None:
            return []
        return [
            node for node, name in zip(self._numbers, self._nodes["nodeName"], strict=True) if name == wanted
        ]

    def with_attribute(self, name: str) -> dict[int, str]:
        """Each element that has this attribute, and its value."""
        if (wanted := self._string_numbers.get(name)) is None:
            return {}
        return {
            node: self._text(pairs[2 * pairs[::2].index(wanted) + 1])
            for node, pairs in zip(self._numbers, self._nodes["attributes"], strict=True)
            if wanted in pairs and wanted in pairs[::2]
        }

    def marked(self, *words: str) -> list[int]:
        """The elements that have any of these among their `marks`, in order."""
        found = (node for node, marks in self.marks.items() if not marks.isdisjoint(words))
        return sorted(filter(self.index.__contains__, found), key=self.index.__getitem__)

    def flagged(self, flag: str) -> set[int]:
        """The nodes for which the snapshot sets a flag, such as `inputChecked`."""
        return {self._numbers[index] for index in self._nodes.get(flag, {}).get("index", ())}

    def style(self, node: int, name: str) -> str:
        """One of `STYLES`. It is empty for a node that is not laid out."""
        place = self._box_of.get(self.index.get(node, -1))
        styles = () if place is None else self._layout["styles"][place]
        return self._text(styles[STYLES.index(name)]) if styles else ""

    def is_visible(self, node: int) -> bool:
        return self.style(node, "visibility") == "visible"

    def is_folded(self, node: int) -> bool:
        """Whether its parent keeps it closed. Such a node may still have the box that it last had."""
        if (parent := self.parent(node)) is None:
            return False
        if self.tag(parent) == "DETAILS" and self.tag(node) != "SUMMARY":
            return "open" not in self.attributes(parent)
        return "folds" in self.marks.get(parent, ()) or self.attributes(parent).get("hidden") == "until-found"

    def box(self, node: int) -> Box | None:
        """In the frame's viewport. An input that is not drawn has its label's."""
        if (place := self._box_of.get(self.index.get(node, -1))) is None:
            labels = filter(self.is_visible, self.labels.get(node, ()))
            return next(map(self.box, labels), None)
        x, y, width, height = self._layout["bounds"][place]
        return Box(x - self.scroll[0], y - self.scroll[1], width, height)

    def drawn_text(self, node: int) -> str:
        """What one text node shows."""
        place = self._box_of.get(self.index[node])
        return self._text(self._layout["text"][place]) if place is not None and self.is_visible(node) else ""

    def written_text(self, node: int) -> str:
        """All the text in an element's source, whether it is drawn or not."""
        values = self._nodes["nodeValue"]
        return legible("".join(self._text(values[self.index[each]]) for each in self._texts_in(node)))

    def text(self, node: int) -> str:
        """All the text that an element shows, on one line."""
        pieces = (
            self.drawn_text(each) if self.is_text(each) else " " * self.parts_words(each)
            for each in self.inside(node)
        )
        return legible("".join(pieces))

    def first_text(self, node: int) -> int | None:
        return next((each for each in self._texts_in(node) if legible(self.drawn_text(each))), None)

    def with_cursor(self, *cursors: str) -> set[int]:
        """The elements that turn the cursor to one of these, but not those that inherit it."""
        if not (wanted := {self._string_numbers.get(each) for each in cursors} - {None}):
            return set()
        styles, parents, kinds = self._layout["styles"], self._nodes["parentIndex"], self._nodes["nodeType"]
        found = {
            index for index, place in self._box_of.items() if styles[place] and styles[place][0] in wanted
        }
        own = (index for index in found if kinds[index] == _ELEMENT and parents[index] not in found)
        return {self._numbers[index] for index in own}

    def usable(self, nodes: Iterable[int]) -> set[int]:
        """Those that are drawn, and whose events are their own. A label's are its field's."""
        styles, visible = self._layout["styles"], self._string_numbers.get("visible")
        places = {node: self._box_of.get(self.index[node]) for node in nodes}
        shown = {
            node for node, place in places.items() if place is not None and visible in styles[place][1:2]
        }
        return shown - self._without_events if shown else shown

    @cached_property
    def clickable(self) -> set[int]:
        """Visible elements that listen for a click, or turn the cursor to a hand."""
        listening = self.flagged("isClickable").union(self.marked("click", "mousedown", "mouseup"))
        return self.usable(listening | self.with_cursor("pointer"))

    @cached_property
    def by_id(self) -> dict[str, int]:
        return {name: node for node, name in reversed(self.with_attribute("id").items())}

    @cached_property
    def labels(self) -> dict[int, list[int]]:
        """The <label>s of each field that has any."""
        if not (labels := self.with_tag("LABEL")):
            return {}
        found, targets = defaultdict(list), self.with_attribute("for")
        fields = {node for tag in _LABELLED for node in self.with_tag(tag)}
        for label in labels:
            held = filter(fields.__contains__, self.inside(label))
            if field := self.by_id.get(targets[label]) if label in targets else next(held, None):
                found[field].append(label)
        return dict(found)

    @cached_property
    def taken_labels(self) -> set[int]:
        """The <label>s that have a field."""
        return set().union(*self.labels.values())

    @cached_property
    def values(self) -> dict[int, str]:
        """What each <input> and <textarea> holds."""
        kinds = (self._nodes[key] for key in ("inputValue", "textValue") if key in self._nodes)
        return {
            self._numbers[index]: self._text(text)
            for given in kinds
            for index, text in zip(given["index"], given["value"], strict=True)
        }

    @cached_property
    def shown_texts(self) -> list[str]:
        """Each piece of text that is drawn, in order."""
        visible = self._string_numbers.get("visible")
        boxes = zip(self._layout["text"], self._layout["styles"], strict=True)
        return [self._text(text) for text, styles in boxes if visible in styles[1:2]]

    def hides_text(self, node: int) -> bool:
        """Whether its style draws each character as a bullet."""
        return self.style(node, "-webkit-text-security") not in ("", "none")

    @cached_property
    def places(self) -> dict[int, str]:
        """A path for each node that holds on another visit. Text has its element's."""
        places: list[str] = []
        earlier: Counter[tuple[int, str]] = Counter()
        for index, parent in enumerate(self._nodes["parentIndex"]):
            place = places[parent] if parent >= 0 else ""
            if self._nodes["nodeType"][index] == _ELEMENT:
                tag = self.tag(self._numbers[index])
                place += f"{tag} {earlier[parent, tag]}/"
                earlier[parent, tag] += 1
            places.append(place)
        return dict(zip(self._numbers, places, strict=True))

    @property
    def snapshot(self) -> tuple[Json, list[str]]:
        """The document as Chromium gave it, and the strings that its numbers stand for."""
        return self._document, self._strings

    @cached_property
    def hashes(self) -> DomHashes | None:
        return DomHashes.of(self._document, self._strings, len(STYLES), self.states)

    def _text(self, number: int) -> str:
        return self._strings[number] if number >= 0 else ""

    def _end(self, start: int) -> int:
        parents, end = self._nodes["parentIndex"], start + 1
        while end < len(parents) and parents[end] >= start:
            end += 1
        return end

    def _texts_in(self, node: int) -> Iterator[int]:
        return filter(self.is_text, self.inside(node))

    def parts_words(self, node: int) -> bool:
        return self.style(node, "display") not in ("", "inline") or self.tag(node) == "BR"

    @cached_property
    def _without_events(self) -> set[int]:
        whole_page = (*self.with_tag("HTML"), *self.with_tag("BODY"))
        return self._pseudo.union(whole_page, self.taken_labels)

    @cached_property
    def _pseudo(self) -> set[int]:
        return self.flagged("pseudoType")

    @cached_property
    def _string_numbers(self) -> dict[str, int]:
        return dict(zip(self._strings, range(len(self._strings)), strict=True))
