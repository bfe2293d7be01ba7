"""Reading the schema of a PostgreSQL database."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.databases.postgres.connection import PostgresConnection, quote
from foreclick.sites.command.databases.protocols import LOCK_SECONDS, Overtaken
from foreclick.sites.command.databases.snapshots import DatabaseSchema, Kind, SchemaPart, TableLayout

# The name of the schema and of the triggers that note writes to large tables, in our copies only.
WATCH = "foreclick_watch"
IN_APP_SCHEMA = f"n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', '{WATCH}')"

_KINDS: dict[str, Kind] = {
    "int2": "integer",
    "int4": "integer",
    "int8": "integer",
    "oid": "integer",
    "float4": "number",
    "float8": "number",
    "numeric": "number",
    "bool": "boolean",
    "bytea": "bytes",
}
_ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_HEADING = re.compile(r"^--\n-- Name: (.*); Type: ([A-Z ]+); Schema: .*\n--\n", re.MULTILINE)
_OWNER = re.compile(r"^ALTER .* OWNER TO .*;\n(?=(?:\s|SET .*;\n)*\Z)", re.MULTILINE)
_AFTER_ROWS = {"CONSTRAINT", "CHECK CONSTRAINT", "FK CONSTRAINT", "INDEX", "TRIGGER", "RULE", "POLICY"} | {
    "ROW SECURITY",
    "EVENT TRIGGER",
    "ACL",
}

# An extension fills its own tables, but for those that it declares to be the user's.
_TABLES = f"""
SELECT n.nspname, c.relname, c.relkind = 'm', coalesce((
    SELECT json_agg(json_build_array(
        a.attname, coalesce(base.typname, t.typname), a.attnum = ANY (k.conkey)) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_type base ON base.oid = t.typbasetype
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''), '[]'),
    coalesce(cardinality(k.conkey), 0)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
WHERE c.relkind IN ('r', 'm') AND c.relispopulated AND {IN_APP_SCHEMA} AND NOT EXISTS (
    SELECT FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
    WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'
    AND NOT (c.oid = ANY (coalesce(e.extconfig, '{{}}')) AND has_table_privilege(c.oid, 'DELETE')))
ORDER BY 1, 2
"""
_WRITABLE_FOREIGN = """
SELECT ftrelid::regclass::text FROM pg_foreign_table WHERE pg_relation_is_updatable(ftrelid, false) <> 0
"""
_SETTINGS = """
SELECT coalesce(r.rolname, ''), unnest(s.setconfig) FROM pg_db_role_setting s
JOIN pg_database d ON d.oid = s.setdatabase LEFT JOIN pg_roles r ON r.oid = s.setrole
WHERE d.datname = current_database() ORDER BY 1, 2
"""


def _split(line: bytes) -> list[bytes | None]:
    """Read a line that COPY wrote."""
    cells = line[:-1].split(b"\t")
    return [None if cell == rb"\N" else re.sub(rb"\\(.)", _unescape, cell) for cell in cells]


def _unescape(found: re.Match[bytes]) -> bytes:
    return _ESCAPES.get(found[1], found[1])


LARGE_OBJECTS = TableLayout(
    "pg_largeobject", "pg_largeobject_metadata", ("oid", "data"), ("integer", "bytes"), (0,), _split
)


def read_schema(connection: PostgresConnection) -> DatabaseSchema:
    """Return the schema as the connection's transaction sees it."""
    if remote := connection.run(_WRITABLE_FOREIGN):
        raise ForeclickError(
            f"The foreign table {remote[0][0]} keeps its rows on another server, so a fork's writes would "
            "reach them. Give that table or its server the option updatable 'false'."
        )
    tables = []
    for schema, name, is_view, columns, key_length in connection.run(_TABLES):
        key = tuple(place for place, (_, _, in_key) in enumerate(columns) if in_key)
        table = TableLayout(
            name=name if schema == "public" else f"{schema}.{name}",
            sql=f"{quote(schema)}.{quote(name)}",
            columns=tuple(column for column, _, _ in columns),
            kinds=tuple(_KINDS.get(kind, "text") for _, kind, _ in columns),
            key=key if len(key) == key_length else (),
            split=_split,
            is_view=is_view,
        )
        tables.append(table)
    settings = tuple((role, *each.split("=", 1)) for role, each in connection.run(_SETTINGS))
    return DatabaseSchema((*tables, LARGE_OBJECTS), *_definitions(_dump(connection)), settings)


def _definitions(dump: str) -> tuple[tuple[SchemaPart, ...], tuple[SchemaPart, ...]]:
    """Split a dump at its headings, into what comes before the rows and what comes after."""
    before: list[SchemaPart] = []
    after: list[SchemaPart] = []
    _, *parts = _HEADING.split(dump.rpartition("--\n-- PostgreSQL database dump complete")[0])
    for name, kind, sql in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if name.endswith(f" {WATCH}"):
            continue
        section = after if after or kind in _AFTER_ROWS else before
        section.append(SchemaPart(_OWNER.sub("", sql).strip(), kind in ("ACL", "DEFAULT ACL", "COMMENT")))
        section += [SchemaPart(owner, optional=True) for owner in _OWNER.findall(sql)]
    return tuple(before), tuple(after)


def _dump(connection: PostgresConnection) -> str:
    address = connection.address
    words = [
        _find_pg_dump(int(connection.value("SHOW server_version_num")) // 10_000),
        *("--schema-only", "--no-password", "--no-subscriptions", "--no-publications", "--no-tablespaces"),
        *("--quote-all-identifiers", "--encoding=UTF8", f"--exclude-schema={WATCH}"),
        f"--lock-wait-timeout={LOCK_SECONDS}s",
        f"--snapshot={connection.value('SELECT pg_export_snapshot()')}",
    ]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PG")} | {
        "PGHOST": address.host,
        "PGPORT": str(address.port),
        "PGUSER": address.user,
        "PGPASSWORD": address.password,
        "PGDATABASE": connection.name,
        "PGOPTIONS": "-c standard_conforming_strings=on",
        **{f"PG{name.upper()}": value for name, value in address.options.items() if name.startswith("ssl")},
    }
    done = subprocess.run(words, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        problem = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        if "permission denied" in problem:
            grant = f"GRANT pg_read_all_data TO {quote(address.user)};"
            raise ForeclickError(f"{problem}. As a superuser, run: {grant}")
        kind = ForeclickError if "timeout" in problem else Overtaken
        raise kind(f"The schema of {connection.name} could not be read. {problem}")
    return done.stdout.decode()


@cache
def _find_pg_dump(version: int) -> str:
    """It must be at least as new as the server."""
    folders = (
        f"/usr/lib/postgresql/{version}/bin",
        None,
        f"/usr/pgsql-{version}/bin",
        Path(sys.prefix, "bin"),
    )
    for program in filter(None, (shutil.which("pg_dump", path=folder) for folder in folders)):
        said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
        if (found := re.search(r"\d+", said)) and int(found[0]) >= version:
            return program
    raise ForeclickError(
        f"Copying a PostgreSQL database needs pg_dump {version} or later on PATH. Install it with "
        f"`apt-get install postgresql-client-{version}` or `micromamba install postgresql={version}`."
    )
