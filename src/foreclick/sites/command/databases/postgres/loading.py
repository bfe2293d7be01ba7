"""Writing a snapshot's rows into a PostgreSQL database, without the app's triggers, rules or cascades."""

from collections.abc import Iterable, Sequence

from foreclick.sites.command.databases.postgres.connection import PostgresConnection, literal, quote
from foreclick.sites.command.databases.postgres.schema import LARGE_OBJECTS, WATCH
from foreclick.sites.command.databases.snapshots import (
    LARGE,
    DatabaseSnapshot,
    SchemaPart,
    TableLayout,
    TableRows,
    difference,
)

# The notes are only ever added to, so that no transaction of the app waits for another.
_WATCHING = f"""
CREATE SCHEMA {WATCH};
CREATE TABLE {WATCH}.writes (relation oid);
CREATE FUNCTION {WATCH}.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    AS 'BEGIN INSERT INTO {WATCH}.writes VALUES (TG_RELID); RETURN NULL; END'
"""
# A function in a check or an index often names another, such as an extension's, without its schema.
_USUAL_PATH = "SET search_path = pg_catalog, public"
# Each gives pairs of statements: one that sets something aside, and one that puts it back.
_TRIGGERS_AND_RULES = f"""
SELECT format('ALTER TABLE ONLY %s DISABLE %s %I', relation::regclass, kind, name),
    format('ALTER TABLE ONLY %s ENABLE %s %s %I', relation::regclass,
        CASE enabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, kind, name)
FROM (
    SELECT tgrelid, 'TRIGGER', tgname, tgenabled FROM pg_trigger
    WHERE NOT tgisinternal AND tgname <> '{WATCH}'
    UNION ALL SELECT ev_class, 'RULE', rulename, ev_enabled FROM pg_rewrite WHERE ev_type <> '1'
) AS found (relation, kind, name, enabled)
WHERE relation = ANY ({{tables}}) AND enabled IN ('A', '{{firing}}')
"""
_CONSTRAINTS = """
WITH family AS (
    SELECT unnest({tables}) UNION SELECT pg_partition_ancestors(unnest({tables}))
)
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
    format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
        conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
FROM pg_constraint WHERE conparentid = 0 AND coninhcount = 0 AND contype IN ({kinds})
    AND (confrelid IN (TABLE family) OR NOT convalidated AND conrelid IN (TABLE family))
ORDER BY oid
"""


def build(connection: PostgresConnection, snapshot: DatabaseSnapshot) -> None:
    """Fill an empty database."""
    connection.attempt("SET session_replication_role = replica")  # Keeps the app's event triggers still.
    connection.run(_USUAL_PATH)
    _define(connection, snapshot.schema.before_rows)
    tables = [rows for rows in snapshot.rows.values() if not rows.table.is_view]
    with connection.transaction():
        for rows in tables:
            _rewrite(connection, rows)
    _define(connection, snapshot.schema.after_rows)
    _refresh(connection, snapshot.rows.values())
    for name, value in snapshot.counters.items():
        connection.run(f"SELECT setval({literal(name)}, {value})")
    if large := [rows.table.sql for rows in tables if rows.size > LARGE and rows.table is not LARGE_OBJECTS]:
        connection.run(_WATCHING)
    for name in large:
        connection.attempt(
            f"CREATE TRIGGER {WATCH} AFTER INSERT OR UPDATE OR DELETE ON {name} "
            f"EXECUTE FUNCTION {WATCH}.note();"
            f"ALTER TABLE {name} ENABLE ALWAYS TRIGGER {WATCH}; ANALYZE {name}"
        )


def replace_rows(
    connection: PostgresConnection, pairs: Sequence[tuple[TableRows, TableRows]], is_replica: bool
) -> bool:
    """Turn the first rows of each pair into the second. Return whether that touched the catalog.

    A replica's session skips foreign keys and ordinary triggers. A user who may not have one sets them
    aside within the transaction, where no other client sees it.
    """
    connection.run(_USUAL_PATH)
    tables = [(old, new) for old, new in pairs if not new.table.is_view]
    aside = []
    if names := [new.table.sql for _, new in tables if new.table is not LARGE_OBJECTS]:
        connection.run(f"LOCK TABLE ONLY {', ONLY '.join(names)} IN EXCLUSIVE MODE")
        array = f"ARRAY[{', '.join(map(literal, names))}]::regclass[]"
        aside += connection.run(_TRIGGERS_AND_RULES.format(tables=array, firing="R" if is_replica else "O"))
        aside += connection.run(_CONSTRAINTS.format(tables=array, kinds="'c'" if is_replica else "'c', 'f'"))
    for remove, _ in aside:
        connection.run(remove)
    for old, new in tables:
        if new.size > LARGE and new.table.key and new.table is not LARGE_OBJECTS:
            _patch(connection, new.table, *difference(old, new))
        else:
            _rewrite(connection, new)
    if aside:
        connection.run("SET CONSTRAINTS ALL IMMEDIATE")  # A table with checks pending cannot be altered.
    for _, put_back in aside:
        connection.run(put_back)
    _refresh(connection, [new for _, new in pairs])
    return bool(aside) or len(tables) < len(pairs)


def _define(connection: PostgresConnection, definitions: Iterable[SchemaPart]) -> None:
    for definition in definitions:
        (connection.attempt if definition.optional else connection.run)(definition.sql)


def _rewrite(connection: PostgresConnection, rows: TableRows) -> None:
    """Write every row again, so that a query with no ORDER BY gives them in the snapshot's order."""
    table = rows.table
    if table is LARGE_OBJECTS:
        connection.run(f"SELECT lo_unlink(oid) FROM {table.sql}")
        for oid, data in (line.decode().split() for line in rows):
            connection.run(f"SELECT lo_from_bytea({oid}, {literal(data[1:])})")
        return
    connection.run(f"DELETE FROM ONLY {table.sql}")
    if rows.size:
        with rows.path.open("rb") as file:
            connection.copy(f"COPY {table.sql} {_columns(table)} FROM STDIN", file)


def _patch(
    connection: PostgresConnection, table: TableLayout, removed: list[bytes], added: list[bytes]
) -> None:
    key = ", ".join(quote(table.columns[place]) for place in table.key)
    keys = (b"\t".join(line[:-1].split(b"\t")[place] for place in table.key) + b"\n" for line in removed)
    connection.run(f"CREATE TEMPORARY TABLE removed AS SELECT {key} FROM {table.sql} WITH NO DATA")
    connection.copy("COPY pg_temp.removed FROM STDIN", [b"".join(keys)])
    connection.run(
        f"ANALYZE pg_temp.removed; DELETE FROM ONLY {table.sql} WHERE ({key}) IN (TABLE pg_temp.removed);"
        "DROP TABLE pg_temp.removed"
    )
    connection.copy(f"COPY {table.sql} {_columns(table)} FROM STDIN", [b"".join(added)])


def _columns(table: TableLayout) -> str:
    return f"({', '.join(map(quote, table.columns))})" if table.columns else ""


def _refresh(connection: PostgresConnection, tables: Iterable[TableRows]) -> None:
    """A materialized view cannot be written to. The order of creation puts each after those that it reads."""
    if views := ", ".join(literal(rows.table.sql) for rows in tables if rows.table.is_view):
        listed = f"SELECT view::text FROM unnest(ARRAY[{views}]::regclass[]) AS view ORDER BY view::oid"
        for (name,) in connection.run(listed):
            connection.run(f"REFRESH MATERIALIZED VIEW {name}")
