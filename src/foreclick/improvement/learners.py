"""Training, loading and sampling from the two kinds of agent: the small policy, and a language model."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from foreclick.agents.agent import Agent
from foreclick.agents.linear import PolicyCard, load_policy, save_policy
from foreclick.agents.llm.conversation import is_tuned_policy, load_tuned_policy
from foreclick.agents.train import fit_goal_reader, fit_policy, read_examples, read_failure, with_transfer
from foreclick.agents.train.recipes import SMALL, PolicyRecipe
from foreclick.core.errors import require_extra
from foreclick.core.phrases import counted
from foreclick.core.progress import progress
from foreclick.core.protocols import Proposer
from foreclick.core.types import Candidate, Context, Trajectory
from foreclick.rollout.load import NamedPolicy
from foreclick.store import StoreFolder
from foreclick.taskgen.explored import EXPLORER

log = logging.getLogger(__name__)

_DRAWN_FROM, _MOST_FAILURES = 24, 600
_TINY = 1e-30


def train_agent(
    store: StoreFolder,
    episodes: Sequence[int],
    out: Path,
    recipe: PolicyRecipe,
    start: Path | None,
    goals: Sequence[str],
    failures: Sequence[int] = (),
) -> None:
    """Train on `episodes`, from the agent in `start` if any.

    The small policy also learns from `goals` what varies in one, and from `failures` how not to end.
    """
    if is_tuned_policy(out) or (out / PolicyCard.FILE_NAME).is_file():
        return
    log.info("Training on %s", counted(len(episodes), "episode"))
    shown = {each: store.trajectory(each) for each in episodes}
    if recipe.model == SMALL:
        _train_small(
            shown,
            [store.trajectory(each) for each in failures[-_MOST_FAILURES:]],
            out,
            recipe.seed,
            start,
            goals,
        )
        return
    with require_extra("train", f"Training {recipe.model}"):
        from foreclick.agents.train.sft import tune_policy
    tune_policy(store, shown, out, recipe, start)


def _train_small(
    shown: Mapping[int, Trajectory],
    failed: Sequence[Trajectory],
    out: Path,
    seed: int,
    start: Path | None,
    goals: Sequence[str],
) -> None:
    earlier = load_policy(start) if start else None
    # An explored task's wording is ours and no user's. Left unknown, it teaches what holds for any wording.
    worded = [each for each in shown.values() if not each.name.startswith(EXPLORER)]
    reader = fit_goal_reader(worded, earlier.reader.wordings if earlier else (), goals)
    lessons = [read_examples(each, reader) for each in progress(shown.values(), "Reading episodes")]
    lessons += [read_failure(each, reader) for each in progress(failed, "Reading failures")]
    policy = fit_policy(reader, lessons, seed, earlier)
    if not earlier or earlier.transfer:  # Or a gain over an agent of format 1 would not be from exploring.
        policy = with_transfer(policy, list(shown.values()), failed, seed)
    save_policy(policy, out, seed, None)


class TrainedAgent:
    """An agent in its folder. It is loaded when an episode needs it, which in a resumed run none may."""

    def __init__(self, folder: Path, temperature: float = 0) -> None:
        self._folder, self._temperature = folder, temperature
        self._proposer = cache(self._load)

    def policy(self, name: str, seed: int = 0) -> NamedPolicy:
        return NamedPolicy(name, lambda task, arena: self._agent(seed))

    async def propose(self, context: Context, count: int) -> Sequence[Candidate]:
        return await self._proposer().propose(context, count)

    def _load(self) -> Proposer:
        if is_tuned_policy(self._folder):
            return load_tuned_policy(self._folder, self._temperature)
        return load_policy(self._folder)

    def _agent(self, seed: int) -> Agent:
        samples = self._temperature and not is_tuned_policy(self._folder)
        return Agent(Sampling(self._proposer(), self._temperature, seed) if samples else self._proposer())


@dataclass(frozen=True)
class Sampling:
    """Draws a proposer's candidates by their priors. The same goal, step and seed give the same draw."""

    proposer: Proposer
    temperature: float
    seed: int

    async def propose(self, context: Context, count: int) -> list[Candidate]:
        chance = Random(f"{self.seed} {len(context.history)} {context.goal}")

        def noisy_score(candidate: Candidate) -> float:
            """With Gumbel noise, the order is that of draws without replacement."""
            noise = -math.log(chance.expovariate(1) + _TINY)
            return math.log(max(candidate.prior or 0, _TINY)) / self.temperature + noise

        candidates = await self.proposer.propose(context, max(count, _DRAWN_FROM))
        return sorted(candidates, key=noisy_score, reverse=True)[:count]
