"""What a document's DOM and layout add to its accessibility tree, from one DevTools snapshot."""

import re
from collections import Counter
from collections.abc import Container
from functools import cached_property

from foreclick.browser.cdp import Json
from foreclick.browser.observation.hashes import DomHashes
from foreclick.core.types import Box

_ELEMENT = 1
STYLES = ["cursor", "visibility", "display", "-webkit-text-security"]
STYLE_LINE = re.compile(r"^[A-Z][A-Z\d-]*( .*)?$", re.DOTALL)  # From `looks`, such as "DIV card wide".

# Listeners on the first two serve the whole page, and a click on a label is its field's.
_NEVER_CLICKABLE = frozenset({"HTML", "BODY", "LABEL"})
_NAMING_ATTRIBUTES = ("aria-label", "title", "alt", "id", "class")
_SERIAL_NUMBER = re.compile(r"\d{3}")


class Dom:
    """One document's snapshot. Nodes go by Chromium's numbers, which the accessibility tree shares."""

    def __init__(self, document: Json, strings: list[str]) -> None:
        self._document, self._strings = document, strings
        self.states: Json | None = None  # What states.js found.
        self._nodes, self._layout = document["nodes"], document["layout"]
        self._numbers: list[int] = self._nodes["backendNodeId"]
        self.frame: str = strings[document["frameId"]]
        self.scroll: tuple[float, float] = document["scrollOffsetX"], document["scrollOffsetY"]
        self.index = dict(zip(self._numbers, range(len(self._numbers)), strict=True))
        # A node can have several boxes, and the first is its own.
        laid_out = self._layout["nodeIndex"]
        self._box_of = dict(zip(reversed(laid_out), range(len(laid_out) - 1, -1, -1), strict=True))

    def equals(self, other: "Dom") -> bool:
        """Whether the two differ in nothing but Chromium's numbers for their nodes and frames."""
        return self._layout == other._layout and self._contents == other._contents

    @cached_property
    def _contents(self) -> tuple[object, ...]:
        strings = [text for text in self._strings if text != self.frame]
        return self.scroll, self.states, strings, self._nodes | {"backendNodeId": None}

    def parent(self, node: int) -> int | None:
        index = self._nodes["parentIndex"][self.index[node]] if node in self.index else -1
        return None if index < 0 else self._numbers[index]

    def lineage(self, node: int) -> list[int]:
        found = [node]
        while (parent := self.parent(found[-1])) is not None:
            found.append(parent)
        return found

    def tag(self, node: int) -> str:
        return self._text(self._nodes["nodeName"][self.index[node]]).upper() if node in self.index else ""

    def attributes(self, node: int) -> dict[str, str]:
        texts = list(map(self._text, self._nodes["attributes"][self.index[node]]))
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def hint(self, node: int) -> str:
        """For an icon with no text, its class is often all that tells it from its neighbours."""
        attributes = self.attributes(node)
        names = (attributes.get(name, "") for name in _NAMING_ATTRIBUTES)
        return next((name for name in names if name and not _SERIAL_NUMBER.search(name)), "")

    def box(self, node: int) -> Box | None:
        """In the frame's viewport."""
        if (place := self._box_of.get(self.index.get(node, -1))) is None:
            return None
        x, y, width, height = self._layout["bounds"][place]
        return Box(x - self.scroll[0], y - self.scroll[1], width, height)

    @cached_property
    def clickable(self) -> set[int]:
        """Visible elements that listen for a click, can be dragged, or turn the cursor to a hand."""
        styles, parents, kinds = self._layout["styles"], self._nodes["parentIndex"], self._nodes["nodeType"]
        hand, visible, draggable = map(self._string_number, ("pointer", "visible", "draggable"))
        with_hand = {index for index, place in self._box_of.items() if styles[place][:1] == [hand]}
        found = {index for index in with_hand if parents[index] not in with_hand}
        found.update(self._nodes.get("isClickable", {}).get("index", ()))
        if draggable is not None:
            attributes = enumerate(self._nodes["attributes"])
            found.update(index for index, pairs in attributes if draggable in pairs[::2])
        found.difference_update(self._nodes.get("pseudoType", {}).get("index", ()))
        laid_out = (index for index in found if index in self._box_of)
        shown = (index for index in laid_out if visible in styles[self._box_of[index]][1:2])
        elements = (self._numbers[index] for index in shown if kinds[index] == _ELEMENT)
        return {node for node in elements if self.tag(node) not in _NEVER_CLICKABLE}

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
        visible = self._string_number("visible")
        boxes = zip(self._layout["text"], self._layout["styles"], strict=True)
        return [self._text(text) for text, styles in boxes if visible in styles[1:2]]

    def hides_text(self, node: int) -> bool:
        """Whether its style draws each character as a bullet."""
        place = self._box_of.get(self.index[node])
        styles = () if place is None else self._layout["styles"][place][3:]
        return any(self._text(style) not in ("", "none") for style in styles)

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

    def looks(self, without: Container[int] = ()) -> list[str]:
        """The state that a tree leaves out: scrolling, and each rendered element's tag, class and style."""
        lines = [f"scrolled to {round(self.scroll[0])}, {round(self.scroll[1])}"]
        for index in sorted(self._box_of):
            if self._nodes["nodeType"][index] == _ELEMENT and (node := self._numbers[index]) not in without:
                looks = filter(None, map(self.attributes(node).get, ("class", "style")))
                lines.append(" ".join((self.tag(node), *looks)))
        return lines

    @cached_property
    def hashes(self) -> DomHashes | None:
        return DomHashes.of(self._document, self._strings, len(STYLES), self.states)

    def _text(self, number: int) -> str:
        return self._strings[number] if number >= 0 else ""

    def _string_number(self, text: str) -> int | None:
        return self._strings.index(text) if text in self._strings else None
