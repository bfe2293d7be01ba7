"""What a step did to a site's data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from foreclick.core.tasks import Change


@dataclass(frozen=True)
class Changes:
    """The rows and files that a step added, changed and deleted. It is false if there are none.

    Attributes:
        items: One for each row or file.
    """

    items: tuple[Change, ...] = ()

    @classmethod
    def of(cls, changes: Iterable[Change]) -> "Changes":
        """Gather some.

        Args:
            changes: One for each row or file.
        """
        return cls(tuple(changes))

    def __iter__(self) -> Iterator[Change]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)
