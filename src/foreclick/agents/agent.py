"""The agent: propose, predict, rank, act. With one candidate it is ReAct."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, singledispatch
from math import isnan

from foreclick.agents.loops import context_after, drop_duplicates, find_futile_moves, is_stuck
from foreclick.agents.search import planner_of
from foreclick.agents.search.guide import offers_of
from foreclick.agents.search.tree import WeighedCandidate
from foreclick.core.actions import Action
from foreclick.core.arguments import check_fields
from foreclick.core.changes import describe_outcome
from foreclick.core.concurrency import gather
from foreclick.core.elements import in_words, move_key
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.excerpts import keep_notes
from foreclick.core.protocols import Environment, Proposer, Ranker, WorldModel
from foreclick.core.types import Candidate, Context, Decision, Prediction, Ranking, Transition
from foreclick.core.user_code import CodeFailure, ask, check_type
from foreclick.llm.usage import Costs, measure_cost

_MOST_CANDIDATES, _WIDTH = 26, 8
_NEEDS_THE_PAGE = "Looking ahead needs the page. Call `decide(context, page)` in place of `act`."


@dataclass(frozen=True)
class Agent:
    """A policy that proposes several actions, predicts what each would do, and takes the best.

    One serves many episodes at once. Between calls it keeps only the plan of a search, for each environment.

    Args:
        proposer: Suggests the candidate actions.
        best_of: How many candidates to choose among, from 1 to 26. More than one needs a `ranker`.
        ranker: Scores the candidates.
        world_model: Predicts each candidate's outcome, for the ranker to read.
        lookahead: In place of a `world_model`, try each candidate in a fork, this many steps deep.
        vision: Whether its observations have a screenshot with each control's id drawn on it.
        search: Search a tree of actions in forks, for at most this many steps in an episode. `best_of` is
            then the tree's width, by default 8, and neither it nor a world model needs a ranker.
    """

    proposer: Proposer
    best_of: int = 1
    ranker: Ranker | None = None
    world_model: WorldModel | None = None
    lookahead: int = 0
    vision: bool = False
    search: int = 0
    # From `load_agent`. It is no argument, so that a copy with other parts does not inherit it.
    name: str = field(default="", init=False, compare=False)

    def __post_init__(self) -> None:
        check_fields(self)
        check_settings(self.best_of, bool(self.ranker), bool(self.world_model), self.lookahead, self.search)

    @property
    def screenshots(self) -> int:
        """How many of the latest pages its proposer wants to see, unmarked."""
        return int(getattr(self.proposer, "screenshots", 0))

    async def act(self, context: Context) -> Action:
        """Return the next action, which is the one that `decide` takes.

        Args:
            context: The goal, the page and the steps so far.
        """
        return (await self.decide(context)).taken.action

    async def decide(self, context: Context, environment: Environment | None = None) -> Decision:
        """Choose the next action, and say how. An agent that is going in circles stops.

        Args:
            context: The goal, the page and the steps so far.
            environment: The page or episode to fork, which only `lookahead` and `search` need.

        Returns:
            The candidates with their predictions and scores, the one taken, and what each role cost.

        Raises:
            Unscored: If a language model, the world model or the ranker gave no result.
        """
        if is_stuck(context):
            return Decision((Candidate(Action("stop")),), note="It was going in circles, and gave up.")
        costs: Costs = {}
        if self.search or self.lookahead:
            environment = page_to_fork(environment)
        if self.search:
            return replace(await self._search(context, environment, costs), costs=costs)
        candidates, note = await self._candidates(context, self.best_of, costs)
        if len(candidates) == 1 or self.ranker is None:
            return Decision(candidates, costs=costs, note=note)
        candidates = await self._predicted(context, candidates, environment, costs)
        ranking = await self._rank(context, candidates, costs)
        return Decision(candidates, ranking.best, ranking, costs, note)

    async def _search(self, context: Context, environment: Environment | None, costs: Costs) -> Decision:
        width = self.best_of if self.best_of > 1 else _WIDTH

        async def guide(here: Context) -> list[WeighedCandidate]:
            # A prediction costs no step, so with a world model twice as many are weighed as are kept.
            count = min(width * (2 if self.world_model else 1), _MOST_CANDIDATES)
            candidates, _ = await self._candidates(here, count, costs)
            if len(candidates) == 1:
                return offers_of(here, candidates, None, width)
            candidates = await self._predicted(here, candidates, None, costs)
            return offers_of(here, candidates, await rank(here, candidates) if rank else None, width)

        if environment is None:
            raise ForeclickError(_NEEDS_THE_PAGE)
        rank = partial(self._rank, costs=costs) if self.ranker else None
        planner = planner_of(self, environment, self.search)
        return await planner.decide(context, environment, guide, rank)

    async def _predicted(
        self,
        context: Context,
        candidates: tuple[Candidate, ...],
        environment: Environment | None,
        costs: Costs,
    ) -> tuple[Candidate, ...]:
        if not (self.world_model or self.lookahead):
            return candidates
        with measure_cost(costs, "world"):
            return tuple(await gather(self._with_prediction(context, e, environment) for e in candidates))

    async def _rank(self, context: Context, candidates: Sequence[Candidate], costs: Costs) -> Ranking:
        assert self.ranker
        with measure_cost(costs, "ranker"):
            ranking = await ask("ranker", self.ranker.rank, context, candidates)
        check_ranking(ranking, len(candidates))
        return ranking

    async def _candidates(
        self, context: Context, count: int, costs: Costs
    ) -> tuple[tuple[Candidate, ...], str]:
        futile, tree = find_futile_moves(context), context.observation.parsed
        with measure_cost(costs, "policy"):
            proposed = await _CheckedProposer(self.proposer).propose(context, count + len(futile))
        offered = drop_duplicates(proposed, tree)
        fresh = [each for each in offered if move_key(tree, each.action) not in futile]
        note = "It proposed what had already led nowhere from here." if fresh != offered else ""
        written = (text for each in proposed for text in (each.notes, each.thought))
        return tuple(keep_notes((fresh or offered)[:count], written)), note

    async def _with_prediction(
        self, context: Context, candidate: Candidate, environment: Environment | None
    ) -> Candidate:
        if self.world_model:
            prediction = await ask("world model", self.world_model.predict, context, candidate.action)
            check_type("world model", "predict", prediction, Prediction, "a Prediction")
            return replace(candidate, prediction=prediction)
        if environment is None:
            raise ForeclickError(_NEEDS_THE_PAGE)
        proposer = _CheckedProposer(self.proposer)
        real = await look_ahead(environment, context, candidate.action, proposer, self.lookahead)
        return replace(candidate, prediction=real)


@singledispatch
def page_to_fork(environment: Environment | None) -> Environment | None:
    """An `Episode` registers its page here, since its own forks would deliver the revisions still to come."""
    return environment


def check_ranking(ranking: Ranking, count: int) -> None:
    """Raise unless a ranker's answer has a number for each candidate."""
    if not isinstance(ranking, Ranking):
        raise CodeFailure("ranker", f"`rank` returned a {type(ranking).__name__}. Return a Ranking.")
    if len(ranking.scores) != count:
        raise CodeFailure("ranker", f"it gave {len(ranking.scores)} scores for {count} candidates.")
    if any(score is None or isnan(score) for score in ranking.scores):
        raise Unscored("ranker", "it gave a score that is not a number.")


def check_settings(
    best_of: int, has_ranker: bool, has_world_model: bool, lookahead: int, search: int = 0
) -> None:
    """Raise unless an agent can be made of these parts."""
    if not 1 <= best_of <= _MOST_CANDIDATES or lookahead < 0:
        raise ForeclickError(f"--best-of must be from 1 to {_MOST_CANDIDATES}, and --lookahead at least 0.")
    if search < 0:
        raise ForeclickError("--search must be at least 0.")
    if search and lookahead:
        raise ForeclickError("--search takes the place of --lookahead. Give one of the two.")
    if search:
        return
    if best_of == 1 and (has_ranker or has_world_model or lookahead):
        raise ForeclickError("With one candidate there is nothing to predict or rank. Add `--best-of 5`.")
    if best_of > 1 and not has_ranker:
        raise ForeclickError(
            "Several candidates need a ranker. Add `--ranker llm`, or a folder from `foreclick train ranker`."
        )
    if has_world_model and lookahead:
        raise ForeclickError("Looking ahead takes the world model's place. Give one of the two.")


async def look_ahead(
    environment: Environment, context: Context, action: Action, proposer: Proposer, depth: int
) -> Prediction:
    """Take the action in a fork, go on as the proposer would, and tell what happened."""
    if not action.reaches_page:
        return Prediction(describe_outcome(Transition(context, action, context.observation)), 1.0)
    async with environment.fork() as fork:
        after = await fork.step(action)
        told = [describe_outcome(Transition(context, action, after))]
        for _ in range(depth - 1):
            context = context_after(context, action, after)
            action = (await proposer.propose(context, 1))[0].action
            told.append(f"Then {in_words(after.parsed, action)}.")
            if not action.reaches_page:
                break
            after = await fork.step(action)
            told.append(describe_outcome(Transition(context, action, after)))
    return Prediction(" ".join(told), 1.0)


@dataclass(frozen=True)
class _CheckedProposer:
    """A proposer, under the deadline and with its answer checked."""

    proposer: Proposer

    async def propose(self, context: Context, count: int) -> Sequence[Candidate]:
        proposed = await ask("policy", self.proposer.propose, context, count)
        if not proposed:
            raise CodeFailure("policy", "`propose` returned no candidate. Return at least one.")
        check_type("policy", "propose", proposed, Sequence, "a list of Candidates")
        for each in proposed:
            check_type("policy", "propose", each, Candidate, "a list of Candidates")
            check_type("policy", "propose", each.action, Action, "actions from `parse_action`")
        return proposed
