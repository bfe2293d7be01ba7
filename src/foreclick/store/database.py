"""The store's SQLite file: opening it, its version, and failures in words."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foreclick.core.errors import ForeclickError
from foreclick.core.files import make_private_file, make_private_folder
from foreclick.store.schema import FILE_NAME, LATER_TABLES, TABLES, VERSION

_WAIT_FOR_WRITERS_S = 120


class StoreDatabase:
    """A connection to a store's file. Every failure of SQLite becomes a `ForeclickError`."""

    def __init__(self, folder: Path, create: bool) -> None:
        self._folder = folder
        with self.explaining_failures():
            self._connection = _connect(folder, create)
        if create:
            self._create_tables()
        else:
            self._check_version()
            self._stand_in_for_missing_tables()

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self.explaining_failures():
            return self._connection.execute(sql, parameters).fetchall()

    def insert(self, table: str, *values: object) -> int:
        return self._connection.execute(f"INSERT INTO {table} {_places(values)}", values).lastrowid or 0

    def add_new(self, table: str, rows: Sequence[tuple[object, ...]]) -> int:
        """Count the rows that were not there yet."""
        if not rows:
            return 0
        sql = f"INSERT OR IGNORE INTO {table} {_places(rows[0])}"
        return self._connection.executemany(sql, rows).rowcount

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.explaining_failures(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            advice = "Check the disk's free space and the folder's permissions, then run the command again"
            raise ForeclickError(f"{self._folder / FILE_NAME}: {error}. {advice}.") from error
        except (sqlite3.DatabaseError, zlib.error) as error:
            advice = "Restore it from a copy, or import into a new folder"
            raise ForeclickError(f"{self._folder / FILE_NAME} is damaged ({error}). {advice}.") from error

    def _create_tables(self) -> None:
        with self.writing():
            if self.query("SELECT 1 FROM sqlite_master"):
                self._check_version()
            else:
                for statement in TABLES:
                    self.query(statement)
            for name in self._missing_tables():
                self.query(f"CREATE TABLE {name} {LATER_TABLES[name]}")
                self.query(f"PRAGMA user_version = {VERSION}")

    def _stand_in_for_missing_tables(self) -> None:
        """Only a writer upgrades the file."""
        for name in self._missing_tables():
            self.query(f"CREATE TEMP TABLE {name} {LATER_TABLES[name]}")

    def _missing_tables(self) -> list[str]:
        present = self.query("SELECT name FROM sqlite_master")
        return [name for name in LATER_TABLES if (name,) not in present]

    def _check_version(self) -> None:
        [(version,)] = self.query("PRAGMA user_version")
        if version > VERSION:
            raise ForeclickError(
                f"{self._folder} is a store of format {version}, and this Foreclick reads up to {VERSION}. "
                "Upgrade Foreclick."
            )
        if version < 1:
            raise _no_store(self._folder)


def _places(values: Sequence[object]) -> str:
    return f"VALUES ({', '.join('?' * len(values))})"


def _connect(folder: Path, create: bool) -> sqlite3.Connection:
    file = folder / FILE_NAME
    if create and folder.is_file():
        raise ForeclickError(f"{folder} is a file, and a store is a folder. Choose another path.")
    if create:
        make_private_folder(folder)
        make_private_file(file)  # SQLite gives its log and its index the same mode.
    elif not file.is_file():
        raise _no_store(folder)
    db = _open(file) if os.access(folder, os.W_OK) else _open_read_only(file)
    if create:
        _use_write_ahead_log(db)
    return db


def _open(file: Path, options: str = "") -> sqlite3.Connection:
    address = file.resolve().as_uri() + options
    # In a notebook `run_sync` goes on in another thread, while this one waits.
    return sqlite3.connect(
        address, _WAIT_FOR_WRITERS_S, isolation_level=None, uri=True, check_same_thread=False
    )


def _open_read_only(file: Path) -> sqlite3.Connection:
    """Open a store in a folder where SQLite cannot make the index of its write-ahead log."""
    log, index = (Path(f"{file.resolve()}-{suffix}") for suffix in ("wal", "shm"))
    if not log.is_file() or not log.stat().st_size:
        return _open(file, "?immutable=1")
    if not os.access(log, os.R_OK):
        raise ForeclickError(f"{log} holds the store's latest records, and cannot be read. Make it readable.")
    if os.access(index, os.R_OK):
        return _open(file, "?mode=ro")
    # Without an index there is no writer. A sole reader keeps its index in memory, and needs no lock.
    db = _open(file, "?mode=ro&vfs=unix-none")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    try:
        db.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # SQLite does not wait here. Busy means that another new writer is making the same, lasting, switch.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise


def _no_store(folder: Path) -> ForeclickError:
    if folder.name == FILE_NAME:
        return ForeclickError(
            f"{folder} is not a store, but a file in one. Give its folder, {folder.parent}."
        )
    return ForeclickError(
        f"{folder} is not a store. Check the path, or make one with `foreclick import`, `explore` or `run`."
    )
