"""All that a fork must have in common with its parent."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from foreclick.browser.cdp.frames import Frame
from foreclick.browser.chance import SharedChance
from foreclick.browser.forking.hidden import HiddenInput, hidden_inputs
from foreclick.browser.observation.looks import looks_of
from foreclick.browser.observation.view import View
from foreclick.browser.scripts import script
from foreclick.browser.settle import ask
from foreclick.core.tree import QUOTED, dequote

TREE, TAB, LOOK, UNSEEN, HIDDEN = "tree", "tab", "look", "unseen", "hidden input"

_FIELD = re.compile(rf"( value=|, url=)({QUOTED})")

Key = tuple[str, str, int]


@dataclass(frozen=True, slots=True)
class ComparedLine:
    """One thing that is compared. Its first part says what it is, and the others are text that may vary."""

    key: Key  # Its element's place, its kind, and how many of that kind the element has before it.
    text: str
    parts: tuple[str, ...]  # In a tree: the depth, role and states; the name; the value; the address.
    position: int = -1  # In the tree.

    @property
    def place(self) -> str:
        return self.key[0]

    @property
    def kind(self) -> str:
        return self.key[1]

    @property
    def what(self) -> str:
        return self.parts[0]

    @property
    def name(self) -> str:
        return self.parts[1]

    @property
    def value(self) -> str:
        return self.parts[2]

    @property
    def address(self) -> str:
        return self.parts[3]


@dataclass(frozen=True)
class Arrival:
    """A page as it was when its address was opened, before any action on it."""

    url: str
    view: View
    time: float


@dataclass(frozen=True)
class Fingerprint:
    """A visit's state at one moment. The fields from `arrival` on explain it, and are not compared."""

    view: View
    tabs: tuple[tuple[str, str], ...]
    unseen: dict[Frame, Any]
    server: str
    arrival: Arrival
    began: float
    wrote: bool
    chance: SharedChance
    in_vain: set[frozenset[Key]] = field(default_factory=set)  # Differences that more loads did not explain.

    @property
    def page(self) -> str:
        """The address without its query."""
        return self.arrival.url.partition("#")[0].partition("?")[0]

    def is_identical_to(self, other: "Fingerprint") -> bool:
        """The usual case, which is quick to tell."""
        return self._contents == other._contents

    @cached_property
    def lines(self) -> list[ComparedLine]:
        earlier: Counter[tuple[str, str]] = Counter()
        lines = []
        for position, (place, kind, text, parts) in enumerate(self._entries()):
            lines.append(
                ComparedLine(
                    (place, kind, earlier[place, kind]), text, parts, position if kind == TREE else -1
                )
            )
            earlier[place, kind] += 1
        return lines

    @cached_property
    def by_key(self) -> dict[Key, ComparedLine]:
        return {line.key: line for line in self.lines}

    @cached_property
    def on_arrival(self) -> "Fingerprint":
        if self.arrival.view is self.view:
            return self
        return replace(self, view=self.arrival.view, unseen={})

    @cached_property
    def hidden(self) -> dict[Frame, dict[int, HiddenInput]]:
        loaded = self.arrival.view.doms
        return {
            frame: hidden_inputs(self.view.doms[frame], loaded.get(frame)) for frame in frames_of(self.view)
        }

    def tokens_unlike(self, other: "Fingerprint") -> list[str]:
        """The names of the hidden inputs that differ only in what is not compared."""
        ours, theirs = (
            [each for inputs in side.hidden.values() for each in inputs.values()] for side in (self, other)
        )
        alike = {(each.name, each.compared) for each in theirs}
        return [each.name for each in ours if each not in theirs and (each.name, each.compared) in alike]

    def place_of(self, frame: Frame) -> str:
        if not frame.parent or frame.parent not in self.view.doms:
            return ""
        return self.place_of(frame.parent) + self.view.doms[frame.parent].places.get(frame.owner or 0, "?")

    @cached_property
    def _contents(self) -> list[object]:
        doms = [self.view.doms[frame] for frame in frames_of(self.view)]
        looks = [(dom.scroll, looks_of(dom).parts) for dom in doms]
        hidden = [(each.name, each.compared) for inputs in self.hidden.values() for each in inputs.values()]
        return [[line[:4] for line in self.view.lines], self.tabs, looks, hidden, list(self.unseen.values())]

    def _entries(self) -> Iterator[tuple[str, str, str, tuple[str, ...]]]:
        view, place = self.view, ""
        starts = {frame: self.place_of(frame) for frame in frames_of(view)}
        for line, body in zip(view.lines, view.bodies, strict=True):
            # What is no node, such as a style's text, goes with the line before.
            if (own := view.readings[line.frame].places.get(line.node)) is not None:
                place = starts[line.frame] + own
            fields = {lead: dequote(quoted) for lead, quoted in _FIELD.findall(line.rest)}
            what = f"{line.depth} {line.role}{_FIELD.sub('', line.rest)}"
            parts = what, line.name, fields.get(" value=", ""), fields.get(", url=", "")
            yield place, TREE, "  " * line.depth + body, parts
        for tab in self.tabs:
            yield "", TAB, " ".join(tab), tab
        for frame, start in starts.items():
            dom = view.doms[frame]
            scroll = "scrolled to", f"{round(dom.scroll[0])}, {round(dom.scroll[1])}"
            yield start, UNSEEN, " ".join(scroll), scroll
            for node, look in zip(*looks_of(dom)[:2], strict=True):
                yield (
                    start + dom.places[node],
                    LOOK,
                    " ".join(filter(None, (look[0].upper(), *look[1:]))),
                    look,
                )
            for node, each in self.hidden[frame].items():
                field_parts = HIDDEN, each.name, each.compared
                yield start + dom.places[node], HIDDEN, " ".join(field_parts), field_parts
            for own, *state in self.unseen.get(frame, ()):
                yield start + own, UNSEEN, " ".join(state), tuple(state)


def frames_of(view: View) -> list[Frame]:
    return list(dict.fromkeys(line.frame for line in view.lines))


async def unseen_of(view: View) -> dict[Frame, Any]:
    """Read the place, kind and state of each canvas and scrolled pane. Frames without any are not asked."""
    scripted = (frame for frame in frames_of(view) if frame.context or not frame.parent)
    frames = [frame for frame in scripted if looks_of(view.doms[frame]).has_more]
    question = f"{script('unseen')}({script('place')})"
    return {frame: states for frame in frames if (states := await ask(frame, question))}
