"""Tree search over forks. An agent searches, follows the best branch, and searches again if that goes astray.

The `guide` weighs each state's candidates, the `tree` says which to try next, `forks` try it, and `evidence`
weighs what came of it.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from math import exp, inf
from weakref import finalize

from foreclick.agents.search.evidence import evidence_for
from foreclick.agents.search.forks import ForkSearch
from foreclick.agents.search.guide import reordered
from foreclick.agents.search.report import nodes_of, story_of
from foreclick.agents.search.tree import Guide, SearchTree, TreeNode
from foreclick.core.protocols import Environment
from foreclick.core.types import Candidate, Context, Decision, Observation, Prediction, Ranking

Rank = Callable[[Context, Sequence[Candidate]], Awaitable[Ranking]]

_MOST_FINALISTS = 5
_COST_OF_THE_REST = 6.0  # In nats: what a branch is taken to lose between its last tried action and its end.
_SLACK_WITH_A_RANKER = 3.0  # It can only compare ends if the search goes on after the first.


@dataclass
class Planner:
    """One episode's search: the steps that are left of its budget, and the rest of its best branch."""

    agent: object  # Held so that no other agent gets its id.
    budget: int
    steps: int = 0
    plan: list[TreeNode] = field(default_factory=list)
    _last: Context | None = None

    async def decide(
        self, context: Context, environment: Environment, guide: Guide, rank: Rank | None
    ) -> Decision:
        self._note_new_episode(context)
        if decision := self._follow(context):
            return decision
        self.plan = []
        evidence, slack = evidence_for(context.goal), _SLACK_WITH_A_RANKER if rank else 0
        await (tree := SearchTree(guide, getattr(environment, "max_steps", inf), evidence.worth)).start(
            context
        )
        search = ForkSearch(tree, self.budget - self.steps, lambda at: evidence.hope(at) + slack)
        try:
            await search.run(environment)
        finally:
            self.steps += search.steps
        end = await _best_end(tree, rank) if search.steps else None
        self.plan = end.path if end else tree.root.children[:1]
        nodes = nodes_of(tree, self.plan) if search.steps else ()
        note = f"It could not search, since {search.refusal}" if search.refusal else ""
        return replace(self._next(context.observation), note=note, tree=nodes, fork_steps=search.steps)

    def _note_new_episode(self, context: Context) -> None:
        """A bare page may be reset and used again. A revision that clears the history is no new start."""
        last, self._last = self._last, context
        if (
            last
            and not (context.history or context.revised_at)
            and (last.history or last.goal != context.goal)
        ):
            self.steps = 0

    def _follow(self, context: Context) -> Decision | None:
        """None if the episode is no longer where the plan expects it."""
        if not self.plan:
            return None
        node, expected, seen = self.plan[0], self.plan[0].before, context.observation
        if (expected.goal, len(expected.history)) != (context.goal, len(context.history)):
            return None
        if (expected.observation.parsed.page, expected.observation.error) != (seen.parsed.page, seen.error):
            return None
        # On a page that has changed, the same button may be another record's, and an answer may be stale.
        if not node.only_reads and expected.observation.parsed.key != seen.parsed.key:
            return None
        return self._next(seen) if node.action_on(seen) else None

    def _next(self, seen: Observation) -> Decision:
        """The candidates were proposed in a fork, whose ids may be others than this page's."""
        node = self.plan.pop(0)
        assert node.parent
        actions = {e: e.action_on(seen) for e in node.parent.children if e.status != "pruned" or e is node}
        kept = [each for each in actions if actions[each] or each is node]
        offered = (replace(each.offer.candidate, action=actions[each] or each.action) for each in kept)
        return Decision(tuple(offered), kept.index(node))


_PLANNERS: dict[tuple[int, int], Planner] = {}  # By ids, since neither part need be hashable.


def planner_of(agent: object, environment: Environment, budget: int) -> Planner:
    """Return the agent's planner for an environment. It lasts as long as that does."""
    if (key := (id(agent), id(environment))) not in _PLANNERS:
        finalize(environment, _PLANNERS.pop, key, None)
        _PLANNERS[key] = Planner(agent, budget)
    return _PLANNERS[key]


async def _best_end(tree: SearchTree, rank: Rank | None) -> TreeNode | None:
    """Return where the plan should lead. That is an untried action if every end is far less likely."""
    ends, untried = tree.ends(), tree.untried_to_take()
    if not ends or (untried and untried[0].score > ends[0].score + _COST_OF_THE_REST):
        return next(iter(untried), None)
    finalists = [e for e in ends[:_MOST_FINALISTS] if e.score > ends[0].score - _SLACK_WITH_A_RANKER]
    if not rank or len(finalists) == 1:
        return ends[0]
    shared = sum(len(set(nodes)) == 1 for nodes in zip(*(each.path for each in finalists), strict=False))
    branches = [each.path[shared:] for each in finalists]
    told = [replace(e[0].offer.candidate, prediction=Prediction(story_of(e), 1.0)) for e in branches]
    scores = (await rank(branches[0][0].before, told)).scores
    share = 1 if any(each.prior is None for each in told) else 0.5
    chances = reordered([exp(each.score - ends[0].score) for each in finalists], scores, share)
    return finalists[max(range(len(finalists)), key=lambda at: (chances[at], scores[at]))]
