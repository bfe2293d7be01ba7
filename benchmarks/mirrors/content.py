"""Made-up content for the sources. It is the same on every run."""

from itertools import product
from random import Random

_WORDS = """amber brisk coastal dusty early frozen golden hidden inland jagged
bridge cabin ferry garden harbour lantern meadow orchard quarry tunnel
anchor basket candle compass drizzle engine feather gravel hammer island jacket kettle ladder marble needle
otter pebble quiver ribbon saddle thistle umbrella valley walnut yarrow needs keeps crosses follows carries"""
TRAITS, THINGS, WORDS = map(str.split, _WORDS.split("\n", 2))
PEOPLE = ["ada", "bruno", "chidi", "dagny"]


def titles(count: int) -> list[str]:
    names = [f"{trait.capitalize()} {thing}" for trait, thing in product(TRAITS, THINGS)]
    Random(0).shuffle(names)
    return names[:count]


def prose(seed: str, sentences: int = 2) -> str:
    chance = Random(seed)
    return " ".join(" ".join(chance.sample(WORDS, 5)).capitalize() + "." for _ in range(sentences))
