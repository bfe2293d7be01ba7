"""Building a mirror's `site` from the capture alone. The same capture gives the same bytes.

The user's edits to `rules.json` outlast a new build.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from foreclick.core.files import atomic_path, write_text
from foreclick.mirror.build.listings import Items, derive_listings
from foreclick.mirror.build.searches import derive_searches
from foreclick.mirror.build.writes import derive_writes
from foreclick.mirror.evidence import Capture, Forwarded, Ignored, Proposal
from foreclick.sites.mirror.addresses import pairs_of, path_of
from foreclick.sites.mirror.documents import markup_of
from foreclick.sites.mirror.folder import RECORDED, RULES, SCHEMA, read_json
from foreclick.sites.mirror.rules import Forward, MirrorRules, Rule, slot

BUILT = "site/.built.json"  # The rules as they were last built, which tells the user's edits.
Value = TypeVar("Value")
AnyRule = TypeVar("AnyRule", bound=Rule)


def build(folder: Path, capture: Capture, *, keeps_edits: bool = True) -> None:
    built, records = _derive(capture)
    edited = read_json(folder / RULES, MirrorRules) if keeps_edits and (folder / RULES).exists() else None
    rules = _with_edits(built, _built_in(folder), edited) if edited else built
    with atomic_path(folder / RECORDED) as scratch:
        _record(scratch, capture, rules, records)
    if rules != edited:
        _write(folder / RULES, rules)
    _write(folder / BUILT, built)


def prepare_for_edits(folder: Path, capture: Capture) -> None:
    """Raise if the rules cannot be read. Call it before the capture grows, which may hide what was built."""
    if (folder / RULES).exists():
        read_json(folder / RULES, MirrorRules)
        if not (folder / BUILT).exists():
            _write(folder / BUILT, _derive(capture)[0])


def _built_in(folder: Path) -> MirrorRules:
    return read_json(folder / BUILT, MirrorRules) if (folder / BUILT).exists() else MirrorRules()


def _write(file: Path, rules: MirrorRules) -> None:
    write_text(file, rules.model_dump_json(indent=1, exclude_defaults=True))


def _derive(capture: Capture) -> tuple[MirrorRules, dict[str, Items]]:
    ignored: dict[str, list[str]] = defaultdict(list)
    for each in capture.notes(Ignored):
        if each.changes_nothing:
            ignored[each.shape].append(each.name)
    bare = MirrorRules(ignored={shape: tuple(names) for shape, names in ignored.items()})
    proposed = {each.rule.name: each.rule for each in capture.notes(Proposal)}
    listings, searches = list(derive_listings(capture)), list(derive_searches(capture))
    rules = MirrorRules(
        ignored=bare.ignored,
        writes=tuple(proposed.get(each.name, each) for each in derive_writes(capture, bare)),
        forwards=tuple(filter(None, map(_forward, capture.notes(Forwarded)))),
        listings=tuple(listing for listing, _ in listings),
        searches=tuple(search for search, _ in searches),
    )
    return rules, {rule.name: items for rule, items in (*listings, *searches)}


def _record(file: Path, capture: Capture, rules: MirrorRules, records: dict[str, Items]) -> None:
    replies = capture.replies("page", "resource", "query")
    rows = (
        (name, markup_of(e.element), e.heading, e.more) for name in records for e in records[name].values()
    )
    with closing(sqlite3.connect(file)) as db, db:
        db.executescript(SCHEMA)
        db.executemany(
            "INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?)",
            ((address, rules.plain(address), *reply) for address, reply in replies),
        )
        db.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)


def _forward(note: Forwarded) -> Forward | None:
    """Keys that are passed on as they came need no place in the rule."""
    asked, sent = dict(pairs_of(note.key)), dict(pairs_of(note.location))
    names = {asked[key]: key for key in note.shows if key in asked and sent.get(key) != asked[key]}
    if not names:
        return None
    values = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    made = (f"{key}={value}" for key, value in sent.items() if asked.get(key) != value)
    query = values.sub(lambda found: slot(names[found[0]]), "&".join(made))
    return Forward(
        name=f"{path_of(note.key)} {' '.join(names.values())}",
        evidence=(note.key,),
        path=path_of(note.key),
        keys=tuple(names.values()),
        drops=tuple(key for key in asked if key not in sent and key not in names.values()),
        location=f"{path_of(note.location)}?{query}",
    )


def _with_edits(built: MirrorRules, earlier: MirrorRules, edited: MirrorRules) -> MirrorRules:
    """Change, add and drop in `built` the rules that the user did to make `edited` of `earlier`."""
    return MirrorRules(
        ignored=_merged(built.ignored, earlier.ignored, edited.ignored),
        writes=_by_name(built.writes, earlier.writes, edited.writes),
        forwards=_by_name(built.forwards, earlier.forwards, edited.forwards),
        listings=_by_name(built.listings, earlier.listings, edited.listings),
        searches=_by_name(built.searches, earlier.searches, edited.searches),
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
