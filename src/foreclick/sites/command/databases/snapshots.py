"""A database at one moment: its schema, a file of rows for each table, and the next values of counters."""

import hashlib
import math
import os
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, zip_longest
from pathlib import Path
from typing import BinaryIO, Literal, Self

from foreclick.core.tasks import Change, Row

Kind = Literal["integer", "number", "boolean", "bytes", "text"]

# Beyond this many bytes, it is cheaper to note a table's writes with a trigger than to scan it each time.
LARGE = 256 * 1024


@dataclass(frozen=True)
class TableLayout:
    """How the rows of one table are written, one a line.

    Attributes:
        name: What a `Change` calls it.
        sql: Its quoted name.
        columns, kinds: The columns that can be written, which leaves out generated ones.
        key: The places of the primary key's columns. Empty if there is none.
        split: Turns a line into the content of each cell.
        is_view: Whether it is a materialized view.
    """

    name: str
    sql: str
    columns: tuple[str, ...]
    kinds: tuple[Kind, ...]
    key: tuple[int, ...]
    split: Callable[[bytes], list[bytes | None]]
    is_view: bool = False


@dataclass(frozen=True)
class SchemaPart:
    """A statement that makes part of a schema. An `optional` one may be refused, as a change of owner is."""

    sql: str
    optional: bool = False


@dataclass(frozen=True)
class DatabaseSchema:
    """The tables, and what to run in an empty database before and after their rows are loaded."""

    tables: tuple[TableLayout, ...]
    before_rows: tuple[SchemaPart, ...]
    after_rows: tuple[SchemaPart, ...]
    settings: tuple[tuple[str, ...], ...] = ()


class TableRows:
    """A file with a table's rows, which is removed once nothing refers to it."""

    def __init__(self, table: TableLayout, folder: Path, write: Callable[[BinaryIO], None]) -> None:
        descriptor, name = tempfile.mkstemp(dir=folder)
        self.table, self.path = table, Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with os.fdopen(descriptor, "w+b") as file:
            write(file)
            self.size = file.tell()
            file.seek(0)
            self._digest = hashlib.file_digest(file, "sha256").digest()

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from file

    def same_as(self, other: "TableRows | None") -> bool:
        return other is not None and self._digest == other._digest and self.table == other.table


def difference(old: Iterable[bytes], new: Iterable[bytes]) -> tuple[list[bytes], list[bytes]]:
    """Return the lines that were removed and those that were added. Only unmatched ones are in memory."""
    surplus: Counter[bytes] = Counter()
    old, new = iter(old), iter(new)
    while any(batches := [Counter(islice(lines, 2000)) for lines in (old, new)]):
        before, after = batches
        unmatched = dict(before.items() ^ after.items())
        for line in filter(unmatched.__contains__, {**before, **after}):  # In the order of the rows.
            surplus[line] += after[line] - before[line]
            if not surplus[line]:
                del surplus[line]
    return list((-surplus).elements()), list(surplus.elements())


@dataclass(frozen=True, eq=False)
class DatabaseSnapshot:
    """`rows` is keyed by each table's quoted name. `counters` has sequences and AUTO_INCREMENT."""

    schema: DatabaseSchema
    rows: Mapping[str, TableRows]
    counters: Mapping[str, str]

    def unlike(self, other: Self) -> list[TableRows]:
        """Return the tables that `other` lacks, or has with other rows."""
        return [rows for name, rows in self.rows.items() if not rows.same_as(other.rows.get(name))]

    def changes_since(self, earlier: Self) -> list[Change]:
        names = {rows.table.sql for rows in self.unlike(earlier) + earlier.unlike(self)}
        return [
            each for name in sorted(names) for each in _changes(earlier.rows.get(name), self.rows.get(name))
        ]


def _changes(old: TableRows | None, new: TableRows | None) -> Iterator[Change]:
    lines: tuple[Iterable[bytes], Iterable[bytes]] = (old or (), new or ())
    if old and new and old.table.columns == new.table.columns:
        lines = difference(old, new)
    by_key: defaultdict[object, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    name = ""
    for side, rows in enumerate((old, new)):
        if rows:
            table, name = rows.table, rows.table.name
            for line in lines[side]:
                contents = table.split(line)
                key = tuple(contents[place] for place in table.key) or (side, line)
                cells = map(_cell, table.kinds, contents)
                by_key[key][side].append(dict(zip(table.columns, cells, strict=True)))
    for removed, added in by_key.values():
        for before, after in zip_longest(removed, added):
            if before != after:
                yield Change(table=name, before=before, after=after)


def _cell(kind: Kind, content: bytes | None) -> str | int | float | None:
    if content is None:
        return None
    if kind == "bytes":
        # PostgreSQL writes bytes in hexadecimal. They get the digest that they would have anywhere else.
        return hashlib.sha256(bytes.fromhex(content.decode().removeprefix("\\x"))).hexdigest()
    text = content.decode(errors="replace")
    if kind == "boolean":
        return int(text == "t")
    if kind == "integer":
        return int(text)
    if kind == "number" and math.isfinite(number := float(text)) and Decimal(repr(number)) == Decimal(text):
        return number
    return text
