"""How two versions of a file differ: by rows if it is a SQLite database, and otherwise by lines."""

import hashlib
import math
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from foreclick.core.checks import Cell
from foreclick.core.tasks import Change, Row
from foreclick.core.text import encodable
from foreclick.sites.command.files import FileVersion

_TEXT_BYTES, _BLOCK = 4 << 20, 1 << 14
_INDEX_PARTS = ("data", "idx", "docsize", "config", "segments", "segdir", "stat", "node", "parent", "rowid")
_JSON_PART = re.compile(r"[^,\n]*[,\n]|[^,\n]+")


def changes_in(path: str, old: FileVersion | None, new: FileVersion | None) -> list[Change]:
    if old and new and old.is_database and new.is_database:
        with suppress(sqlite3.DatabaseError):  # It may need an extension, such as a collation.
            return _changed_rows(old, new)
    start, end = _shared_ends(old.path, new.path) if old and new else (0, 0)
    was, now = _lines(old, start, end), _lines(new, start, end)
    lost, gained = _unshared(was, now) if was is not None and now is not None else (None, None)
    return [Change(table="", file=encodable(path), before=_cells(old, lost), after=_cells(new, gained))]


def _shared_ends(one: Path, other: Path) -> tuple[int, int]:
    """Count the bytes at the start and at the end that two files share, in whole blocks."""
    sizes, start, end = [one.stat().st_size, other.stat().st_size], 0, 0
    with one.open("rb") as first, other.open("rb") as second:

        def is_shared(*offsets: int) -> bool:
            blocks = [
                os.pread(file.fileno(), _BLOCK, at) for file, at in zip((first, second), offsets, strict=True)
            ]
            return blocks[0] == blocks[1]

        while start + _BLOCK <= min(sizes) and is_shared(start, start):
            start += _BLOCK
        while start + end + _BLOCK <= min(sizes) and is_shared(*(size - end - _BLOCK for size in sizes)):
            end += _BLOCK
    return max(start - _BLOCK, 0), max(end - _BLOCK, 0)  # So that no line which differs is cut.


def _lines(content: FileVersion | None, start: int, end: int) -> list[str] | None:
    """None unless it is text, and short enough. JSON is often one line, so it is cut at its commas too."""
    if not content:
        return []
    if (length := content.path.stat().st_size - start - end) > _TEXT_BYTES:
        return None
    with content.path.open("rb") as file:
        is_json, data = file.read(1) in (b"{", b"["), os.pread(file.fileno(), length, start)
    if b"\0" in data:
        return None
    text = data.decode(errors="replace")
    return _JSON_PART.findall(text) if is_json else text.splitlines(keepends=True)


def _unshared(was: list[str], now: list[str]) -> tuple[str, str]:
    """Return the lines that each has and the other lacks, and then any that have changed places."""
    own: list[list[str]] = [[], []]
    shared: list[list[str]] = [[], []]
    for side, (lines, others) in enumerate(((was, now), (now, was))):
        left = Counter(map(_bare, others))
        for line in lines:
            left[_bare(line)] -= 1
            (own if left[_bare(line)] < 0 else shared)[side].append(line)
    # Lines that repeat, such as a closing brace, change places whenever others are added or removed.
    once = Counter(map(_bare, was)) + Counter(map(_bare, now))
    is_alike = len(was) == len(now)
    ordered = [[each for each in lines if is_alike or once[_bare(each)] == 2] for lines in shared]
    moved = [pair for pair in zip(*ordered, strict=False) if _bare(pair[0]) != _bare(pair[1])]
    lost, gained = ("".join([*own[side], *(pair[side] for pair in moved)]) for side in (0, 1))
    return lost, gained


def _bare(line: str) -> str:
    return line.rstrip(",\r\n")


def _cells(content: FileVersion | None, text: str | None) -> Row | None:
    if not content:
        return None
    with content.path.open("rb") as file:
        cells: Row = {"digest": hashlib.file_digest(file, "sha256").hexdigest(), "size": file.tell()}
    return cells if text is None else {**cells, "text": text}


def _changed_rows(old: FileVersion, new: FileVersion) -> list[Change]:
    with closing(sqlite3.connect(new.address, uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        database.execute("ATTACH ? AS old", [old.address])
        was, now = _tables(database, "old"), _tables(database, "main")
        changes: list[Change] = []
        for table in sorted(was.keys() | now.keys()):
            is_alike = was.get(table) == now.get(table)
            gone = _rows(database, table, "old", "main" * is_alike) if table in was else {}
            come = _rows(database, table, "main", "old" * is_alike) if table in now else {}
            changes += _paired(table, gone, come)
        return changes


def _tables(database: sqlite3.Connection, schema: str) -> dict[str, str]:
    """Give each table's definition, apart from SQLite's own and the parts of search indexes."""
    found = dict(database.execute(f"SELECT name, sql FROM {schema}.sqlite_master WHERE type = 'table'"))
    virtual = [name for name, sql in found.items() if re.match(r"CREATE\s+VIRTUAL", sql, re.IGNORECASE)]
    hidden = {*virtual, *(f"{name}_{part}" for name in virtual for part in _INDEX_PARTS)}
    return {name: sql for name, sql in found.items() if name not in hidden and not name.startswith("sqlite_")}


def _rows(database: sqlite3.Connection, table: str, schema: str, other: str) -> dict[Any, Row]:
    """Read a table's rows by key, without those that the schema `other` has too."""
    about = database.execute("SELECT name, pk FROM pragma_table_info(?, ?)", [table, schema]).fetchall()
    names, key = (
        [name for name, _ in about],
        [_quoted(name) for name, is_key in about if is_key] or ["_rowid_"],
    )
    columns = list(map(_quoted, names))
    query = f"SELECT {', '.join(key + columns)} FROM {schema}.{_quoted(table)} AS a"
    if other:
        same = [f"a.{each} IS b.{each}" for each in key] + [f"a.{e} IS b.{e} COLLATE BINARY" for e in columns]
        query += f" WHERE NOT EXISTS (SELECT 1 FROM {other}.{_quoted(table)} AS b WHERE {' AND '.join(same)})"
    return {
        row[: len(key)]: dict(zip(names, map(_cell, row[len(key) :]), strict=True))
        for row in database.execute(query)
    }


def _paired(table: str, gone: dict[Any, Row], come: dict[Any, Row]) -> Iterator[Change]:
    """A row that was deleted and inserted again, as apps do to save a list, has not changed."""
    moved = Counter(tuple(e.items()) for e in gone.values()) & Counter(
        tuple(e.items()) for e in come.values()
    )
    for rows in (gone, come):
        left = moved.copy()
        for key in [key for key, row in rows.items() if tuple(row.items()) in moved]:
            left[cells := tuple(rows[key].items())] -= 1
            if left[cells] >= 0:
                del rows[key]
    for key in gone | come:
        yield Change(table=table, before=gone.get(key), after=come.get(key))


def _cell(value: Cell | bytes) -> Cell:
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):  # Some apps keep all their text in blobs.
            return value.decode()
        return hashlib.sha256(value).hexdigest()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
