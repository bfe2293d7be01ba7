"""Flat landscapes, in place of photographs."""

import math
from io import BytesIO
from random import Random

from PIL import Image, ImageColor, ImageDraw

_WIDTH, _HEIGHT, _RIDGES = 1920, 1080, 4
# The top of the sky, the horizon and the nearest ground.
LIGHTS = {
    "dawn": ("#7f9cc9", "#fbd7b5", "#2f3a56"),
    "noon": ("#5aa9dd", "#e3f3f4", "#1f4d3a"),
    "sunset": ("#5b4b8a", "#f9a66c", "#33203b"),
    "night": ("#0c1636", "#3f8f89", "#07131f"),
}
SCENES = ("Fells", "Forest", "Lake", "Shore")


def landscape(scene: str, light: str) -> bytes:
    chance, (sky, horizon, ground) = Random(scene + light), LIGHTS[light]
    picture = Image.new("RGB", (_WIDTH, _HEIGHT))
    pen = ImageDraw.Draw(picture)
    for y in range(_HEIGHT):
        pen.line((0, y, _WIDTH, y), _mix(sky, horizon, min(1, 1.8 * y / _HEIGHT)))
    x, y = chance.randrange(300, _WIDTH - 400), chance.randrange(180, 300)
    pen.ellipse((x, y, x + 130, y + 130), "#fff6df")
    for number in range(_RIDGES):
        colour = _mix(horizon, ground, (number + 1) / _RIDGES)
        ridge = _ridge(chance, level=520 + 130 * number, swell=75 if scene == "Fells" else 28)
        if scene in ("Lake", "Shore") and number == 2:
            pen.rectangle((0, 720, _WIDTH, _HEIGHT), _mix(sky, horizon, 0.6))
            continue
        pen.polygon([*ridge, (_WIDTH, _HEIGHT), (0, _HEIGHT)], colour)
        for foot in chance.sample(ridge, {"Forest": 70, "Lake": 25}.get(scene, 0)):
            pen.polygon(_spruce(*foot, height=chance.uniform(30, 60) * (number + 1)), colour)
    file = BytesIO()
    picture.reduce(2).save(file, "JPEG", quality=88)
    return file.getvalue()


def _ridge(chance: Random, level: int, swell: int) -> list[tuple[float, float]]:
    waves = [(swell / octave, octave / 260, chance.uniform(0, math.tau)) for octave in (1, 2.3, 5.1)]
    return [
        (x, level + sum(size * math.sin(x * pace + phase) for size, pace, phase in waves))
        for x in range(0, _WIDTH + 1, 12)
    ]


def _spruce(x: float, y: float, height: float) -> list[tuple[float, float]]:
    return [(x - height / 5, y + 12), (x, y - height), (x + height / 5, y + 12)]


def _mix(first: str, second: str, share: float) -> tuple[int, ...]:
    channels = zip(ImageColor.getrgb(first), ImageColor.getrgb(second), strict=True)
    return tuple(round(start + (end - start) * share) for start, end in channels)
