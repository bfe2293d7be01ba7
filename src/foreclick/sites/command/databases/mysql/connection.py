"""A connection to MySQL or MariaDB, whose errors say what to do."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.protocols import LOCK_SECONDS, Overtaken, QueryError

# Whatever the server's own settings are, rows are written in one way and read back exactly.
SETTINGS = (
    "SET NAMES utf8mb4, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00', "
    "foreign_key_checks = 0, sql_quote_show_create = 1, sql_safe_updates = 0, "
    "sql_select_limit = 18446744073709551615, explicit_defaults_for_timestamp = 1, "
    f"wait_timeout = 2147483, lock_wait_timeout = {LOCK_SECONDS}, innodb_lock_wait_timeout = {LOCK_SECONDS}"
)
_FIXES = {
    1040: "Raise max_connections, or keep fewer forks open.",
    1045: "Correct the user and password in `database`.",
    1049: "Correct the name at the end of `database`, or create that database.",
    1153: "As root, run: SET GLOBAL max_allowed_packet = 1073741824;",
    1205: "Another client has kept a table locked. End its transaction.",
    1418: "As root, run: SET GLOBAL log_bin_trust_function_creators = 1;",
    1419: "As root, run: SET GLOBAL log_bin_trust_function_creators = 1;",
    1698: "Correct the user and password in `database`.",
}


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    return f"'{pymysql.converters.escape_string(text)}'"


class MysqlConnection:
    """`name` is the database to use, if any."""

    def __init__(self, address: DatabaseAddress, name: str = "") -> None:
        self.address, self.name = address, name
        self._lock = threading.Lock()
        self.account = f"{literal(address.user)}@'%'"
        authority = address.options.get("ssl_ca") or address.options.get("ssl-ca")
        with self._explained():
            self._driver = pymysql.connect(
                host=address.host,
                port=address.port,
                unix_socket=address.socket or None,
                user=address.user,
                password=address.password.encode(),
                autocommit=True,
                ssl_disabled=address.is_local and not authority,
                ssl_ca=authority,
                ssl_verify_cert=bool(authority),
            )
        try:
            account, version = self.run("SELECT CURRENT_USER(), VERSION()")[0]
            self.account = "@".join(map(literal, account.rsplit("@", 1)))
            self.is_mariadb = "MariaDB" in version
            self.run(SETTINGS)
            self.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            if self.is_mariadb:
                self.run("SET max_statement_time = 0")
            else:
                self.run("SET max_execution_time = 0, information_schema_stats_expiry = 0")
            if name:
                self.run(f"USE {quote(name)}")
        except BaseException:
            self.close()
            raise

    def run(self, sql: str | bytes) -> list[Any]:
        with self._lock, self._explained(), self._driver.cursor() as cursor:
            cursor.execute(sql)  # type: ignore[arg-type]
            return list(cursor.fetchall())

    def stream(self, sql: str) -> Iterator[Any]:
        """Yield rows as they arrive."""
        with self._lock, self._explained(), self._driver.cursor(SSCursor) as cursor:
            cursor.execute(sql)
            yield from iter(cursor.fetchone, None)

    def close(self) -> None:
        with self._lock, suppress(pymysql.Error):
            self._driver.close()

    def grant(self) -> str:
        """Say how to get every privilege that we need."""
        own = f"GRANT ALL ON {quote(self.address.name)}.* TO {self.account};"
        copies = f"GRANT ALL ON `foreclick\\_%`.* TO {self.account};"
        return f"As root, run: {own if self.name == self.address.name else copies}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        server = f"MySQL at {self.address.place}"
        try:
            yield
        except (pymysql.Error, OSError) as error:
            code, message = error.args[:2] if len(error.args) > 1 else (0, str(error))
            if isinstance(error, OSError) or not code or 2000 <= code < 3000:
                fix = "Start it, or correct `database` in site.toml."
                raise QueryError(f"{server} cannot be reached ({message or 'closed'}). {fix}") from None
            fix = self.grant() if code in (1044, 1142, 1143, 1227, 1370) else _FIXES.get(code, "")
            if code == 1044 and self.name == self.address.name:
                fix = f"Check the name at the end of `database`. {fix}"
            kind = Overtaken if code in (1054, 1146, 1213, 1305, 1360, 1412) else QueryError
            raise kind(f"{server} says: {message.rstrip('.')}. {fix}".strip(), str(code)) from None
