"""Making and dropping databases on a PostgreSQL server."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.postgres.connection import DENIED, PostgresConnection, literal, quote
from foreclick.sites.command.databases.postgres.database import PostgresDatabase
from foreclick.sites.command.databases.postgres.loading import build
from foreclick.sites.command.databases.protocols import QueryError
from foreclick.sites.command.databases.snapshots import DatabaseSnapshot

_MOST_TEMPLATES = 3


class PostgresServer:
    """For each schema it builds one database that no app opens, and copies that as a TEMPLATE."""

    def __init__(self, address: DatabaseAddress) -> None:
        self._address = address
        self._templates: list[tuple[str, DatabaseSnapshot]] = []
        self._lock = threading.Lock()
        try:  # A connection to the user's own database would stop them from dropping or renaming it.
            self._connection = PostgresConnection(address, "postgres")
        except QueryError as error:
            if error.code not in ("3D000", "28000", DENIED):
                raise
            self._connection = PostgresConnection(address, address.name)
        if int(self._connection.value("SHOW server_version_num")) < 130_000:
            self.close()
            raise ForeclickError(f"PostgreSQL at {address.place} is too old. Use version 13 or later.")

    def claim(self, owner: str) -> None:
        # Unlike an advisory lock, this name is seen from every database of the server.
        self._connection.run(f"SET application_name = {literal(owner)}")

    def is_claimed(self, owner: str) -> bool:
        named = f"SELECT pid FROM pg_stat_activity WHERE application_name = {literal(owner)}"
        return bool(self._connection.run(named))

    def being_created(self) -> list[str]:
        running = "SELECT query FROM pg_stat_activity WHERE state = 'active' AND query ^@ 'CREATE DATABASE'"
        return [query for (query,) in self._connection.run(running)]

    def names(self) -> list[str]:
        return [name for (name,) in self._connection.run("SELECT datname FROM pg_database")]

    def open_original(self) -> PostgresDatabase:
        return PostgresDatabase(PostgresConnection(self._address, self._address.name))

    def create(
        self, snapshot: DatabaseSnapshot, new_name: Callable[[], str]
    ) -> tuple[str, PostgresDatabase, DatabaseSnapshot]:
        with self._lock:
            template, held = self._template(snapshot, new_name)
            self._connection.run(f"CREATE DATABASE {quote(name := new_name())} TEMPLATE {quote(template)}")
        connection = PostgresConnection(self._address, name)
        for role, setting, value in snapshot.schema.settings:
            target = f"ROLE {quote(role)} IN DATABASE" if role else "DATABASE"
            connection.attempt(  # FROM CURRENT keeps a list, such as search_path, a list.
                f"SELECT set_config({literal(setting)}, {literal(value)}, true);"
                f"ALTER {target} {quote(name)} SET {quote(setting)} FROM CURRENT"
            )
        return name, PostgresDatabase(connection, held.schema), held

    def drop(self, name: str) -> None:
        self._connection.run(f"DROP DATABASE IF EXISTS {quote(name)} WITH (FORCE)")

    def close(self) -> None:
        self._templates = []
        self._connection.close()

    def _template(
        self, snapshot: DatabaseSnapshot, new_name: Callable[[], str]
    ) -> tuple[str, DatabaseSnapshot]:
        for name, held in self._templates:
            if held.schema == snapshot.schema:
                self._templates.sort(key=lambda template: template[1] is held)
                return name, held
        if len(self._templates) == _MOST_TEMPLATES:
            self.drop(self._templates.pop(0)[0])
        self._connection.run(
            f"CREATE DATABASE {quote(name := new_name())} TEMPLATE template0 {self._locale()}"
        )
        try:
            with closing(PostgresConnection(self._address, name)) as connection:
                build(connection, snapshot)
        except ForeclickError:
            with suppress(QueryError):
                self.drop(name)
            raise
        self._templates.append((name, snapshot))
        return name, snapshot

    def _locale(self) -> str:
        """Return the clauses that give a database the original's encoding and collation."""
        ((encoding, original),) = self._connection.run(
            "SELECT pg_encoding_to_char(encoding), to_json(d) FROM pg_database d "
            f"WHERE datname = {literal(self._address.name)}"
        )
        provider = {"c": "libc", "i": "icu", "b": "builtin"}.get(original.get("datlocprovider"))
        clauses = {
            "ENCODING": encoding,
            "LC_COLLATE": original["datcollate"],
            "LC_CTYPE": original["datctype"],
            "LOCALE_PROVIDER": provider,
            f"{provider}_LOCALE": original.get("datlocale") or original.get("daticulocale"),
            "ICU_RULES": original.get("daticurules"),
        }
        return " ".join(f"{clause} {literal(value)}" for clause, value in clauses.items() if value)
