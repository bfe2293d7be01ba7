"""What it takes to fork one kind of state, such as a folder or a database. Every method may block."""

from collections.abc import Mapping
from typing import Protocol, Self, TypeVar

from foreclick.core.tasks import Change


class StorageSnapshot(Protocol):
    """The state at one moment. It never changes, and frees what it holds once nothing refers to it."""

    def changes_since(self, earlier: Self) -> list[Change]:
        """List every row and file that differs, at a cost that skips what the two share."""


_Snapshot = TypeVar("_Snapshot", bound=StorageSnapshot)


class WorkingCopy(Protocol[_Snapshot]):
    """The state that one server reads and writes. One thread uses it at a time."""

    @property
    def placeholders(self) -> Mapping[str, str]:
        """What tells the app where it is, such as {"state": "/tmp/…"}."""

    def capture(self) -> _Snapshot:
        """Take a consistent snapshot while the app runs. It is the last one again if nothing has changed."""

    def restore(self, snapshot: _Snapshot) -> None:
        """Bring it to a snapshot that differs little, without cutting off an app that has it open."""

    def close(self) -> None:
        """Give it up. Its app has stopped."""


class Storage(Protocol[_Snapshot]):
    """The user's state, which is read once and never changed. Several threads may call at once."""

    @property
    def first(self) -> _Snapshot: ...

    def open(self, snapshot: _Snapshot) -> WorkingCopy[_Snapshot]: ...

    def close(self) -> None: ...
