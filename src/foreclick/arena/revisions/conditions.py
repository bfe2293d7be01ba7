"""Conditions that hold for every other script of a template."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import TypeVar

from foreclick.arena.templates import Content
from foreclick.core.revisions import Condition

Item = TypeVar("Item")


def by_turns(items: Iterable[Item]) -> Iterator[tuple[bool, Item]]:
    return zip(cycle((True, False)), items)


def over(text: str, figure: float, holds: bool, **values: str) -> Condition:
    """`text` has a place for a limit, which is clearly below the site's figure, or clearly above it."""
    limit = int(figure * 0.8) if holds else int(figure * 1.2) + 1
    return Condition(text=text.format(limit=limit, **values), holds=holds, values=values | {"limit": limit})


def same(
    content: Content, text: str, fact: str, others: Iterable[str], holds: bool, **values: str
) -> Condition:
    """`text` has a place for a guess, which is the site's fact, or one of the others."""
    guess = fact if holds else content.chance.choice(sorted(set(others) - {fact}))
    return Condition(text=text.format(guess=guess, **values), holds=holds, values=values | {"guess": guess})
