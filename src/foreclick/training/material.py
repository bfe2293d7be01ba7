"""What a ranker is trained or tested on: a store's preferences or a published set, divided by goal."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.splits import Part
from foreclick.core.tree import earlier_key
from foreclick.datasets.goals import GoalSplit, reserved_goals
from foreclick.datasets.preference import Preference
from foreclick.datasets.preferring import derive_preferences, verified_preferences
from foreclick.datasets.webprm import read_preferences
from foreclick.store import Store
from foreclick.store.schema import is_store
from foreclick.training.folds import with_predictions_out_of_fold
from foreclick.training.proposals import proposal_preferences
from foreclick.worlds.card import WorldCard


@dataclass(frozen=True)
class PreferenceSet:
    """`store` is None for a published set."""

    preferences: Sequence[Preference]
    split: GoalSplit
    store: Path | None

    def part(self, part: Part) -> list[Preference]:
        return [each for each in self.preferences if self.split.part_of(each.context.goal) == part]

    def refits(self, card: WorldCard | None) -> bool:
        """A memory that knows none of these states has no answer to recall, and is used as it is."""
        return bool(self.store and card and card.method == "memory" and states_seen(card, self.preferences))

    def out_of_fold(self, preferences: Sequence[Preference]) -> list[Preference | Unscored]:
        assert self.store
        with Store(self.store) as store:
            return with_predictions_out_of_fold(store, preferences, self.split)


def read_material(source: str | Path, seed: int, keeps_test: bool = True) -> PreferenceSet:
    if not is_store(source):
        if not Path(source).exists() and str(source).count("/") != 1:
            raise ForeclickError(
                f"{source} does not exist. Give a store, a file of preferences or a Hugging Face data set id."
            )
        return PreferenceSet(list(read_preferences(source)), GoalSplit(seed, keeps_test=keeps_test), None)
    with Store(source) as store:
        split = GoalSplit(seed, reserved_goals(store), keeps_test)
        if preferences := derive_preferences(store, seed):
            return PreferenceSet(preferences, split, Path(source))
    raise ForeclickError(
        f"{source} yields no preference. One needs a successful trajectory with a goal, and another action "
        "from one of its states that led elsewhere and did not also succeed for that goal. "
        "Import or run more trajectories that have goals and rewards."
    )


def proposed_material(source: str | Path, policy: Path, seed: int, keeps_test: bool) -> PreferenceSet:
    """A small policy's own proposals, and the store's verified preferences."""
    with Store(source) as store:
        verified = [each for trajectory in store.trajectories() for each in verified_preferences(trajectory)]
        preferences = [*verified, *proposal_preferences(store, policy)]
        split = GoalSplit(seed, reserved_goals(store), keeps_test)
    if not preferences:
        raise ForeclickError(
            f"{policy} proposes none of the actions that succeeded in {source}. Train it on that store."
        )
    return PreferenceSet(preferences, split, Path(source))


def states_seen(card: WorldCard, preferences: Sequence[Preference]) -> int:
    pages = {each.context.observation for each in preferences}
    keys = {key for seen in pages for key in (seen.parsed.key, earlier_key(seen.tree, seen.url))}
    return len(keys.intersection(card.trained_states))
