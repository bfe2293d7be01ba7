"""Forks of a database on a PostgreSQL, MySQL or MariaDB server that the user runs."""

import sys
from pathlib import Path

from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.copies import DatabaseStorage
from foreclick.sites.command.databases.owners import drop_abandoned, owner_of
from foreclick.sites.command.databases.protocols import DatabaseServer

URL_VARIABLE = "FORECLICK_DATABASE_URL"


def open_database(url: str, workspace: Path) -> DatabaseStorage:
    """Read the user's database, and drop the copies that dead owners left on its server."""
    address = DatabaseAddress.parse(url)
    server = connect(address)
    try:
        server.claim(owner := owner_of(workspace))
        drop_abandoned(server, keep=address.name)
        return DatabaseStorage(server, address, owner, workspace / "rows")
    except BaseException:
        server.close()
        raise


def cleanup_command(url: str, workspace: Path) -> tuple[list[str], dict[str, str]]:
    """Return the words and the extra environment of a process that drops a workspace's databases."""
    return [sys.executable, "-P", "-m", __name__, owner_of(workspace)], {URL_VARIABLE: url}


def connect(address: DatabaseAddress) -> DatabaseServer:
    """Only now is a driver imported."""
    if address.kind == "postgres":
        from foreclick.sites.command.databases.postgres.server import PostgresServer

        return PostgresServer(address)
    from foreclick.sites.command.databases.mysql.server import MysqlServer

    return MysqlServer(address)
