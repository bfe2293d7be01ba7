"""The URL of the user's database."""

import getpass
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from foreclick.core.errors import ForeclickError

_KINDS = {"postgresql": "postgres", "postgres": "postgres", "postgis": "postgres"} | dict.fromkeys(
    ("mysql", "mysql2", "mariadb"), "mysql"
)
_NAME_OPTIONS = ("dbname", "database", "db")
_FORM = (
    "Write `database` as postgresql://user:password@host:port/name or mysql://user:password@host:port/name, "
    "and percent-encode any / ? # @ or % in the password."
)


@dataclass(frozen=True)
class DatabaseAddress:
    """Where a database is, and who may open it. `socket` is a path, or empty for TCP."""

    kind: str
    name: str
    host: str
    port: int
    socket: str
    user: str
    password: str = field(repr=False)
    options: Mapping[str, str] = field(repr=False)
    url: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """No error quotes the URL, since a slip can put the password in any part of it."""
        try:
            parts = urlsplit(url)
            pairs = (each.partition("=") for each in parts.query.split("&") if each)
            options = {unquote(key): unquote(value) for key, _, value in pairs}
            kind = _KINDS[url.partition("://")[0].partition("+")[0].lower()]
            defaults = os.environ if kind == "postgres" else {}
            port = int(options.get("port") or parts.port or defaults.get("PGPORT") or 0)
        except (ValueError, KeyError):
            raise ForeclickError(f"The database's URL cannot be read. {_FORM}") from None
        if "@" in parts.path or parts.fragment or any("@" in key for key in options) or not 0 <= port < 2**16:
            raise ForeclickError(f"The database's URL cannot be read. {_FORM}")
        name = next(filter(None, map(options.get, _NAME_OPTIONS)), unquote(parts.path[1:]))
        if not name:
            raise ForeclickError(f"The database's URL names no database. {_FORM}")

        host = options.get("host") or unquote(parts.hostname or "") or defaults.get("PGHOST", "")
        socket = options.get("unix_socket") or options.get("socket") or ""
        if kind == "postgres":
            port = port or 5432
            file = f".s.PGSQL.{port}"
            usual = (each for each in ("/var/run/postgresql", "/tmp") if Path(each, file).exists())
            host = host or socket or next(usual, "")
            socket = str(Path(host, file)) if host.startswith("/") else ""
        elif host.startswith("/"):
            host, socket = "", host
        user = options.get("user") or unquote(parts.username or "") or defaults.get("PGUSER")
        password = options.get("password") or unquote(parts.password or "")
        password = password or os.environ.get("PGPASSWORD" if kind == "postgres" else "MYSQL_PWD", "")
        user = user or getpass.getuser()
        return cls(kind, name, host or "localhost", port or 3306, socket, user, password, options, url)

    @property
    def place(self) -> str:
        return self.socket or f"{self.host}:{self.port}"

    @property
    def is_local(self) -> bool:
        return bool(self.socket) or self.host in ("localhost", "127.0.0.1", "::1")

    def placeholders(self, name: str) -> dict[str, str]:
        """Tell an app about the copy called `name`."""
        parts = urlsplit(self.url)
        # An option that names the database would lead the app back to the user's own.
        kept = [each for each in parts.query.split("&") if unquote(each).split("=")[0] not in _NAME_OPTIONS]
        query = "&".join(kept)
        return {
            "database": f"{self.url.partition('://')[0]}://{parts.netloc}/{name}{'?' * bool(query)}{query}",
            "database.name": name,
            "database.host": self.host,
            "database.port": str(self.port),
            "database.user": self.user,
            "database.password": self.password,
        }
