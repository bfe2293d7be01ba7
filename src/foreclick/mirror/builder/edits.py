"""The user's edits to `rules.json`, which outlast a new build."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from foreclick.sites.mirrors.rules import MirrorRules, Rule

Value = TypeVar("Value")
AnyRule = TypeVar("AnyRule", bound=Rule)


def with_edits(built: MirrorRules, earlier: MirrorRules, edited: MirrorRules) -> MirrorRules:
    """Change, add and drop in `built` the rules that the user did to make `edited` of `earlier`."""
    return MirrorRules(
        ignored=_merged(built.ignored, earlier.ignored, edited.ignored),
        writes=_by_name(built.writes, earlier.writes, edited.writes),
        forwards=_by_name(built.forwards, earlier.forwards, edited.forwards),
        listings=_by_name(built.listings, earlier.listings, edited.listings),
    )


def _by_name(*editions: Sequence[AnyRule]) -> tuple[AnyRule, ...]:
    named: list[dict[str, list[AnyRule]]] = [{} for _ in editions]
    for names, rules in zip(named, editions, strict=True):
        for rule in rules:
            names.setdefault(rule.name, []).append(rule)
    return tuple(rule for rules in _merged(*named).values() for rule in rules)


def _merged(
    built: Mapping[str, Value], earlier: Mapping[str, Value], edited: Mapping[str, Value]
) -> dict[str, Value]:
    kept = {name: each for name, each in built.items() if name in edited or name not in earlier}
    return kept | {name: each for name, each in edited.items() if each != earlier.get(name)}
