"""A state in up to three ways, each with the same elements marked: screenshot, drawn page and tree."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple

from PIL import Image

from foreclick.core.tree import source_lines
from foreclick.core.types import Box, Observation
from foreclick.viewer.drawing import Piece, drawn
from foreclick.viewer.visit import ViewRequest

TARGET = "●"
_MOST_LINES = 2500


class PaneImage(NamedTuple):
    """`image` is a stored one's key, or a data: address. `boxes` has those that lie on it, by id."""

    image: str
    width: int
    height: int
    boxes: Mapping[str, Box]


@dataclass(frozen=True)
class Pane:
    """`marks` has labels by line, the main one first. A long tree is cut around that."""

    seen: Observation
    marks: Mapping[int, str]
    shot: PaneImage | None = None
    whole: bool = False

    @property
    def lines(self) -> range:
        total = len(self.seen.parsed.nodes)
        size = total if self.whole else min(total, _MOST_LINES)
        start = min(max(0, next(iter(self.marks), 0) - size // 2), total - size)
        return range(start, start + size)

    @property
    def pieces(self) -> Iterator[Piece]:
        return drawn(self.seen.parsed, self.lines, self.marks)

    @property
    def runs(self) -> Iterator[tuple[str, str]]:
        """The tree's text, with each marked line apart and its label beside it."""
        text, lines = source_lines(self.seen.tree), self.lines
        start = lines.start
        for line in sorted(each for each in self.marks if each in lines):
            yield "\n".join(text[start:line]), ""
            yield text[line], self.marks[line]
            start = line + 1
        yield "\n".join(text[start : lines.stop]), ""

    @property
    def frames(self) -> list[tuple[Box, str]]:
        boxes, ids = self.shot.boxes if self.shot else {}, self.seen.parsed.ids
        return [(box, label) for line, label in self.marks.items() if (box := boxes.get(ids[line] or ""))]

    @property
    def shot_has_target(self) -> bool:
        main = next(iter(self.marks), None)
        return bool(self.shot and (main is None or self.seen.parsed.ids[main] in self.shot.boxes))


def shot_of(image: str, png: bytes, boxes: Mapping[str, Box]) -> PaneImage:
    width, height = Image.open(BytesIO(png)).size
    on_it = {
        element: box
        for element, box in boxes.items()
        if -box.width < box.x < width and -box.height < box.y < height
    }
    return PaneImage(image, width, height, on_it)


def stored_pane(
    visit: ViewRequest, episode: int, number: int, seen: Observation, marks: Mapping[int, str]
) -> Pane:
    stored = visit.store.screenshots.of(episode, number)
    png, shot = stored and visit.store.screenshots.png(stored.image), None
    with suppress(OSError):  # With a damaged image, the page is drawn from its tree.
        shot = shot_of(stored.image, png, stored.boxes) if stored and png else None
    return Pane(seen, marks, shot, bool(visit.text("whole")))
