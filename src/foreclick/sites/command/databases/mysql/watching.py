"""Triggers that note writes to large tables, so that those need not be scanned at each capture.

The notes are in a database of their own, where the app does not come upon them. A cascade fires no
trigger, so a table also counts the deletes and updates of the tables whose foreign keys can reach it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256

from foreclick.sites.command.databases.mysql.connection import MysqlConnection, quote
from foreclick.sites.command.databases.mysql.schema import TABLES, WATCH
from foreclick.sites.command.databases.protocols import QueryError

_EVENTS = ("INSERT", "UPDATE", "DELETE")


def notes_of(name: str) -> str:
    """Name the table with a copy's notes, and the function that counts them."""
    return f"{quote(notes_database(name))}.{quote(name)}"


def notes_database(name: str) -> str:
    """An owner's copies share one. Its number is one that no copy has."""
    return f"{name.rpartition('_')[0]}_00"


def watch(connection: MysqlConnection, tables: Iterable[str]) -> None:
    """Add the triggers. A server that keeps a binary log may refuse them, and the tables are then scanned."""
    needed, notes = _needed(connection), notes_of(connection.name)
    triggers = {name: cause for table in tables for name, cause in needed.get(table, {}).items()}
    with suppress(QueryError):
        if triggers:
            connection.run(f"CREATE TABLE {notes} (name CHAR(32), KEY (name)) ENGINE=InnoDB CHARSET=ascii")
            # Once a query has read a table directly, MariaDB fails a trigger on it under LOCK TABLES.
            connection.run(
                f"CREATE FUNCTION {notes} (wanted CHAR(32) CHARSET ascii) RETURNS BIGINT READS SQL DATA "
                f"BEGIN DECLARE n BIGINT; SELECT COUNT(*) INTO n FROM {notes} WHERE name = wanted; "
                "RETURN n; END"
            )
        for name, (table, event) in triggers.items():
            connection.run(
                f"CREATE TRIGGER {name} AFTER {event} ON {table} "
                f"FOR EACH ROW INSERT INTO {notes} VALUES ('{name}')"
            )


def watched(connection: MysqlConnection, present: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the triggers of each table that has all it needs. `present` has each trigger's table."""
    return {
        table: list(triggers)
        for table, triggers in (_needed(connection) if present else {}).items()
        if all(present.get(name) == source for name, (source, _) in triggers.items())
    }


def _needed(connection: MysqlConnection) -> dict[str, dict[str, tuple[str, str]]]:
    """For each table that can be watched, name a trigger for each table and event that can change it."""
    causes = defaultdict(list)
    for child, parent, on_update, on_delete in connection.run(
        "SELECT table_name, referenced_table_name, update_rule, delete_rule "
        "FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()"
    ):
        for event, rule in (("UPDATE", on_update), ("DELETE", on_delete)):
            if rule not in ("RESTRICT", "NO ACTION"):
                causes[quote(child), event if rule == "CASCADE" else "UPDATE"].append((quote(parent), event))
    needed = {}
    # Truncating or exchanging a partition fires no trigger either.
    plain = f"SELECT table_name {TABLES} AND engine = 'InnoDB' AND create_options NOT LIKE '%partitioned%'"
    for (name,) in connection.run(plain):
        found = [(quote(name), event) for event in _EVENTS]
        for each in found:
            found += [cause for cause in causes[each] if cause not in found]
        needed[quote(name)] = {WATCH + sha256(repr(each).encode()).hexdigest()[:16]: each for each in found}
    return needed
