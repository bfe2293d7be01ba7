"""A picture for each kind of product in each colour."""

from pathlib import Path

from django.utils.text import slugify
from PIL import Image, ImageColor, ImageDraw

from foreclick.sites.shop.gear import GEAR, KINDS, Kind

_SCALE, _SMOOTHING = 6, 2


def picture_name(kind: Kind, colour: str) -> str:
    return f"products/{slugify(kind.name)}-{colour.lower()}.jpg"


def draw_pictures(media: Path) -> None:
    (media / "products").mkdir()
    for kind in KINDS:
        for colour, code in GEAR["colours"].items():
            _picture(kind, code).save(media / picture_name(kind, colour), quality=85)


def _picture(kind: Kind, colour: str) -> Image.Image:
    inks = {
        "main": colour,
        "shade": _mixed(colour, 0, 0.25),
        "light": _mixed(colour, 255, 0.65),
        "dark": "#2f3438",
        "flame": "#ffd966",
    }
    image = Image.new("RGB", (100 * _SCALE, 100 * _SCALE), "#f4f2ed")
    pen = ImageDraw.Draw(image)
    for tool, ink, *corners in map(str.split, kind.picture):
        points = [int(number) * _SCALE for corner in corners for number in corner.split(",")]
        if tool == "line":
            pen.line(points, inks[ink], width=3 * _SCALE, joint="curve")
        elif tool == "box":
            pen.rounded_rectangle(points, 4 * _SCALE, inks[ink])
        else:
            getattr(pen, tool)(points, inks[ink])
    return image.reduce(_SMOOTHING)


def _mixed(colour: str, grey: int, share: float) -> str:
    return "#" + bytes(round(part + (grey - part) * share) for part in ImageColor.getrgb(colour)).hex()
