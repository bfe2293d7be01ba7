"""The base map, drawn once as tiles so that a browser has only pictures to show."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import asinh, atan, degrees, dist, pi, radians, tan
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from foreclick.arena.map.seed.extract import DATA, Area, Extract, Feature, Point, Way, is_underground

Pixel = tuple[float, float]

_STREET_INK = "#5b5650"
_LANDMARK_INKS = {
    ("railway", "station"): "#3557a0",
    ("leisure", "park"): "#3d7a3a",
    ("tourism", "museum"): "#8a5a2b",
    ("amenity", "place_of_worship"): "#8a5a2b",
    ("place", "square"): "#66627a",
}
ZOOMS = (15, 16, 17)
_TILE, _OVERSAMPLING = 256, 2
_BEYOND, _LAND, _WATER, _GREEN = "#e4e6e9", "#f5f2ec", "#a9d3e8", "#cde8c0"
_BUILDING, _WALL, _KERB = "#e0d8cd", "#cbc0b2", "#d5cfc4"
_GROUND = {  # From the bottom up.
    ("landuse", "railway"): "#ebe6e6",
    ("leisure", "park"): _GREEN,
    ("leisure", "garden"): _GREEN,
    ("landuse", "grass"): "#c3e3b3",
    ("natural", "scrub"): "#b5d9a5",
    ("natural", "wood"): "#b5d9a5",
    ("leisure", "pitch"): "#b4dfc6",
    ("leisure", "playground"): "#e3f0d3",
    ("highway", "pedestrian"): "#ebe9ee",
    ("natural", "coastline"): _WATER,
    ("natural", "water"): _WATER,
    ("landuse", "basin"): _WATER,
}
# Colour, and width in metres.
_PATHS = dict.fromkeys(("footway", "path", "trail", "steps", "cycleway"), ("#fdfcf9", 1.6))
_STREETS = {
    "pedestrian": ("#ebe9ee", 7.0),
    "service": ("#ffffff", 4.0),
    **dict.fromkeys(("residential", "unclassified", "tertiary", "tertiary_link"), ("#ffffff", 9.0)),
    "secondary": ("#fdf3c8", 10.0),
    **dict.fromkeys(("primary_link", "primary"), ("#fbdfa6", 10.0)),
}
_RAILS = {"tram": ("#c4bcb4", 0.6), "rail": ("#aaa5a5", 1.1)}


class Sheet:
    """All tiles of one zoom as one picture, drawn large and then reduced to smooth its lines."""

    def __init__(self, bounds: tuple[Point, Point], zoom: int) -> None:
        self._bounds, self._zoom = bounds, zoom
        (left, bottom), (right, top) = (self._in_tiles(corner) for corner in bounds)
        self._columns, self._rows = range(int(left), int(right) + 1), range(int(top), int(bottom) + 1)
        self._side = _TILE * _OVERSAMPLING
        self.image = Image.new("RGB", (len(self._columns) * self._side, len(self._rows) * self._side), _LAND)
        self._pen = ImageDraw.Draw(self.image)
        self._pixels_a_metre = _OVERSAMPLING * 2**zoom / 77_870  # At Helsinki's latitude.

    def pixel(self, point: Point) -> Pixel:
        x, y = self._in_tiles(point)
        return (x - self._columns[0]) * self._side, (y - self._rows[0]) * self._side

    def fill(self, area: Area, colour: str, edge: str | None = None) -> None:
        for rings, paint in ((area.outlines, colour), (area.holes, _LAND)):
            for ring in rings:
                self._pen.polygon([self.pixel(point) for point in ring], paint, edge)

    def stroke(self, points: Sequence[Point], colour: str, metres: float) -> None:
        line, width = [self.pixel(point) for point in points], max(1, round(metres * self._pixels_a_metre))
        self._pen.line(line, colour, width, joint="curve")
        for end in (line[0], line[-1]):
            self._pen.circle(end, (width - 1) / 2, colour)

    def cut(self, folder: Path) -> None:
        (left, bottom), (right, top) = (map(round, self.pixel(corner)) for corner in self._bounds)
        framed = Image.new("RGB", self.image.size, _BEYOND)
        framed.paste(self.image.crop((left, top, right, bottom)), (left, top))
        picture = framed.reduce(_OVERSAMPLING)
        folder.mkdir(parents=True)
        for (across, x), (down, y) in product(enumerate(self._columns), enumerate(self._rows)):
            tile = picture.crop((across * _TILE, down * _TILE, (across + 1) * _TILE, (down + 1) * _TILE))
            tile.save(folder / f"{x}-{y}.png", compress_level=3)

    def _in_tiles(self, point: Point) -> Pixel:
        count = 2**self._zoom
        return count * (point.lon + 180) / 360, count * (1 - asinh(tan(radians(point.lat))) / pi) / 2


def draw_tiles(extract: Extract, folder: Path) -> None:
    areas = [area for area in extract.areas if not is_underground(area.tags)]
    ways = [way for way in extract.ways if not is_underground(way.tags) and "area" not in way.tags]
    for zoom in ZOOMS:
        sheet = Sheet(extract.bounds, zoom)
        _draw_ground(sheet, areas)
        _draw_ways(sheet, ways, "highway", _PATHS)
        for building in (area for area in areas if "building" in area.tags):
            sheet.fill(building, _BUILDING, _WALL)
        _draw_ways(sheet, ways, "highway", {kind: (_KERB, wide + 2) for kind, (_, wide) in _STREETS.items()})
        _draw_ways(sheet, ways, "highway", _STREETS)
        _draw_ways(sheet, ways, "railway", _RAILS)
        lettering = Lettering(sheet.image, sheet.pixel, size=(zoom - 6) * _OVERSAMPLING)
        lettering.name_landmarks(extract.places)
        lettering.name_streets([way for way in ways if way.tags.get("highway") in _STREETS])
        sheet.cut(folder / str(zoom))


def _draw_ground(sheet: Sheet, areas: Sequence[Area]) -> None:
    for (key, value), colour in _GROUND.items():
        for area in areas:
            if area.tags.get(key) == value:
                sheet.fill(area, colour)


def _draw_ways(sheet: Sheet, ways: Sequence[Way], key: str, styles: dict[str, tuple[str, float]]) -> None:
    for kind, style in styles.items():
        for way in ways:
            if way.tags.get(key) == kind:
                sheet.stroke(way.points, *style)


class Lettering:
    """Writes names on the map. One that would touch an earlier one is left out."""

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
