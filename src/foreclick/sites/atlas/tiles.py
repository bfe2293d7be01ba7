"""The base map, drawn once as tiles so that a browser has only pictures to show."""

from collections.abc import Sequence
from itertools import product
from math import asinh, pi, radians, tan
from pathlib import Path

from PIL import Image, ImageDraw

from foreclick.sites.atlas.extract import Area, Extract, Point, Way, is_underground
from foreclick.sites.atlas.lettering import Lettering, Pixel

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
