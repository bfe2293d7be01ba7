"""Writing a snapshot's rows into a MySQL database. With `foreign_key_checks` off, nothing cascades."""

from collections.abc import Iterable, Sequence

from foreclick.sites.command.databases.mysql.connection import SETTINGS, MysqlConnection, quote
from foreclick.sites.command.databases.protocols import Overtaken
from foreclick.sites.command.databases.snapshots import LARGE, SchemaPart, TableLayout, TableRows, difference

_BATCH = 512 * 1024


def define(connection: MysqlConnection, definitions: Sequence[SchemaPart]) -> None:
    """Run pairs of settings and a statement. A view that reads one which is not there yet is put off."""
    waiting = list(zip(definitions[::2], definitions[1::2], strict=True))
    try:
        while waiting:
            failed = []
            for settings, statement in waiting:
                connection.run(settings.sql)
                try:
                    connection.run(statement.sql)
                except Overtaken:
                    failed.append((settings, statement))
                    if len(failed) == len(waiting):
                        raise
            waiting = failed
    finally:
        connection.run(SETTINGS)


def insert(connection: MysqlConnection, table: TableLayout, lines: Iterable[bytes]) -> None:
    start = f"INSERT INTO {table.sql} ({', '.join(map(quote, table.columns))}) VALUES ".encode()
    batch = bytearray()
    for line in lines:
        if batch and len(batch) + len(line) > _BATCH:
            connection.run(start + batch[:-1])
            batch.clear()
        batch += b"(%b)," % line[:-1]
    if batch:
        connection.run(start + batch[:-1])


def replace_rows(connection: MysqlConnection, old: TableRows, new: TableRows) -> None:
    table = new.table
    # A FLOAT in a key would not equal the number that we wrote for it.
    if new.size > LARGE and table.key and all(table.kinds[place] != "number" for place in table.key):
        removed, added = difference(old, new)
        for cells in (line[:-1].decode().split(",") for line in removed):
            key = " AND ".join(f"{quote(table.columns[place])} = {cells[place]}" for place in table.key)
            connection.run(f"DELETE FROM {table.sql} WHERE {key}")
        insert(connection, table, added)
    else:
        connection.run(f"DELETE FROM {table.sql}")
        insert(connection, table, new)
