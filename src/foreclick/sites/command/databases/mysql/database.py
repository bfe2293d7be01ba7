"""Telling which tables of a MySQL database have changed, and reading and writing their rows.

A table's stamp is its count and a hash of its rows. The server's own signs do not do: an update time is
in whole seconds and may be that of the transaction's start, and CHECKSUM TABLE misses a value that moves
to the next column. A large table is scanned only if its triggers have noted a write.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from foreclick.sites.command.databases.mysql.connection import MysqlConnection, quote
from foreclick.sites.command.databases.mysql.loading import define, replace_rows
from foreclick.sites.command.databases.mysql.schema import TABLES, MysqlCatalog, line_of
from foreclick.sites.command.databases.mysql.watching import notes_of, watched
from foreclick.sites.command.databases.protocols import LOCK_SECONDS, Overtaken, QueryError, Stamps
from foreclick.sites.command.databases.snapshots import DatabaseSchema, TableLayout, TableRows

_OTHERS = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
_HASH = "CAST(CONV(LEFT(SHA2({}, 256), 16), 16, 10) AS UNSIGNED)"
_DEFINITIONS_RUN = "SHOW GLOBAL STATUS WHERE variable_name REGEXP '^Com_(alter|create|drop|rename)_'"


class MysqlDatabase:
    """`schema` is given for a database that was just made with it."""

    def __init__(self, connection: MysqlConnection, schema: DatabaseSchema | None = None) -> None:
        self._connection = connection
        self._definitions_run: list[Any] | None = None
        self._stamps: Stamps = {}
        self._signs: dict[str, object] = {}
        self._catalog = MysqlCatalog(connection)
        self._watched = watched(connection, self._catalog.watches)
        # The server may word it differently from the original.
        self._schema = schema or self._catalog.schema
        self._has_dumped = False

    @contextmanager
    def moment(self) -> Iterator[DatabaseSchema]:
        self._has_dumped = False
        self._read_catalog()
        begin = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"
        if not self._catalog.is_transactional:
            names = [table.sql for table in self._schema.tables] + self._catalog.sequences
            begin = "LOCK TABLES " + ", ".join(f"{name} READ" for name in names)
        with self._transaction(begin):
            yield self._schema
        if self._has_dumped and self._read_catalog():
            raise Overtaken(f"The schema of {self._connection.name} keeps changing. Let its migrations end.")

    def stamps(self) -> Stamps:
        signs = self._read_signs()
        suspect = [
            table
            for table in self._schema.tables
            if table.sql not in signs or signs[table.sql] != self._signs.get(table.sql)
        ]
        self._stamps |= self._scan(suspect)
        self._signs = signs
        return dict(self._stamps)

    def dump(self, table: TableLayout, file: BinaryIO) -> None:
        self._has_dumped = True
        # The optimizer might otherwise read another index, and give the same rows in another order.
        order = ", ".join(quote(table.columns[place]) for place in table.key) or "NULL"
        is_whole = True
        for (line,) in self._connection.stream(f"SELECT {line_of(table)} FROM {table.sql} ORDER BY {order}"):
            is_whole &= line is not None
            file.write((line or b"") + b"\n")
        if not is_whole:
            raise QueryError(
                f"A row of {table.name} is too long for the server to send. "
                "As root, run: SET GLOBAL max_allowed_packet = 1073741824;"
            )

    def counters(self) -> dict[str, str]:
        """Each is the statement that sets it."""
        run = self._connection.run
        counters = {
            quote(name): f"ALTER TABLE {quote(name)} AUTO_INCREMENT = {value}"
            for name, value in run(
                f"SELECT table_name, auto_increment {TABLES} AND auto_increment IS NOT NULL"
            )
        }
        for name in self._catalog.sequences:
            ((value,),) = run(f"SELECT next_not_cached_value FROM {name}")
            counters[name] = f"ALTER SEQUENCE {name} RESTART WITH {value}"
        return counters

    def load(self, tables: Sequence[tuple[TableRows, TableRows]], counters: Mapping[str, str]) -> Stamps:
        run, wanted = self._connection.run, self.counters() | dict(counters)
        names = [new.table.sql for _, new in tables]
        # A trigger cannot be switched off. The locks keep the app from writing while its triggers are gone.
        triggers = [trigger for trigger in self._catalog.triggers if trigger.table in names]
        locks = "LOCK TABLES " + ", ".join(f"{name} WRITE" for name in names)
        with self._transaction(locks if triggers else "START TRANSACTION"):
            for trigger in triggers:
                run(f"DROP TRIGGER {quote(trigger.name)}")
            try:
                for old, new in tables:
                    replace_rows(self._connection, old, new)
                stamps = self._scan([new.table for _, new in tables])
            finally:
                if triggers:
                    define(self._connection, [each for trigger in triggers for each in trigger.definitions])
        for name, statement in self.counters().items():
            if statement != wanted.get(name, statement):
                run(wanted[name])
        return stamps

    def end_other_connections(self) -> None:
        deadline = time.monotonic() + LOCK_SECONDS
        while others := self._connection.run(_OTHERS):
            if time.monotonic() > deadline:
                raise QueryError(f"A client is still connected to {self._connection.name}.")
            for (number,) in others:
                with suppress(QueryError):  # It may have just ended.
                    self._connection.run(f"KILL {number}")
            time.sleep(0.002)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self._connection.run(begin)
        try:
            yield
        except Exception:
            with suppress(QueryError):
                self._connection.run("ROLLBACK")
                self._connection.run("UNLOCK TABLES")
            raise
        self._connection.run("UNLOCK TABLES" if begin.startswith("LOCK") else "COMMIT")

    def _read_catalog(self) -> bool:
        """Read it again if anything on the server has been defined. Return whether the schema has changed."""
        counts = self._connection.run(_DEFINITIONS_RUN)
        if counts == self._definitions_run:
            return False
        # A statement is counted as it starts, so one that is running may yet change the schema.
        is_busy = self._connection.run(f"{_OTHERS} AND command <> 'Sleep'")
        earlier, catalog = self._catalog, MysqlCatalog(self._connection)
        self._watched = watched(self._connection, catalog.watches)
        self._catalog, self._definitions_run = catalog, None if is_busy else counts
        if catalog.schema == earlier.schema:
            return False
        self._schema, self._stamps, self._signs = catalog.schema, {}, {}
        return True

    def _read_signs(self) -> dict[str, object]:
        """For each watched table, a value that stays the same only while its rows do."""
        if not self._watched or not self._catalog.is_transactional:
            return {}
        run = self._connection.run
        count = notes_of(self._connection.name)
        triggers = sorted({trigger for each in self._watched.values() for trigger in each})
        (counts,) = run("SELECT " + ", ".join(f"{count}('{trigger}')" for trigger in triggers))
        noted = dict(zip(triggers, counts, strict=True))
        # ALTER TABLE and TRUNCATE fire no trigger.
        created = {quote(name): when for name, when in run(f"SELECT table_name, create_time {TABLES}")}
        (filled,) = run("SELECT " + ", ".join(f"EXISTS (SELECT 1 FROM {name})" for name in self._watched))
        return {
            name: (has_rows, created.get(name), [noted[trigger] for trigger in own])
            for (name, own), has_rows in zip(self._watched.items(), filled, strict=True)
        }

    def _scan(self, tables: Sequence[TableLayout]) -> Stamps:
        scans = [
            f"SELECT {place}, COUNT(*), SUM({_HASH.format(line_of(table))}) FROM {table.sql}"
            for place, table in enumerate(tables)
        ]
        found = self._connection.run(" UNION ALL ".join(scans)) if scans else []
        return {tables[place].sql: (count, total) for place, count, total in found}
