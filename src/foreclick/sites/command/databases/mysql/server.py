"""Making and dropping databases on a MySQL or MariaDB server."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.mysql.connection import MysqlConnection, literal, quote
from foreclick.sites.command.databases.mysql.database import MysqlDatabase
from foreclick.sites.command.databases.mysql.loading import define, insert
from foreclick.sites.command.databases.mysql.watching import notes_database, notes_of, watch
from foreclick.sites.command.databases.protocols import QueryError
from foreclick.sites.command.databases.snapshots import LARGE, DatabaseSnapshot


class MysqlServer:
    def __init__(self, address: DatabaseAddress) -> None:
        self._address = address
        self._connection = MysqlConnection(address)

    def claim(self, owner: str) -> None:
        self._connection.run(f"SELECT GET_LOCK({literal(owner)}, 0)")

    def is_claimed(self, owner: str) -> bool:
        return not self._connection.run(f"SELECT IS_FREE_LOCK({literal(owner)})")[0][0]

    def being_created(self) -> list[str]:
        running = "SELECT info FROM information_schema.processlist WHERE info LIKE 'CREATE DATABASE%'"
        return [statement for (statement,) in self._connection.run(running)]

    def names(self) -> list[str]:
        return [name for (name,) in self._connection.run("SHOW DATABASES")]

    def open_original(self) -> MysqlDatabase:
        return MysqlDatabase(MysqlConnection(self._address, self._address.name))

    def create(
        self, snapshot: DatabaseSnapshot, new_name: Callable[[], str]
    ) -> tuple[str, MysqlDatabase, DatabaseSnapshot]:
        name, (characters, collation) = new_name(), snapshot.schema.settings[0]
        self._connection.run(
            f"CREATE DATABASE {quote(name)} CHARACTER SET {literal(characters)} COLLATE {literal(collation)}"
        )
        connection = MysqlConnection(self._address, name)
        try:
            self._build(connection, snapshot)
            database = MysqlDatabase(connection, snapshot.schema)
            return name, database, replace(snapshot, counters=database.counters())
        except Exception:
            connection.close()
            with suppress(QueryError):
                self.drop(name)
            raise

    def drop(self, name: str) -> None:
        # An open transaction of an app that outlived its owner would hold the drop up.
        users = f"SELECT id FROM information_schema.processlist WHERE db = {literal(name)}"
        for (number,) in self._connection.run(users):
            with suppress(QueryError):
                self._connection.run(f"KILL {number}")
        self._connection.run(f"DROP DATABASE IF EXISTS {quote(name)}")
        self._connection.run(f"DROP TABLE IF EXISTS {notes_of(name)}")
        self._connection.run(f"DROP FUNCTION IF EXISTS {notes_of(name)}")

    def close(self) -> None:
        self._connection.close()

    def _build(self, connection: MysqlConnection, snapshot: DatabaseSnapshot) -> None:
        for definition in snapshot.schema.before_rows:
            connection.run(definition.sql)
        connection.run("START TRANSACTION")
        for rows in snapshot.rows.values():
            insert(connection, rows.table, rows)
        connection.run("COMMIT")
        define(connection, snapshot.schema.after_rows)
        if large := [name for name, rows in snapshot.rows.items() if rows.size > LARGE]:
            self._connection.run(f"CREATE DATABASE IF NOT EXISTS {quote(notes_database(connection.name))}")
            watch(connection, large)
