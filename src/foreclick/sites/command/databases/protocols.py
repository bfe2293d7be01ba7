"""What each kind of database server provides."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import BinaryIO, Protocol

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.databases.snapshots import (
    DatabaseSchema,
    DatabaseSnapshot,
    TableLayout,
    TableRows,
)

# For each table's quoted name, a value that is different whenever its rows are.
Stamps = dict[str, object]

# How long to wait for a lock that the app holds.
LOCK_SECONDS = 20


class QueryError(ForeclickError):
    """The server refused a statement. `code` is its own name for the reason."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Overtaken(QueryError):
    """Another client altered a table while we read it, so that reading again is the remedy."""


class OpenDatabase(Protocol):
    """A connection to one database."""

    def moment(self) -> AbstractContextManager[DatabaseSchema]:
        """Within the block, `stamps` and `dump` see one moment, which has this schema."""

    def stamps(self) -> Stamps: ...

    def dump(self, table: TableLayout, file: BinaryIO) -> None: ...

    def counters(self) -> dict[str, str]: ...

    def load(self, tables: Sequence[tuple[TableRows, TableRows]], counters: Mapping[str, str]) -> Stamps:
        """Turn the first rows of each pair into the second, with no trigger or cascade, and stamp them."""

    def end_other_connections(self) -> None:
        """End what a stopped app left running, which could otherwise still commit."""

    def close(self) -> None: ...


class DatabaseServer(Protocol):
    """The user's server. Several threads may call at once."""

    def claim(self, owner: str) -> None:
        """Show to every client that `owner` is alive, for as long as this connection lasts."""

    def is_claimed(self, owner: str) -> bool: ...

    def being_created(self) -> list[str]:
        """List the text of each CREATE DATABASE that is running."""

    def names(self) -> list[str]: ...

    def open_original(self) -> OpenDatabase: ...

    def create(
        self, snapshot: DatabaseSnapshot, new_name: Callable[[], str]
    ) -> tuple[str, OpenDatabase, DatabaseSnapshot]:
        """Make a database with the snapshot's schema. Return its name, a connection, and what it holds."""

    def drop(self, name: str) -> None: ...

    def close(self) -> None: ...
