"""Exploring a task by tree search, in which each branch is an episode, and its grade steers the next."""

from dataclasses import dataclass

from foreclick.agents.loops import drop_duplicates
from foreclick.agents.search.guide import offers_of
from foreclick.agents.search.tree import SearchTree, TreeNode, WeighedCandidate
from foreclick.core.actions import Action
from foreclick.core.elements import move_key
from foreclick.core.grammar import make_action
from foreclick.core.protocols import Proposer
from foreclick.core.search_nodes import SearchStatus
from foreclick.core.tasks import Grade
from foreclick.core.tree import Tree
from foreclick.core.types import Context, Trajectory

_WIDTH = 12
# In nats, for a write after which more checks fail, and as many. A later step may still need it.
_COST_OF_HARM, _COST_OF_NO_GAIN = 4.0, 2.0
_OPEN: tuple[SearchStatus, ...] = ("untried", "end")
_STOP = make_action("stop", "")


class TaskSearch:
    """One task's tree. It follows from the episodes that it has been told of, so stored ones rebuild it.

    `unmet` is the number of checks that fail before any write, until a branch without one shows fewer.
    """

    def __init__(self, proposer: Proposer, unmet: int, max_steps: int) -> None:
        self._proposer, self._unmet = proposer, unmet
        self.tree = SearchTree(self._guide, max_steps, weight_of_ends=1, stickiness=3)
        self._failures: dict[TreeNode, int] = {}

    @property
    def is_exhausted(self) -> bool:
        return bool(self.tree.root.context) and not self.tree.best(*_OPEN)

    def next_branch(self) -> "BranchPolicy":
        best = self.tree.best(*_OPEN)[:1]
        return BranchPolicy(self.tree, self.tree.root, best[0].path if best else [])

    async def learn(self, episode: Trajectory, grade: Grade) -> None:
        """Take in a branch that failed. It may still have met some of the checks, or broken another."""
        if not self.tree.root.context:
            await self.tree.start(episode.context(0))
        node = self.tree.root
        for step, after in zip(episode.steps, [*episode.steps[1:], None], strict=True):
            if not (child := step.action and _child_with(node, step.action, step.observation.parsed)):
                break
            if child.status == "end":
                child.status = "tried"
            elif child.status == "untried" and after:
                await self.tree.record(child, after.observation)
            node = child.same_as or child
        last = episode.steps[-1].action
        if last and last.name != "report_infeasible":  # Giving up is graded without the checks.
            self._weigh_writes(node, grade)

    def _weigh_writes(self, node: TreeNode, grade: Grade) -> None:
        """The last write is credited if fewer checks fail than before it, and otherwise blamed."""
        writes = [each for each in node.path if each.context and each.context.observation.changes]
        if not writes:
            self._unmet = min(self._unmet, len(grade.failures))
        if not writes or writes[-1] in self._failures:
            return
        before = next((self._failures[e] for e in reversed(writes) if e in self._failures), self._unmet)
        self._failures[writes[-1]] = failures = len(grade.failures)
        if failures >= before:
            writes[-1].cost += _COST_OF_HARM if failures > before else _COST_OF_NO_GAIN
        for each in writes[-1].path if failures < before else ():
            each.cost = 0

    async def _guide(self, context: Context) -> list[WeighedCandidate]:
        proposed = drop_duplicates(await self._proposer.propose(context, _WIDTH), context.observation.parsed)
        return offers_of(context, proposed, None, _WIDTH)


@dataclass
class BranchPolicy:
    """Takes the `way` to an untried action, goes on while that is promising, and then stops.

    It also stops after a write that no branch has made before, so that each gets a grade of its own.
    """

    tree: SearchTree
    node: TreeNode
    way: list[TreeNode]

    async def act(self, context: Context) -> Action:
        if self.node.status == "end":  # It was asked to restate its answer.
            return self.node.action
        if not self.tree.root.context:
            await self.tree.start(context)
        elif self.node.status == "untried":
            await self.tree.record(self.node, context.observation)
            self.node = self.node.same_as or self.node
            if context.observation.changes:
                return _STOP
        following = self.way.pop(0) if self.way else self.tree.next_after(self.node, *_OPEN)
        # A branch has to end somehow, and an answer is graded for free.
        answers = (
            e for e in self.node.children if e.status == "end" and e.action.name != "report_infeasible"
        )
        if not (following := following or next(answers, None)):
            return _STOP
        if not (action := following.action_on(context.observation)):
            following.lose()
            return _STOP
        self.node = following
        return action


def _child_with(node: TreeNode, action: Action, tree: Tree) -> TreeNode | None:
    key = move_key(tree, action) or action
    return next(
        (e for e in node.children if (move_key(e.before.observation.parsed, e.action) or e.action) == key),
        None,
    )
