"""A connection to PostgreSQL, whose errors say what to do."""

import socket
import ssl
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import pg8000.native
from pg8000.exceptions import DatabaseError, InterfaceError

from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.protocols import LOCK_SECONDS, Overtaken, QueryError

DENIED = "42501"

# Whatever the database's own settings are, rows are written in one way and read back exactly.
_SETTINGS = {
    "client_encoding": "UTF8",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "xmloption": "content",
    "standard_conforming_strings": "on",
    "search_path": "pg_catalog",
    "check_function_bodies": "off",
    "row_security": "off",  # An error, where a policy would hide rows.
    "synchronize_seqscans": "off",
    "synchronous_commit": "off",
    "jit": "off",
    "default_transaction_read_only": "off",
    "default_transaction_isolation": "read committed",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "lock_timeout": f"{LOCK_SECONDS}s",
}


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class PostgresConnection:
    def __init__(self, address: DatabaseAddress, name: str) -> None:
        self.address, self.name = address, name
        self._lock = threading.Lock()
        with self._explained():
            link = _socket(address)
            try:
                self._driver = pg8000.native.Connection(
                    address.user,
                    database=name,
                    password=address.password,
                    host=address.host,
                    sock=link,
                    ssl_context=_encryption(address),
                    startup_params=_SETTINGS,
                )
            except BaseException:
                link.close()
                raise
        self.run("SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'")

    def run(self, sql: str) -> list[Any]:
        with self._lock, self._explained():
            return self._driver.run(sql) or []

    def value(self, sql: str) -> Any:
        return self.run(sql)[0][0]

    def copy(self, sql: str, stream: BinaryIO | Iterable[bytes]) -> None:
        with self._lock, self._explained():
            self._driver.execute_unnamed(sql, stream=stream)

    def attempt(self, sql: str) -> bool:
        """Run a statement, outside a transaction, that the user may lack the privilege for."""
        try:
            self.run(sql)
        except QueryError as error:
            if error.code != DENIED:
                raise
            return False
        return True

    @contextmanager
    def transaction(self, mode: str = "") -> Iterator[None]:
        self.run(f"BEGIN {mode}")
        try:
            yield
        except Exception:
            with suppress(QueryError):
                self.run("ROLLBACK")
            raise
        self.run("COMMIT")

    def close(self) -> None:
        with self._lock, suppress(InterfaceError, OSError, AttributeError):
            self._driver.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        server = f"PostgreSQL at {self.address.place}"
        try:
            yield
        except DatabaseError as error:
            code, message = error.args[0].get("C", ""), error.args[0].get("M", "")
            kind = Overtaken if code in ("42P01", "42703", "40P01", "40001") else QueryError
            raise kind(f"{server} says: {message}. {self._fix(code, message)}".strip(), code) from None
        except (InterfaceError, OSError) as error:
            raise QueryError(
                f"{server} cannot be reached ({error}). Start it, or correct `database` in site.toml."
            ) from None

    def _fix(self, code: str, message: str) -> str:
        user = quote(self.address.user)
        if code != DENIED:
            return {
                "28P01": "Correct the user and password in `database`, or set PGPASSWORD.",
                "28000": "Correct the user in `database`, or let it in with pg_hba.conf.",
                "3D000": "Correct the name at the end of `database`, or create that database.",
                "53300": "Raise max_connections in postgresql.conf, or keep fewer forks open.",
                "55P03": "Another client has kept a table locked. End its transaction.",
            }.get(code, "")
        if "create database" in message:
            grant = f"ALTER ROLE {user} CREATEDB"
        elif "row-level security" in message:
            grant = f"ALTER ROLE {user} BYPASSRLS"
        elif "for database" in message:
            grant = f"GRANT CONNECT ON DATABASE {quote(self.name)} TO {user}"
        elif self.name == self.address.name and "large object" not in message:
            grant = f"GRANT pg_read_all_data TO {user}"
        else:
            grant = f"ALTER ROLE {user} SUPERUSER"
        return f"As a superuser, run: {grant};"


def _socket(address: DatabaseAddress) -> socket.socket:
    if not address.socket:
        link = socket.create_connection((address.host, address.port), timeout=10)
        link.settimeout(None)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each COPY waits 40 ms.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return link
    link = socket.socket(socket.AF_UNIX)
    try:
        link.connect(address.socket)
    except OSError:
        link.close()
        raise
    return link


def _encryption(address: DatabaseAddress) -> ssl.SSLContext | bool | None:
    """To the driver, True requires TLS and None prefers it."""
    mode = address.options.get("sslmode", "disable" if address.is_local else "prefer")
    if address.socket or not mode.startswith("verify"):
        return False if address.socket else {"disable": False, "require": True}.get(mode)
    authority = address.options.get("sslrootcert", "system")
    context = ssl.create_default_context(cafile=None if authority == "system" else authority)
    context.check_hostname = mode == "verify-full"
    return context
