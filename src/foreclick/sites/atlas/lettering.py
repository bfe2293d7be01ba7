"""Names on the base map. One that would touch an earlier one is left out."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import atan, degrees, dist

from PIL import Image, ImageDraw, ImageFont

from foreclick.sites.atlas.extract import DATA, Feature, Point, Way

Pixel = tuple[float, float]

_STREET_INK = "#5b5650"
_LANDMARK_INKS = {
    ("railway", "station"): "#3557a0",
    ("leisure", "park"): "#3d7a3a",
    ("tourism", "museum"): "#8a5a2b",
    ("amenity", "place_of_worship"): "#8a5a2b",
    ("place", "square"): "#66627a",
}


class Lettering:
    def __init__(self, image: Image.Image, pixel: Callable[[Point], Pixel], size: int) -> None:
        self._image, self._pixel, self._size = image, pixel, size
        self._font = ImageFont.truetype(DATA / "noto-sans.woff", size)
        self._taken: list[tuple[int, int, int, int]] = []
        self._written: dict[str, list[Pixel]] = defaultdict(list)

    def name_landmarks(self, places: Sequence[Feature]) -> None:
        for (key, value), ink in _LANDMARK_INKS.items():
            for tags, point in places:
                if tags.get(key) == value:
                    self._write(tags["name"], self._pixel(point), ink)

    def name_streets(self, ways: Sequence[Way]) -> None:
        for name, start, end in sorted(self._straights(ways), key=lambda each: -dist(each[1], each[2])):
            if dist(start, end) > 0.6 * self._font.getlength(name):
                angle = degrees(atan((start[1] - end[1]) / (end[0] - start[0] or 1e-9)))
                self._write(name, ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2), _STREET_INK, angle)

    def _straights(self, ways: Sequence[Way]) -> Iterator[tuple[str, Pixel, Pixel]]:
        """A street comes in short ways, so each is followed into the next for as long as it is straight."""
        named = [(tags["name"], [*map(self._pixel, points)]) for tags, points in ways if "name" in tags]
        starting = {(name, line[0]): line for name, line in named}
        for name, line in named:
            while (more := starting.get((name, line[-1]))) and _is_straight(line + more):
                line = line + more
            if _is_straight(line):
                yield name, line[0], line[-1]

    def _write(self, text: str, centre: Pixel, ink: str, angle: float = 0) -> None:
        if any(dist(centre, earlier) < 35 * self._size for earlier in self._written[text]):
            return
        label = Image.new("RGBA", (int(self._font.getlength(text)) + self._size, 2 * self._size), "#fff0")
        middle = (label.width / 2, label.height / 2)
        ImageDraw.Draw(label).text(middle, text, ink, self._font, "mm", stroke_width=3, stroke_fill="#fffc")
        label = label.rotate(angle, Image.Resampling.BICUBIC, expand=True)
        left, top = round(centre[0] - label.width / 2), round(centre[1] - label.height / 2)
        right, bottom = left + label.width, top + label.height
        if not any(
            left < east and west < right and top < south and north < bottom
            for west, north, east, south in self._taken
        ):
            self._image.paste(label, (left, top), label)
            self._taken.append((left, top, right, bottom))
            self._written[text].append(centre)


def _is_straight(line: list[Pixel]) -> bool:
    return sum(map(dist, line, line[1:])) < 1.005 * dist(line[0], line[-1])
