"""A preference: at one state, the action that served the goal, and others that did not."""

from dataclasses import dataclass

from foreclick.core.types import Candidate, Context


@dataclass(frozen=True)
class Preference:
    """`source` is what results are grouped by: a site, or a benchmark's part.

    `true_changes`, where known, describes what each of `candidates` really did. Unless `verified`, nothing
    shows that the rejected actions would have failed.
    """

    source: str
    context: Context
    chosen: Candidate
    rejected: tuple[Candidate, ...]
    true_changes: tuple[str, ...] = ()
    verified: bool = False

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The chosen one is first, so shuffle them for anything that could notice."""
        return (self.chosen, *self.rejected)
