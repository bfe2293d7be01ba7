"""Reading the schema of a MySQL database, in words that hold for a database of any name."""

import re
from collections import defaultdict
from dataclasses import dataclass

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.databases.mysql.connection import MysqlConnection, literal, quote
from foreclick.sites.command.databases.snapshots import DatabaseSchema, Kind, SchemaPart, TableLayout

# How the names of the triggers begin that note writes to large tables, in our copies only.
WATCH = "foreclick_watch_"
TABLES = "FROM information_schema.tables WHERE table_schema = DATABASE()"
_TEXT = b"_utf8mb4 x'"
_DEFINER = re.compile(r"\A(CREATE (?:ALGORITHM=\w+ )?)DEFINER=`(?:[^`]|``)*`(?:@`(?:[^`]|``)*`)? ")
_NEXT_ID = re.compile(r"^(\).*?) AUTO_INCREMENT=\d+", re.MULTILINE)
_KINDS: tuple[tuple[str, Kind], ...] = (
    ("(tiny|small|medium|big)?int|bit", "integer"),
    ("decimal|float|double", "number"),
    (".*(binary|blob|point|linestring|polygon)|geom.*|vector", "bytes"),
)


@dataclass(frozen=True)
class MysqlTrigger:
    name: str
    table: str
    definitions: tuple[SchemaPart, ...]


def line_of(table: TableLayout) -> str:
    """Return an expression that writes a row as SQL values, with no comma or line break within a value."""
    forms = {
        "integer": "{0} + 0",
        "number": "{0} + 0",  # Makes a FLOAT a DOUBLE, which is written with all its digits.
        "bytes": "CONCAT('x''', HEX({0}), '''')",
        "text": "CONCAT('_utf8mb4 x''', HEX(CONVERT({0} USING utf8mb4)), '''')",
    }
    cells = (
        f"IF({column} IS NULL, 'NULL', {forms[kind].format(column)})"
        for column, kind in zip(map(quote, table.columns), table.kinds, strict=True)
    )
    return "CAST(CONCAT(" + ", ',', ".join(cells) + ") AS BINARY)"


def _split(line: bytes) -> list[bytes | None]:
    return [_content(cell) for cell in line[:-1].split(b",")]


def _content(cell: bytes) -> bytes | None:
    if cell.startswith(_TEXT):
        return bytes.fromhex(cell[len(_TEXT) : -1].decode())
    return None if cell == b"NULL" else cell.removeprefix(b"x").strip(b"'")


class MysqlCatalog:
    """What the server says of a database's objects.

    Attributes:
        triggers: The app's, in the order in which they fire.
        watches: The table of each of our own triggers.
        sequences: MariaDB's.
        is_transactional: Whether one transaction sees every table at one moment.
    """

    def __init__(self, connection: MysqlConnection) -> None:
        self._connection = connection
        run = connection.run
        found = sorted(run(f"SELECT table_name, table_type, engine {TABLES}"))
        routines = run(
            "SELECT routine_type, routine_name FROM information_schema.routines "
            "WHERE routine_schema = DATABASE() UNION ALL SELECT 'EVENT', event_name "
            "FROM information_schema.events WHERE event_schema = DATABASE()"
        )
        triggers = run(
            "SELECT event_object_table, trigger_name FROM information_schema.triggers "
            "WHERE trigger_schema = DATABASE() AND event_object_schema = DATABASE() ORDER BY action_order, 2"
        )
        self._names = [name for name, _, _ in found] + [name for _, name in routines + triggers]
        views = [name for name, kind, _ in found if kind == "VIEW"]
        engines = {name: engine for name, kind, engine in found if kind in ("BASE TABLE", "SYSTEM VERSIONED")}
        self.sequences = [quote(name) for name, kind, _ in found if kind == "SEQUENCE"]
        self.is_transactional = set(engines.values()) <= {"InnoDB"}
        if remote := [name for name in engines if engines[name] in ("FEDERATED", "CONNECT", "SPIDER")]:
            raise ForeclickError(
                f"The table {remote[0]} keeps its rows on another server, so a fork's writes would "
                "reach them. Use a database in which it is an ordinary table."
            )

        self.triggers: list[MysqlTrigger] = []
        self.watches: dict[str, str] = {}
        for table, name in triggers:
            if name.startswith(WATCH):
                self.watches[name] = quote(table)
            else:
                self.triggers.append(MysqlTrigger(name, quote(table), self._program("TRIGGER", name)))

        (defaults,) = run(
            "SELECT default_character_set_name, default_collation_name FROM information_schema.schemata "
            "WHERE schema_name = DATABASE()"
        )
        before = [SchemaPart(run(f"SHOW CREATE SEQUENCE {name}")[0][1]) for name in self.sequences]
        before += map(self._table, engines)
        after = [each for kind, name in sorted(routines) for each in self._program(kind, name)]
        after += [each for trigger in self.triggers for each in trigger.definitions]
        after += [each for name in views for each in self._view(name)]
        self.schema = DatabaseSchema(self._layouts(list(engines)), tuple(before), tuple(after), (defaults,))

    def _layouts(self, tables: list[str]) -> tuple[TableLayout, ...]:
        columns = defaultdict(list)
        keys: defaultdict[str, list[str]] = defaultdict(list)
        for table, column, kind, in_key, generated in self._connection.run(
            "SELECT table_name, column_name, data_type, column_key = 'PRI', generation_expression <> '' "
            "FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position"
        ):
            keys[table] += [column] * in_key
            if not generated:
                columns[table].append((column, next((k for p, k in _KINDS if re.fullmatch(p, kind)), "text")))
        layouts = []
        for table in tables:
            names, kinds = zip(*columns[table], strict=True)
            key = tuple(map(names.index, keys[table])) if set(keys[table]) <= set(names) else ()
            layouts.append(TableLayout(table, quote(table), names, kinds, key, _split))
        return tuple(layouts)

    def _table(self, name: str) -> SchemaPart:
        sql = self._connection.run(f"SHOW CREATE TABLE {quote(name)}")[0][1]
        own = f"{quote(self._connection.name)}.`"  # As in the default of a column that uses a sequence.
        return SchemaPart(_NEXT_ID.sub(r"\1", sql).replace(own, "`"))

    def _program(self, kind: str, name: str) -> tuple[SchemaPart, ...]:
        """Return the settings that it was made with, and the statement that makes it."""
        _, mode, *shown = self._connection.run(f"SHOW CREATE {kind} {quote(name)}")[0]
        zone, sql, _, collation, *_ = shown if kind == "EVENT" else ["+00:00", *shown]
        if not sql:
            read = "SELECT ON mysql.proc" if self._connection.is_mariadb else "SHOW_ROUTINE ON *.*"
            raise ForeclickError(
                f"The text of the {kind.lower()} {name} is hidden from this user. "
                f"As root, run: GRANT {read} TO {self._connection.account};"
            )
        settings = f"SET sql_mode = {literal(mode)}, collation_connection = {literal(collation)}"
        return SchemaPart(f"{settings}, time_zone = {literal(zone)}"), SchemaPart(self._portable(sql))

    def _view(self, name: str) -> tuple[SchemaPart, ...]:
        _, sql, _, collation = self._connection.run(f"SHOW CREATE VIEW {quote(name)}")[0]
        settings = f"SET sql_mode = '', collation_connection = {literal(collation)}"
        return SchemaPart(settings), SchemaPart(self._portable(sql))

    def _portable(self, sql: str) -> str:
        """Take out the definer, and the database's name, by which a copy would write to the original."""
        databases = "|".join(map(re.escape, {self._connection.name, self._connection.address.name}))
        objects = "|".join(map(re.escape, self._names))
        qualifier = rf"""(?<![\w$.`"@])([`"]?)(?:{databases})\1\s*\.\s*(?=([`"]?)(?:{objects})\2(?![\w$]))"""
        return re.sub(qualifier, "", _DEFINER.sub(r"\1", sql), flags=re.IGNORECASE)
