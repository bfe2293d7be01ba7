"""Exploring a task by tree search, in which each branch is an episode, and its grade steers the next."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from foreclick.agents.loops import drop_duplicates
from foreclick.agents.search.guide import chances_of
from foreclick.agents.search.tree import SearchTree, TreeNode, WeighedCandidate, written_on_the_way
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.elements import ElementKey, move_key
from foreclick.core.grammar import make_action
from foreclick.core.protocols import Proposer
from foreclick.core.search_nodes import SearchStatus
from foreclick.core.tasks import Grade
from foreclick.core.tree import Tree
from foreclick.core.types import Candidate, Context, Observation, Trajectory
from foreclick.improvement.move_record import WORTH_OF_A_CHECK, MoveRecord
from foreclick.safety.masker import has_mask

_WIDTH = 12
# In nats, for a write after which more checks fail, and as many. A later step may still need it.
_COST_OF_HARM, _COST_OF_NO_GAIN = 4.0, 2.0
_COST_ON_A_GOOD_WAY = 0.2  # Above 0, so that a shorter way to the same write comes first.
_OPEN: tuple[SearchStatus, ...] = ("untried", "end")
_STOP, _GIVE_UP = make_action("stop", ""), make_action("report_infeasible", "The page does not say.")


class TaskSearch:
    """One task's tree. It follows from the episodes that it has been told of, so stored ones rebuild it.

    `unmet` is the number of checks that fail before any write, until a branch without one shows fewer.
    """

    def __init__(self, proposer: Proposer, unmet: int, max_steps: int, moves: MoveRecord) -> None:
        self._proposer, self._unmet, self._moves = proposer, unmet, moves
        self.tree = SearchTree(self._guide, max_steps, weight_of_ends=1, stickiness=3)
        self._failures: dict[TreeNode, int] = {}
        self._played: set[TreeNode] = set()
        self._wrong_ends: set[object] = set()
        self._has_offered_to_give_up = False

    @property
    def is_exhausted(self) -> bool:
        return bool(self.tree.root.context) and not self.tree.best(*_OPEN)

    def next_branch(self) -> "BranchPolicy":
        best = self.tree.best(*_OPEN)[:1]
        return BranchPolicy(self, self.tree.root, best[0].path if best else [])

    async def start(self, context: Context) -> None:
        await self.tree.start(context)
        self._review(self.tree.root.children)

    async def record(self, node: TreeNode, after: Observation) -> None:
        node.surcharge = 0
        await self.tree.record(node, after)
        self._review(node.children)

    async def learn(self, episode: Trajectory, grade: Grade) -> None:
        """Take in a branch. One that failed may still have met some of the checks, or broken another."""
        taken = await self._retrace(episode)
        if grade.passed:
            self._moves.note_success(each for each in taken if each.action.name not in ANSWERS)
            return
        self._moves.note_misses(e for e in taken if e not in self._played and e.action.name not in ANSWERS)
        self._played.update(taken)
        last = episode.steps[-1].action
        if taken and last and last.name != _GIVE_UP.name:  # Giving up is graded without the checks.
            self._weigh_writes(taken[-1].same_as or taken[-1], grade)
        if taken and taken[-1].action.name in ANSWERS:
            self._note_wrong_end(taken[-1])
        self._review(self.tree.root.descendants())

    async def _retrace(self, episode: Trajectory) -> list[TreeNode]:
        """Return the nodes of an episode's actions, as far as the tree has them."""
        if not self.tree.root.context:
            await self.start(episode.context(0))
        node, taken = self.tree.root, []
        for step, after in zip(episode.steps, [*episode.steps[1:], None], strict=True):
            if not (child := step.action and _child_with(node, step.action, step.observation.parsed)):
                break
            if child.status == "end":
                child.status = "tried"
            elif child.status == "untried" and after:
                await self.record(child, after.observation)
            taken.append(child)
            node = child.same_as or child
        return taken

    def _weigh_writes(self, node: TreeNode, grade: Grade) -> None:
        """The last write is credited if fewer checks fail than before it, and otherwise blamed."""
        writes = [each for each in node.path if each.context and each.context.observation.changes]
        if not writes:
            self._unmet = min(self._unmet, len(grade.failures))
        if not writes or (write := writes[-1]) in self._failures:
            return
        before = next((self._failures[e] for e in reversed(writes) if e in self._failures), self._unmet)
        self._failures[write] = failures = len(grade.failures)
        if failures >= before:
            write.cost += _COST_OF_HARM if failures > before else _COST_OF_NO_GAIN
            self._moves.note_misses([write] * (1 + 2 * (failures > before)))
            return
        for each in write.path:
            each.cost = min(each.cost, _COST_ON_A_GOOD_WAY)
        write.cost = -WORTH_OF_A_CHECK
        self._moves.note_gain(write)

    def _note_wrong_end(self, end: TreeNode) -> None:
        """The page on which an answer was likeliest may not have one, so giving up is tried there."""
        self._wrong_ends.add(_end_key(end))
        if end.parent and end.action.text and not (self._has_offered_to_give_up or written_on_the_way(end)):
            self._has_offered_to_give_up = True
            offer = WeighedCandidate(Candidate(_GIVE_UP), end.offer.chance)
            end.parent.children.append(replace(end, offer=offer, status="end", children=[]))

    def _review(self, nodes: Iterable[TreeNode]) -> None:
        for node in nodes:
            if node.status == "untried":
                node.surcharge = self._moves.surcharge(node)
            elif node.status == "end" and _end_key(node) in self._wrong_ends:
                node.status = "repeat"

    async def _guide(self, context: Context) -> list[WeighedCandidate]:
        proposed = drop_duplicates(await self._proposer.propose(context, _WIDTH), context.observation.parsed)
        offers = map(WeighedCandidate, proposed, chances_of(proposed))
        return sorted(offers, key=lambda each: -each.chance)[:_WIDTH]


@dataclass
class BranchPolicy:
    """Takes the `way` to an untried action, goes on while that is promising, and then stops.

    It also stops after a write that no branch has made before, so that each gets a grade of its own.
    """

    search: TaskSearch
    node: TreeNode
    way: list[TreeNode]

    async def act(self, context: Context) -> Action:
        if self.node.status == "end":  # It was asked to restate its answer.
            return self.node.action
        if not self.search.tree.root.context:
            await self.search.start(context)
        elif self.node.status == "untried":
            await self.search.record(self.node, context.observation)
            self.node = self.node.same_as or self.node
            if context.observation.changes:
                return _STOP
        following = self.way.pop(0) if self.way else self.search.tree.next_after(self.node, *_OPEN)
        # A branch has to end somehow, and an answer is graded for free.
        answers = (e for e in self.node.children if e.status == "end" and e.action.name != _GIVE_UP.name)
        if not (following := following or next(answers, None)):
            return _STOP
        if not (action := following.action_on(context.observation)):
            following.lose()
            return _STOP
        self.node = following
        return action


def _end_key(end: TreeNode) -> object:
    """Ends with one key get one grade. Without an answer, the page may be what was asked for."""
    if end.action.name == _GIVE_UP.name:
        return _GIVE_UP
    return end.action.text or end.before.observation.parsed.address, written_on_the_way(end)


def _child_with(node: TreeNode, action: Action, tree: Tree) -> TreeNode | None:
    """A stored action may have its text masked. It then stands for the first like one that is still open."""

    def key(page: Tree, own: Action) -> object:
        if not has_mask(action.text):
            return move_key(page, own) or own
        return own.name, ElementKey.of(page, own.target)

    alike = [e for e in node.children if key(e.before.observation.parsed, e.action) == key(tree, action)]
    still_open = (e for e in alike if any(each.status in _OPEN for each in (e, *e.descendants())))
    return next(still_open, next(iter(alike), None))
