"""What kind of change a change is, so that those of one kind can be known for noise."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from math import gcd
from pathlib import PurePosixPath
from time import time

from foreclick.core.checks import Cell
from foreclick.core.tasks import Change
from foreclick.core.text import split_camel_case, words

# Its table or file, what is done there, and then the column or the shape of the lines.
Trait = tuple[str, ...]

TIME = re.compile(r"\d{4}-?\d\d-?\d\d[T ]?\d\d:?\d\d|(?<!\d)1\d{9}")
_COUNTER = {"view", "views", "hit", "hits", "visit", "visits", "read", "reads", "impressions"}
_VARYING = re.compile(r"""\b[a-zA-Z_-]*\d[\w.:+-]*|(?<![\w<])/[^\s"']*|\b(?:GET|POST|PUT|PATCH|DELETE)\b""")
_NEAR_SECONDS = 15 * 3600  # A time may be of any zone.


def words_of(name: str) -> set[str]:
    return set(words(split_camel_case(name)))


def place_of(change: Change) -> str:
    """A table, a file at the top, or all files of one type in a folder."""
    path = PurePosixPath(change.file)
    return str(path.with_name("*" + path.suffix)) if path.parent.name else change.table or change.file


def new_cells(change: Change) -> dict[str, Cell]:
    if not (change.before and change.after):
        return dict(change.after or change.before or {})
    return {name: change.after.get(name) for name in change.columns}


def texts_of(change: Change) -> tuple[str, str]:
    """The lines that a file has lost, and those that it has gained."""
    lost, gained = (str((each or {}).get("text", "")) for each in (change.before, change.after))
    return lost, gained


def traits_of(change: Change) -> set[Trait]:
    """There is always at least one."""
    if not (change.before and change.after):
        return {(place_of(change), "added" if change.after else "deleted")}
    if change.file:
        return _line_traits(change) or {(change.file, "bytes")}
    return {column_trait(change, name) for name in change.columns} or {(change.table, "rewritten")}


def column_trait(change: Change, name: str) -> Trait:
    before, after = change.before or {}, change.after or {}
    old, new = before.get(name), after.get(name)
    is_seen = old is None and bool(words_of(name) & {"seen", "last"})
    if TIME.match(str(new)) and _is_now(str(new)) and (is_seen or TIME.match(str(old))):
        return change.table, "time", name
    has_risen = isinstance(old, int) and isinstance(new, int) and new > old
    is_flag = (old, new) == (0, 1) and words_of(name) <= {"is", "has", "read"}
    if has_risen and not is_flag and words_of(f"{change.table} {name}") & _COUNTER:
        return change.table, "views", name
    # In a table of names and values, one row may be noise and the next a setting.
    same = [each for column, each in after.items() if each == before.get(column)]
    return change.table, "cell", name, str(next((e for e in same if isinstance(e, str)), same[:1]))


def _line_traits(change: Change) -> set[Trait]:
    """Lines that come or go together are one trait, since two kinds of record may share some."""
    lost, gained = (
        Counter(filter(None, (each.strip(" \t\r{}[]") for each in re.split("[,\n]", text))))
        for text in texts_of(change)
    )
    lost, gained = lost - gained, gained - lost
    was, now = (Counter(_VARYING.sub("*", line) for line in lines.elements()) for lines in (lost, gained))
    traits: set[Trait] = {
        (change.file, _how(line), shape) for line in gained if (shape := _VARYING.sub("*", line)) in was
    }
    for verb, shapes in (("gains", now - was), ("loses", was - now)):
        if records := gcd(*shapes.values()):
            traits.add((change.file, verb, *sorted(each * (shapes[each] // records) for each in shapes)))
    return traits


def _how(line: str) -> str:
    counted = re.fullmatch(r'"?(\w+)"?\s*[:=]\s*\d+', line)
    return "time" if _is_now(line) else "views" if counted and words_of(counted[1]) & _COUNTER else "line"


def _is_now(text: str) -> bool:
    """A due date that moves is no time of a visit."""
    for found in TIME.findall(text):
        with suppress(ValueError):
            digits = re.sub(r"\D", "", found)
            is_stamp = len(digits) == len("1767000000")
            moment = (
                int(digits)
                if is_stamp
                else datetime.strptime(digits, "%Y%m%d%H%M").replace(tzinfo=UTC).timestamp()
            )
            if abs(moment - time()) < _NEAR_SECONDS:
                return True
    return False
