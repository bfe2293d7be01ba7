"""Telling which tables of a PostgreSQL database have changed, and reading and writing their rows.

Every write leaves a row with a new transaction id (`xmin`) or takes a row away, so a table's stamp is its
count and a hash of those ids. Two things spare most scans: nothing is scanned if no transaction has ended
on the server, and a large table only if its trigger has noted a statement.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

from foreclick.sites.command.databases.postgres.connection import PostgresConnection, literal, quote
from foreclick.sites.command.databases.postgres.loading import replace_rows
from foreclick.sites.command.databases.postgres.schema import IN_APP_SCHEMA, LARGE_OBJECTS, WATCH, read_schema
from foreclick.sites.command.databases.protocols import LOCK_SECONDS, Overtaken, QueryError, Stamps
from foreclick.sites.command.databases.snapshots import DatabaseSchema, TableLayout, TableRows

_STAMP = "count(*) || ' ' || coalesce(sum(hashtextextended(xmin::text, 0)), 0)"
_LASTING = "IN (SELECT oid FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't')"
# Objects that are not built in have ids from 16384 on.
_CATALOGS = (
    f"pg_class WHERE oid {_LASTING}",
    f"pg_attribute WHERE attrelid >= 16384 AND attnum > 0 AND attrelid {_LASTING}",
    f"pg_index WHERE indrelid {_LASTING}",
    "pg_type WHERE oid >= 16384 AND typrelid = 0 AND typelem = 0",
    "pg_namespace WHERE nspname !~ '^pg_'",
    "pg_description WHERE objoid >= 16384",
    "pg_db_role_setting WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())",
    *("pg_sequence", "pg_inherits", "pg_ts_config_map WHERE mapcfg >= 16384", "pg_foreign_table"),
    *(
        f"pg_{name} WHERE oid >= 16384"
        for name in (
            *("attrdef", "cast", "collation", "constraint", "default_acl", "enum", "event_trigger"),
            *("extension", "foreign_server", "opclass", "operator", "policy", "proc", "rewrite"),
            *("statistic_ext", "trigger", "ts_config", "ts_dict"),
        )
    ),
)
_CATALOG = "SELECT " + ", ".join(f"(SELECT {_STAMP} FROM {catalog})" for catalog in _CATALOGS)
_NAMES = "SELECT n.nspname, c.relname, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
_SEQUENCES = f"""{_NAMES} WHERE c.relkind = 'S' AND {IN_APP_SCHEMA} AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
    AND NOT has_sequence_privilege(c.oid, 'UPDATE'))"""
# A statement on a parent does not fire the statement triggers of its partitions.
_WATCHED = f"""{_NAMES} JOIN pg_trigger t ON t.tgrelid = c.oid WHERE t.tgname = '{WATCH}'
    AND t.tgenabled = 'A' AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)"""
_OTHERS = """FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"""


class PostgresDatabase:
    """`schema` is given for a database that was just made with it."""

    def __init__(self, connection: PostgresConnection, schema: DatabaseSchema | None = None) -> None:
        self._connection = connection
        self._prepared: dict[str, str] = {}
        self._schema = schema or DatabaseSchema((), (), ())
        self._catalog = self._run(_CATALOG) if schema else None
        self._generation = 0  # Altering a table can change its cells without touching a row.
        self._transactions = ""
        self._is_quiet = self._has_dumped = False
        self._stamps: Stamps = {}
        self._noted: dict[int, int] = {}
        self._sequences: list[str] = []
        self._watched: dict[str, int] = {}
        self._sees_large_objects = connection.value("SELECT has_table_privilege('pg_largeobject', 'SELECT')")
        if schema:
            self._list_objects()

    @contextmanager
    def moment(self) -> Iterator[DatabaseSchema]:
        self._has_dumped = False
        with self._connection.transaction("ISOLATION LEVEL REPEATABLE READ, READ ONLY"):
            transactions = self._connection.value("SELECT txid_current_snapshot()::text")
            self._is_quiet, self._transactions = transactions == self._transactions, ""
            if not self._is_quiet and (catalog := self._run(_CATALOG)) != self._catalog:
                schema = read_schema(self._connection)
                self._schema = self._schema if schema == self._schema else schema
                self._list_objects()
                self._catalog, self._stamps, self._generation = catalog, {}, self._generation + 1
            yield self._schema
        # A table that was truncated or rewritten after our moment looks empty in it.
        if self._has_dumped and self._run(_CATALOG) != self._catalog:
            raise Overtaken(f"The schema of {self._connection.name} keeps changing. Let its migrations end.")
        self._transactions = transactions

    def stamps(self) -> Stamps:
        if not self._is_quiet:
            counts = f"SELECT relation, count(*) FROM {WATCH}.writes GROUP BY 1"
            noted = dict(self._run(counts)) if self._watched else {}
            suspect = [
                name
                for name, oid in self._watched.items()
                if name not in self._stamps or noted.get(oid) != self._noted.get(oid)
            ]
            self._stamps |= self._scan(
                [t.sql for t in self._schema.tables if t.sql not in self._watched], True
            )
            self._stamps |= self._scan(suspect)
            self._noted = noted
        return dict(self._stamps)

    def dump(self, table: TableLayout, file: BinaryIO) -> None:
        self._has_dumped = True
        cells = "oid, lo_get(oid)" if table is LARGE_OBJECTS else ", ".join(map(quote, table.columns))
        self._connection.copy(f"COPY (SELECT {cells} FROM ONLY {table.sql}) TO STDOUT", file)

    def counters(self) -> dict[str, str]:
        reads = [f"SELECT last_value || ', ' || is_called FROM {name}" for name in self._sequences]
        return dict(zip(self._sequences, self._values(reads, prepare=True), strict=True))

    def load(self, tables: Sequence[tuple[TableRows, TableRows]], counters: Mapping[str, str]) -> Stamps:
        is_replica = self._connection.attempt("SET session_replication_role = replica")
        with self._connection.transaction():
            was_known = self._run(_CATALOG) == self._catalog
            has_altered = replace_rows(self._connection, tables, is_replica)
            self._values([f"SELECT setval({literal(name)}, {value})" for name, value in counters.items()])
            stamps = self._scan([rows.table.sql for _, rows in tables])
            catalog = self._run(_CATALOG) if has_altered and was_known else self._catalog
        self._catalog = catalog
        return stamps

    def end_other_connections(self) -> None:
        deadline = time.monotonic() + LOCK_SECONDS
        while self._connection.run(f"SELECT pg_terminate_backend(pid) {_OTHERS}"):
            if time.monotonic() > deadline:
                raise QueryError(f"A client is still connected to {self._connection.name}.")
            time.sleep(0.002)

    def close(self) -> None:
        self._connection.close()

    def _list_objects(self) -> None:
        self._connection.run("DEALLOCATE ALL")
        self._prepared.clear()
        self._sequences = list(self._relations(_SEQUENCES))
        self._watched = self._relations(_WATCHED)

    def _relations(self, query: str) -> dict[str, int]:
        return {f"{quote(schema)}.{quote(name)}": oid for schema, name, oid in self._connection.run(query)}

    def _scan(self, tables: list[str], prepare: bool = False) -> Stamps:
        objects = f"SELECT {_STAMP} FROM pg_largeobject"
        if not self._sees_large_objects:
            objects = f"SELECT sum(hashtextextended(oid || md5(lo_get(oid)), 0)) FROM {LARGE_OBJECTS.sql}"
        objects = f"SELECT concat(({objects}), ' ', {_STAMP}) FROM {LARGE_OBJECTS.sql}"
        scans = [
            objects if name == LARGE_OBJECTS.sql else f"SELECT {_STAMP} FROM ONLY {name}" for name in tables
        ]
        stamps = ((self._generation, stamp) for stamp in self._values(scans, prepare))
        return dict(zip(tables, stamps, strict=True))

    def _values(self, queries: list[str], prepare: bool = False) -> list[Any]:
        """Run queries that each give one value, many in a round trip."""
        run = self._run if prepare else self._connection.run
        batches = (queries[start : start + 500] for start in range(0, len(queries), 500))
        return [value for batch in batches for value in run(f"SELECT ({'), ('.join(batch)})")[0]]

    def _run(self, query: str) -> list[Any]:
        """Run a query that is planned once, since planning would be most of its cost."""
        if query not in self._prepared:
            self._connection.run(f"PREPARE query_{len(self._prepared)} AS {query}")
            self._prepared[query] = f"EXECUTE query_{len(self._prepared)}"
        return self._connection.run(self._prepared[query])
