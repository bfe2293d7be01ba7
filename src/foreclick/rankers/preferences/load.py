"""Loading preferences, divided by goal: a store's, a published set's, or a small policy's own proposals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.agents.linear import PolicyCard, SmallPolicy, load_policy
from foreclick.agents.linear.moves import is_equivalent
from foreclick.agents.loops import drop_duplicates
from foreclick.agents.train import (
    choose_demonstrations,
    fit_goal_reader,
    fit_policy,
    read_examples,
)
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.tree import earlier_key
from foreclick.core.types import Candidate, Part, Trajectory
from foreclick.datasets.splits import GoalSplit, reserved_goals
from foreclick.rankers.preferences import Preference
from foreclick.rankers.preferences.from_store import derive_preferences, verified_preferences
from foreclick.rankers.preferences.predictions import with_predictions_out_of_fold
from foreclick.rankers.preferences.webprm import read_preferences
from foreclick.store import StoreFolder
from foreclick.store.schema import is_store
from foreclick.world_models.card import WorldCard

_FOLDS = 3
_CANDIDATES = 5


@dataclass(frozen=True)
class PreferenceSet:
    """Preferences, and the split of their goals. `store` is None for a published set."""

    preferences: Sequence[Preference]
    split: GoalSplit
    store: Path | None

    def part(self, part: Part) -> list[Preference]:
        return [each for each in self.preferences if self.split.part_of(each.context.goal) == part]

    def refits(self, card: WorldCard | None) -> bool:
        """A memory that knows none of these states has no answer to recall, and is used as it is."""
        return bool(
            self.store and card and card.method == "memory" and count_seen_states(card, self.preferences)
        )

    def out_of_fold(self, preferences: Sequence[Preference]) -> list[Preference | Unscored]:
        assert self.store
        with StoreFolder(self.store) as store:
            return with_predictions_out_of_fold(store, preferences, self.split)


def load_preferences(source: str | Path, seed: int, keeps_test: bool = True) -> PreferenceSet:
    """Load the preferences of a store, a file or a Hugging Face data set."""
    if not is_store(source):
        if not Path(source).exists() and str(source).count("/") != 1:
            raise ForeclickError(
                f"{source} does not exist. Give a store, a file of preferences or a Hugging Face data set id."
            )
        return PreferenceSet(list(read_preferences(source)), GoalSplit(seed, keeps_test=keeps_test), None)
    with StoreFolder(source) as store:
        split = GoalSplit(seed, reserved_goals(store), keeps_test)
        if preferences := derive_preferences(store, seed):
            return PreferenceSet(preferences, split, Path(source))
    raise ForeclickError(
        f"{source} yields no preference. One needs a successful trajectory with a goal, and another action "
        "from one of its states that led elsewhere and did not also succeed for that goal. "
        "Import or run more trajectories that have goals and rewards."
    )


def load_proposal_preferences(source: str | Path, policy: Path, seed: int, keeps_test: bool) -> PreferenceSet:
    """Load a store's verified preferences, and those among a small policy's own proposals."""
    with StoreFolder(source) as store:
        verified = [each for trajectory in store.trajectories() for each in verified_preferences(trajectory)]
        preferences = [*verified, *derive_proposal_preferences(store, policy)]
        split = GoalSplit(seed, reserved_goals(store), keeps_test)
    if not preferences:
        raise ForeclickError(
            f"{policy} proposes none of the actions that succeeded in {source}. Train it on that store."
        )
    return PreferenceSet(preferences, split, Path(source))


def count_seen_states(card: WorldCard, preferences: Sequence[Preference]) -> int:
    """Count the preferences' states that a world model was trained on."""
    pages = {each.context.observation for each in preferences}
    keys = {key for seen in pages for key in (seen.parsed.key, earlier_key(seen.tree, seen.url))}
    return len(keys.intersection(card.trained_states))


def derive_proposal_preferences(store: StoreFolder, policy: Path) -> list[Preference]:
    """Set the demonstrated action against the policy's others, at each step where it proposes that action.

    A policy is always right about the goals that it learned from, so it is refitted without each of them.
    """
    card = PolicyCard.read(policy)
    learned = choose_demonstrations(store, card.per_template, card.seed)
    goals = {each.goal for each in learned}
    every = choose_demonstrations(store, None, card.seed) if card.per_template else []
    if new := [each for each in every if each.goal not in goals]:
        return list(_preferences(load_policy(policy), new))
    reader = fit_goal_reader(learned)
    examples = [read_examples(each, reader) for each in progress(learned, "Reading demonstrations")]
    found: list[Preference] = []
    for fold in progress(range(min(_FOLDS, len(learned))), "Refitting the policy"):
        others = [each for at, each in enumerate(examples) if at % _FOLDS != fold]
        found += _preferences(fit_policy(reader, others, card.seed), learned[fold::_FOLDS])
    return found


def _preferences(policy: SmallPolicy, shown: Sequence[Trajectory]) -> Iterator[Preference]:
    for trajectory in progress(shown, "Proposing"):
        for position, step in enumerate(trajectory.steps):
            if step.action is None:
                continue
            context, tree = trajectory.context(position), step.observation.parsed
            right, wrong = list[Candidate](), list[Candidate]()
            for each in drop_duplicates(policy.likeliest(context, _CANDIDATES), tree):
                is_twin = len(drop_duplicates((each, Candidate(step.action)), tree)) == 1
                (right if is_twin or is_equivalent(each.action, step.action) else wrong).append(each)
            if right and wrong:
                yield Preference(trajectory.site, context, right[0], tuple(wrong))
