"""Which servers an app connects to, other than its own processes and the server of its `database`."""

import os
import re
import socket
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import NamedTuple

import psutil

from foreclick.app_check.findings import AppFinding, listed
from foreclick.sites.command.databases.address import DatabaseAddress

Address = tuple[str, int]  # A host and a port, or a Unix socket's path and 0.


class _ServerKind(NamedTuple):
    name: str
    port: int
    words: str  # In the name of its program, or the path of its socket.


_KINDS = (
    _ServerKind("PostgreSQL", 5432, r"postgres|postmaster|pgsql|pgbouncer"),
    _ServerKind("MySQL", 3306, r"mysql|mariadb"),
    _ServerKind("Redis", 6379, r"redis|valkey|keydb"),
    _ServerKind("Memcached", 11211, r"memcache"),
    _ServerKind("MongoDB", 27017, r"mongo"),
)
_OF_THE_SYSTEM = re.compile(r"nscd|systemd|dbus|syslog|avahi|/sss/|X11|^/dev/")
_NAME_SERVER, _MOST_ADDRESSES = 53, 200


class AppConnections:
    """`ports` are those of loopback that are Foreclick's own."""

    def __init__(self, database: str) -> None:
        self.ports: set[int] = set()
        self._database = DatabaseAddress.parse(database) if database else None
        self._known: set[Address] = set()
        self._foreign: dict[Address, str] = {}  # The kind of each, if that can be told.

    def note(self, address: Address, keeper: int) -> None:
        """`keeper` is the parent of all the processes of the server that connects."""
        host, port = address
        is_ours = port in self.ports and _is_local(host)
        if is_ours or address in self._known or port == _NAME_SERVER or _OF_THE_SYSTEM.search(host):
            return
        if not port and not os.path.exists(host):  # noqa: PTH110
            return
        listeners = _listeners(address)
        kind = _kind_of(address, listeners or [])
        if listeners == [] and not kind:
            return  # Nothing is there yet, as while a server waits for a helper of its own.
        self._known.add(address)
        is_own = any(keeper in _ancestors(each) for each in listeners or ())
        if (
            not (is_own or self._is_database(address, listeners, kind))
            and len(self._foreign) < _MOST_ADDRESSES
        ):
            self._foreign[address] = kind

    def findings(self) -> list[AppFinding]:
        foreign, found = self._foreign.copy(), []
        for kind in sorted(set(foreign.values()), reverse=True):
            places = listed(f"{e[0]}:{e[1]}" if e[1] else e[0] for e in foreign if foreign[e] == kind)
            fix = (
                "Turn that off, or have `command` start that server too, with its socket and data in {state}."
            )
            if kind in ("PostgreSQL", "MySQL"):
                fix = "Name that database as `database`, and give the app {database} in its place."
            if kind:
                text = f"The app connects to {kind} at {places}, which all forks share."
                found.append(AppFinding("outside", "failed", text, fix))
            else:
                text = f"The app connects to {places}. What it sends there is not undone with a fork."
                found.append(AppFinding("outside", "untried", text, "Turn that off if it keeps data there."))
        return found

    def _is_database(self, address: Address, listeners: list[int] | None, kind: str) -> bool:
        """A client may reach the same server by its socket, or by another of its names."""
        if not (database := self._database):
            return False
        if address in self._database_addresses:
            return True
        own = {pid for each in self._database_addresses for pid in _listeners(each) or ()}
        if own - {0} and set(listeners or ()) - {0}:
            return not own.isdisjoint(listeners or ())
        is_by_socket = not address[1] or bool(database.socket)
        return database.is_local and is_by_socket and kind.lower().startswith(database.kind)

    @cached_property
    def _database_addresses(self) -> set[Address]:
        assert self._database
        if self._database.socket:
            return {(os.path.realpath(self._database.socket), 0)}
        with suppress(OSError):
            found = socket.getaddrinfo(self._database.host, self._database.port, type=socket.SOCK_STREAM)
            return {(str(each[4][0]), self._database.port) for each in found}
        return set()


def _is_local(host: str) -> bool:
    return (found := ip_address(host)).is_loopback or found.is_unspecified


def _listeners(address: Address) -> list[int] | None:
    """The processes that listen there, with 0 for another user's. None if that cannot be known."""
    host, port = address
    with suppress(psutil.Error):
        if not port:
            named = (e for e in psutil.net_connections("unix") if str(e.laddr).startswith("/"))
            return [e.pid or 0 for e in named if os.path.realpath(str(e.laddr)) == host] or None
        if _is_local(host):
            listening = (e for e in psutil.net_connections("tcp") if e.status == psutil.CONN_LISTEN)
            return [e.pid or 0 for e in listening if e.laddr and e.laddr.port == port]
    return None


def _kind_of(address: Address, listeners: list[int]) -> str:
    names = [os.path.basename(address[0]), os.path.basename(os.path.dirname(address[0]))]  # noqa: PTH119, PTH120
    for each in filter(None, listeners):
        with suppress(psutil.Error):
            names.append(psutil.Process(each).name())
    text = " ".join(names).lower()
    return next((e.name for e in _KINDS if e.port == address[1] or re.search(e.words, text)), "")


def _ancestors(process: int) -> list[int]:
    with suppress(psutil.Error):
        return [each.pid for each in psutil.Process(process).parents()] if process else []
    return []
