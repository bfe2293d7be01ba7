"""Failures that a user can act on. Each message names the cause and the fix."""


class ForeclickError(Exception):
    """The command line prints these as one line, with no traceback."""


class ActionError(ForeclickError):
    """An action that cannot be read or taken.

    `problem` leaves out the `quoted` text, which may be a password with a slip in its quotes.
    """

    def __init__(self, problem: str, quoted: str = "") -> None:
        super().__init__(f"cannot read {quoted}: {problem}" if quoted else problem)
        self.problem = problem


class Unscored(ForeclickError):
    """A boundary failed, so there is no result. Never count this as a zero."""

    def __init__(self, boundary: str, reason: str) -> None:
        super().__init__(f"{boundary}: {reason}")
        self.boundary = boundary
        self.reason = reason

    def __reduce__(self) -> tuple[type["Unscored"], tuple[str, str]]:
        """So that it can come back from a worker."""
        return Unscored, (self.boundary, self.reason)


class ForkError(Unscored):
    """A fork could not be shown to be in its parent's state. `trees` are the two, if they differ."""

    def __init__(self, reason: str, trees: tuple[str, str] | None = None) -> None:
        super().__init__("fork", reason)
        self.trees = trees
