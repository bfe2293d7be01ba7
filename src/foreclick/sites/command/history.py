"""What has happened to one copy of an app's state. A fork inherits it."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

from foreclick.core.tasks import Change
from foreclick.core.text import digest
from foreclick.sites.command.memory import DoubtfulWrite
from foreclick.sites.command.noise import Noise, Requests
from foreclick.sites.command.pool import DataVersion
from foreclick.sites.command.servers import StateSnapshot

_COMPARED_OF_A_WRITE = 1000


@dataclass(frozen=True)
class CopyHistory:
    state: StateSnapshot
    version: DataVersion
    touched: frozenset[tuple[object, ...]] = frozenset()  # The rows and files whose data has changed.
    written: tuple[Change, ...] = ()  # The changes that came with a write.
    doubts: tuple[DoubtfulWrite, ...] = ()

    def after(self, state: StateSnapshot, data: list[Change], *, by_write: bool) -> Self:
        """Go on to a state, in which `data` has changed beside any noise."""
        written = self.written + tuple(data[:_COMPARED_OF_A_WRITE]) * by_write
        touched = self.touched.union(*map(_identities, data)) if data else self.touched
        return replace(self, state=state, touched=touched, written=written)

    def changes_since(self, first: StateSnapshot) -> tuple[Change, ...]:
        """List how its data differs from the first state's. This blocks."""
        found = self.state.changes_since(first) if self.touched else ()
        return tuple(each for each in found if not self.touched.isdisjoint(_identities(each)))

    def fingerprint(self, noise: Noise) -> str:
        """Digest which tables were written to, and by how many rows each grew.

        The same requests leave other times and keys in the cells and in the names of files.
        """
        growth = Counter[str]()
        for change in noise.data_in(self.written, Requests(())):
            growth[change.table] += 0 if change.file else bool(change.after) - bool(change.before)
        return digest(*sorted(growth.items()))


def _identities(change: Change) -> set[tuple[object, ...]]:
    """A row's first cell is most often its key."""
    if change.file:
        return {(change.file,)}
    return {(change.table, next(iter(row.values()))) for row in (change.before, change.after) if row}
