"""How a SQLite database differs from its seed, at a cost that grows only with the difference."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from hashlib import sha256

from foreclick.core.tasks import Change, Row


def open_database(database: bytes) -> sqlite3.Connection:
    """Open a serialised database in memory."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.deserialize(database)
    return connection


def track_changes(database: bytes, counted: Mapping[str, Sequence[str]]) -> bytes:
    """Return the database with triggers that note each touched row of the `counted` tables and columns.

    The notes are a table of the database, so they are copied with it.
    """
    with closing(open_database(database)) as db:
        db.execute("CREATE TABLE arena_counted (name TEXT, columns TEXT)")
        db.execute("CREATE TABLE arena_touched (name TEXT, row INTEGER, UNIQUE (name, row))")
        for table, columns in counted.items():
            _row(db, table, list(columns), 0)  # Fails now if a name is wrong.
            db.execute("INSERT INTO arena_counted VALUES (?, ?)", (table, json.dumps(list(columns))))
            for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
                note = f"'{table}', {row}.rowid"
                db.execute(
                    f"CREATE TRIGGER [arena {event} {table}] AFTER {event} ON [{table}] "
                    f"WHEN ({note}) NOT IN arena_touched "
                    f"BEGIN INSERT INTO arena_touched VALUES ({note}); END"
                )
        db.execute("VACUUM")
        return db.serialize()


def changes_between(seed: sqlite3.Connection, now: sqlite3.Connection) -> tuple[Change, ...]:
    """List the counted rows that differ between two copies of a database from `track_changes`."""
    touched = now.execute("SELECT name, columns, row FROM arena_touched JOIN arena_counted USING (name)")
    pairs = defaultdict(list)
    for table, columns, number in sorted(touched):
        pairs[table].append([_row(db, table, json.loads(columns), number) for db in (seed, now)])
    return tuple(
        Change(table=table, before=before, after=after)
        for table, rows in pairs.items()
        for before, after in _without_rewrites(rows)
        if before != after
    )


def _without_rewrites(rows: list[list[Row | None]]) -> list[list[Row | None]]:
    """Drop each row that was deleted and inserted again, which is how apps save a list."""
    for deleted in rows:
        if deleted[0] and not deleted[1] and (inserted := [None, deleted[0]]) in rows:
            rows[rows.index(inserted)][1] = deleted[0] = None
    return rows


def _row(db: sqlite3.Connection, table: str, columns: list[str], number: int) -> Row | None:
    # As expressions, or Django's connection would convert dates and booleans, and the seed's would not.
    names = ", ".join(f"+[{column}] AS cell" for column in columns)
    found = db.execute(f"SELECT {names} FROM [{table}] WHERE rowid = ?", (number,)).fetchone()
    if found is None:
        return None
    values = (sha256(value).hexdigest() if isinstance(value, bytes) else value for value in found)
    return dict(zip(columns, values, strict=True))
