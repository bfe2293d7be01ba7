"""Growing a search tree in forks, within a budget of steps."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from foreclick.agents.search.tree import SearchTree, TreeNode
from foreclick.core.errors import ForkError
from foreclick.core.protocols import Environment
from foreclick.core.types import Context, Observation

_WORTH_HOLDING = 3  # A fork costs about as much as this many steps.


class _OpenFork(NamedTuple):
    node: TreeNode
    seen: Observation  # A replay's ids may be others than those of the node's first visit.
    environment: Environment
    closing: AsyncExitStack


@dataclass
class ForkSearch:
    """`steps` counts every action in a fork, also those that only return to a state.

    The search ends once no untried action could beat the best end, even with the `slack` of its state.
    """

    tree: SearchTree
    budget: int
    slack: Callable[[Context], float]
    steps: int = 0
    refusal: str = ""
    _open: list[_OpenFork] = field(default_factory=list)
    _slacks: dict[TreeNode | None, float] = field(default_factory=dict)

    async def run(self, environment: Environment) -> None:
        root = self.tree.root
        assert root.context
        self._open = [_OpenFork(root, root.context.observation, environment, AsyncExitStack())]
        try:
            while node := self._choose():
                await self._branch(node)
        except ForkError as error:
            self.refusal = str(error)
        finally:
            await self._close_above(0)

    def _choose(self) -> TreeNode | None:
        to_beat = self._to_beat()
        for node in self.tree.best("untried"):
            if (
                self._at_best(node) > to_beat
                and self.steps + len(node.path) - len(self._open[self._base(node)].node.path) <= self.budget
            ):
                return node
        return None

    def _to_beat(self) -> float:
        return next((each.score for each in self.tree.ends()), -inf)

    def _at_best(self, node: TreeNode) -> float:
        if node.parent not in self._slacks:
            self._slacks[node.parent] = self.slack(node.before)
        return node.score + self._slacks[node.parent]

    def _base(self, node: TreeNode) -> int:
        """The position of the deepest open fork on the way to a node."""
        way = node.path
        return max(at for at, each in enumerate(self._open) if not at or each.node in way)

    async def _branch(self, node: TreeNode) -> None:
        """Return to the node's state, take its action, and go on for as long as the branch is promising."""
        await self._close_above(self._base(node))
        way = node.path[len(self._open[-1].node.path) : -1]
        if not await self._fork_last():
            return
        assert node.parent
        page: Observation | None = self._open[-1].seen
        for each in way:
            page = page and await self._take(each, page)
        if page and len(way) >= _WORTH_HOLDING:
            self._open[-1] = self._open[-1]._replace(node=node.parent, seen=page)
            await self._fork_last(may_fail=True)
        await self._follow(node, page)
        await self._close_above(len(self._open) - 2)

    async def _follow(self, node: TreeNode | None, page: Observation | None) -> None:
        while node and self.steps < self.budget:
            if not (page := page and await self._take(node, page)):
                node.lose()
                return
            await self.tree.record(node, page)
            node = self.tree.next_after(node, "untried")
            node = node if node and self._at_best(node) > self._to_beat() else None

    async def _take(self, node: TreeNode, page: Observation) -> Observation | None:
        """None if the fork is not where the action was proposed."""
        if not (action := node.action_on(page)):
            return None
        self.steps += 1
        return await self._open[-1].environment.step(action)

    async def _fork_last(self, may_fail: bool = False) -> bool:
        """Fork the deepest open fork. If that is refused, it is closed unless it `may_fail`."""
        last, closing = self._open[-1], AsyncExitStack()
        try:
            fork = await closing.enter_async_context(last.environment.fork())
        except ForkError:
            if len(self._open) == 1:
                raise
            await self._close_above(len(self._open) - 2 + may_fail)
            return False
        self._open.append(_OpenFork(last.node, last.seen, fork, closing))
        return True

    async def _close_above(self, position: int) -> None:
        async with AsyncExitStack() as closing:
            for each in self._open[position + 1 :]:
                closing.push_async_exit(each.closing)
            del self._open[position + 1 :]
