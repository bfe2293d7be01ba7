"""What the user lets an agent do to a live site, which is one that Foreclick cannot restore."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from foreclick.core.access import Access
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.tasks import Task

HOW_TO_CONSENT = (
    "Give --allow-writes to send writes to a live site, or --reset with a command that restores it."
)
_WRITES_NAMED = 3


@dataclass(frozen=True)
class Consent:
    """The user's leave to enter a site and write to it. With a `reset` command, it is not live."""

    allow_writes: bool = False
    reset: str | None = None
    accept_dialogs: bool = False
    access: Access = field(default_factory=Access)

    def __post_init__(self) -> None:
        if self.reset is not None and not self.reset.strip():
            raise ForeclickError(
                "The reset command is empty. Give one that restores the site, or leave it out."
            )

    @property
    def holds_writes(self) -> bool:
        return not (self.allow_writes or self.reset)

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of a public function, such as `Browser.episode`, that give this consent."""
        own = {"allow_writes": self.allow_writes, "reset": self.reset, "accept_dialogs": self.accept_dialogs}
        return own | self.access.options

    @property
    def options(self) -> dict[str, Any]:
        """The browser's options for a site that Foreclick did not start."""
        return {
            "writes": not self.holds_writes,
            "reset": self.reset,
            "accept_dialogs": self.accept_dialogs or None,
            **self.access.options,
        }

    def shares_live_site(self, task: Task) -> bool:
        """Return whether an episode finds the site as earlier ones left it."""
        return task.is_on_the_web and not self.reset

    def writes_to_live_site(self, task: Task) -> bool:
        """Return whether an episode may send writes that nothing undoes."""
        return self.allow_writes and self.shares_live_site(task)

    def resets(self, task: Task) -> bool:
        """Return whether a command restores the task's site."""
        return task.is_on_the_web and bool(self.reset)


def held_writes_error(writes: Sequence[str]) -> Unscored:
    """The failure of an episode that needed these writes, each given as "POST /order"."""
    fix = HOW_TO_CONSENT
    if all("://" in each for each in writes):  # They go to another origin.
        fix = "That needs both its origin in the task's `allow`, and --allow-writes."
    return Unscored("writes", f"it needed {list_writes(writes)}, which was held back. {fix}")


def list_writes(writes: Sequence[str]) -> str:
    more = f" and {len(writes) - _WRITES_NAMED} more" if len(writes) > _WRITES_NAMED else ""
    return ", ".join(writes[:_WRITES_NAMED]) + more
