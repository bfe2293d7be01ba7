"""The time that one stage of a capture may take."""

from time import monotonic


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = monotonic() + seconds

    @property
    def left(self) -> float:
        return self._end - monotonic()

    @property
    def has_passed(self) -> bool:
        return self.left < 0

    def share(self, part: float) -> "Deadline":
        return Deadline(self.left * part)
