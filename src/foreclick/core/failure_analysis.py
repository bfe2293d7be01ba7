"""What forks found out about a failed episode."""

from foreclick.core.checks import Record


class Recovery(Record):
    """A finisher took over before `step`, and began with `action`. `succeeds` is None if it was unscored."""

    step: int
    succeeds: bool | None
    action: str = ""
    words: str = ""  # The action, with the name of its element.


class FailureAnalysis(Record):
    """Where an episode was lost. `rescues` has a try from each step, and from the end if steps ran out."""

    finisher: str
    rescues: tuple[Recovery, ...]
    last_action: int  # The number of the last step that has one.

    @property
    def is_settled(self) -> bool:
        return not self._last_chance or bool(self._last_chance.succeeds)

    @property
    def decisive(self) -> Recovery | None:
        """The step before which the task could be finished, and after which it never could again."""
        chance = self._last_chance
        return chance if chance and chance.succeeds and chance.step <= self.last_action else None

    @property
    def why_none(self) -> str:
        """Why no step is decisive. Empty if one is."""
        if not self._last_chance:
            return f"{self.finisher} could not finish it from any step."
        if not self.is_settled:
            return "A fork was unscored, so the step is not known. The same command tries again."
        return "" if self.decisive else "No step lost it: it could still be finished when the steps ran out."

    @property
    def _last_chance(self) -> Recovery | None:
        """The last, so that a step from which the finisher only lost its way takes no blame."""
        return next((each for each in reversed(self.rescues) if each.succeeds is not False), None)
