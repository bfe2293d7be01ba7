"""The working copies of a database: how each is captured, restored and used again."""

import itertools
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.owners import drop_owned
from foreclick.sites.command.databases.protocols import DatabaseServer, OpenDatabase, Overtaken, Stamps
from foreclick.sites.command.databases.snapshots import DatabaseSnapshot, TableRows

_MOST_SPARES = 16
_ATTEMPTS = 8


class TrackedDatabase:
    """A database, with its last snapshot and the stamps that its tables had then."""

    def __init__(self, name: str, database: OpenDatabase, folder: Path) -> None:
        self.name, self.database, self._folder = name, database, folder
        self.last: DatabaseSnapshot | None = None
        self._stamps: Stamps = {}

    def assume(self, snapshot: DatabaseSnapshot) -> None:
        """Note what a database that was just made holds, without reading it back."""
        with self.database.moment():
            self.last, self._stamps = snapshot, self.database.stamps()

    def capture(self) -> DatabaseSnapshot:
        for _ in range(_ATTEMPTS - 1):
            with suppress(Overtaken):
                return self._capture()
        return self._capture()

    def _capture(self) -> DatabaseSnapshot:
        last, rows = self.last, {}
        with self.database.moment() as schema:
            stamps = self.database.stamps()
            same_schema = last is not None and last.schema == schema
            for table in schema.tables:
                known = last.rows.get(table.sql) if last else None
                if not (known and same_schema and stamps[table.sql] == self._stamps.get(table.sql)):
                    read = TableRows(table, self._folder, partial(self.database.dump, table))
                    known = known if known and known.same_as(read) else read
                rows[table.sql] = known
            # After the rows, so that no counter is behind an id that they use.
            counters = self.database.counters()
        if not (last and same_schema and rows == last.rows and counters == last.counters):
            last = DatabaseSnapshot(schema, rows, counters)
        self.last, self._stamps = last, stamps
        return last

    def restore(self, snapshot: DatabaseSnapshot) -> None:
        now = self.capture()
        if now.schema != snapshot.schema:
            raise ForeclickError("The app has changed its database's schema, so it needs a new copy.")
        tables = [(now.rows[rows.table.sql], rows) for rows in snapshot.unlike(now)]
        counters = {
            name: value for name, value in snapshot.counters.items() if now.counters.get(name) != value
        }
        if tables or counters:
            self._stamps |= self.database.load(tables, counters)
        self.last = snapshot


class DatabaseCopy:
    """The database of one app server."""

    def __init__(
        self,
        tracked: TrackedDatabase,
        placeholders: Mapping[str, str],
        give_back: Callable[[TrackedDatabase], None],
    ) -> None:
        self._tracked: TrackedDatabase | None = tracked
        self.placeholders, self._give_back = placeholders, give_back

    def capture(self) -> DatabaseSnapshot:
        return self._open().capture()

    def restore(self, snapshot: DatabaseSnapshot) -> None:
        self._open().restore(snapshot)

    def close(self) -> None:
        tracked, self._tracked = self._tracked, None
        if tracked:
            self._give_back(tracked)

    def _open(self) -> TrackedDatabase:
        if not self._tracked:
            raise ForeclickError("This copy of the database has been closed.")
        return self._tracked


class DatabaseStorage:
    """The user's database and its copies. A closed copy is kept, since restoring a few tables is quick."""

    def __init__(self, server: DatabaseServer, address: DatabaseAddress, owner: str, folder: Path) -> None:
        self._server, self._address, self._owner, self._folder = server, address, owner, folder
        self._numbers = itertools.count()
        self._lock = threading.Condition()
        self._opening = 0
        self._all: set[TrackedDatabase] = set()
        self._spares: list[TrackedDatabase] = []
        self._closed = False
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(server.open_original()) as original:
            self.first = TrackedDatabase(address.name, original, folder).capture()

    def open(self, snapshot: DatabaseSnapshot) -> DatabaseCopy:
        with self._lock:
            if self._closed:
                raise ForeclickError("The site has been closed.")
            self._opening += 1
        try:
            tracked = self._reuse(snapshot) or self._create(snapshot)
        finally:
            with self._lock:
                self._opening -= 1
                self._lock.notify_all()
        return DatabaseCopy(tracked, self._address.placeholders(tracked.name), self._give_back)

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._lock.wait_for(lambda: not self._opening)  # Or a database could appear after the drops.
            everything, self._all, self._spares = self._all, set(), []
        for tracked in everything:
            tracked.database.close()
        # If the server has gone, the next start drops them.
        with closing(self._server), suppress(ForeclickError):
            drop_owned(self._server, self._owner)

    def _reuse(self, snapshot: DatabaseSnapshot) -> TrackedDatabase | None:
        with self._lock:
            costs = {
                spare: sum(rows.size + 1 for rows in snapshot.unlike(spare.last))
                for spare in self._spares
                if spare.last and spare.last.schema == snapshot.schema
            }
            if not costs:
                return None
            self._spares.remove(tracked := min(costs, key=costs.__getitem__))
        try:
            tracked.database.end_other_connections()
            tracked.restore(snapshot)
        except ForeclickError:
            self._discard(tracked)
            return None
        return tracked

    def _create(self, snapshot: DatabaseSnapshot) -> TrackedDatabase:
        name, database, held = self._server.create(snapshot, self._new_name)
        tracked = TrackedDatabase(name, database, self._folder)
        with self._lock:
            self._all.add(tracked)
        try:
            tracked.assume(held)
            tracked.restore(snapshot)
        except BaseException:
            self._discard(tracked)
            raise
        return tracked

    def _new_name(self) -> str:
        with self._lock:
            return f"{self._owner}_{next(self._numbers)}"

    def _give_back(self, tracked: TrackedDatabase) -> None:
        with self._lock:
            if self._closed:
                return
            self._spares.append(tracked)
            oldest = self._spares.pop(0) if len(self._spares) > _MOST_SPARES else None
        if oldest:
            self._discard(oldest)

    def _discard(self, tracked: TrackedDatabase) -> None:
        with self._lock:
            self._all.discard(tracked)
        tracked.database.close()
        with suppress(ForeclickError):
            self._server.drop(tracked.name)
