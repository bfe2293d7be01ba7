"""The tree of a search, and which action to try next. It takes no step itself, and knows no checks."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import log
from typing import NamedTuple

from foreclick.agents.loops import WORTH_REPEATING, context_after, has_effect
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.elements import for_another_visit
from foreclick.core.search_nodes import SearchStatus
from foreclick.core.types import Candidate, Context, Observation

_LEAST_CHANCE, _DEEPEST = 1e-6, 40
_FORGIVEN = 0.25  # Of the doubt at a step, since it is often between actions that are equally good.
_USUAL_COST = 0.4  # Of a right step, in nats. It is taken off, or short branches would always lead.


class WeighedCandidate(NamedTuple):
    """A candidate and the chance that it is right. One that is pruned is never tried."""

    candidate: Candidate
    chance: float
    is_pruned: bool = False


Guide = Callable[[Context], Awaitable[Sequence[WeighedCandidate]]]


@dataclass(eq=False)
class TreeNode:
    """An action, taken in its parent's state. Once it has been tried, `context` is what followed.

    If that state had been reached before, `same_as` is the node that stands for it. A `surcharge` counts
    against the action itself, and unlike its `cost` not against what follows it.
    """

    parent: "TreeNode | None"
    offer: WeighedCandidate
    status: SearchStatus
    cost: float = 0.0
    surcharge: float = 0.0
    context: Context | None = None
    same_as: "TreeNode | None" = None
    children: list["TreeNode"] = field(default_factory=list)

    @property
    def action(self) -> Action:
        return self.offer.candidate.action

    @property
    def before(self) -> Context:
        assert self.parent and self.parent.context
        return self.parent.context

    @property
    def path(self) -> list["TreeNode"]:
        """From the first action to this one."""
        return [*self.parent.path, self] if self.parent else []

    @property
    def score(self) -> float:
        """Higher is likelier."""
        return -sum(each.cost for each in self.path) - self.surcharge

    @property
    def only_reads(self) -> bool:
        """Whether it was tried, and wrote nothing."""
        return self.status == "tried" and not (self.context and self.context.observation.changes)

    def action_on(self, seen: Observation) -> Action | None:
        """The action with the ids of another visit to its page. None if its element is not there."""
        return for_another_visit(self.action, self.before.observation.parsed, seen.parsed)

    def lose(self) -> None:
        """Note that it can no longer be taken, and so nothing below it can."""
        for each in (self, *(e for e in self.descendants() if e.status in ("untried", "end", "write"))):
            each.status = "lost"

    def descendants(self) -> Iterator["TreeNode"]:
        for child in self.children:
            yield child
            yield from child.descendants()


class SearchTree:
    """Best-first search: the likeliest untried action comes next, and a likely branch is followed on.

    An action's cost falls by what it adds to the `worth` of the state, once that has been seen.
    `weight_of_ends` is how many steps an answer's chance counts for. Only there has the policy seen the whole
    result, so it is raised where nothing else can judge a branch. Going back costs a fork and a replay, so a
    branch is left only for one that is better by `stickiness`, in nats.
    """

    def __init__(
        self,
        guide: Guide,
        max_steps: float,
        worth: Callable[[Context], float] = lambda _: 0,
        weight_of_ends: float = 2.5,
        stickiness: float = 1.5,
    ) -> None:
        self._max_steps, self._worth = max_steps, worth
        self.root = TreeNode(None, WeighedCandidate(Candidate(Action("noop")), 1), "untried")
        self._guide, self._weight_of_ends, self._stickiness = guide, weight_of_ends, stickiness
        self._reached: dict[object, TreeNode] = {}

    async def start(self, context: Context) -> None:
        await self._grow(self.root, context)

    async def record(self, node: TreeNode, after: Observation) -> None:
        """Note what an action really did, and propose what could follow it."""
        node.context = context_after(node.before, node.action, after)
        node.cost -= self._worth(node.context) - self._worth(node.before)
        if after.blocked:
            node.status = "write"
        elif not has_effect(node.context.past[-1], after):
            node.status, node.same_as = "no effect", node.parent
        elif twin := self._likelier_twin(node):
            node.status, node.same_as = "repeat", twin
        else:
            await self._grow(node, node.context)

    def best(self, *statuses: SearchStatus) -> list[TreeNode]:
        """Return the nodes that have one of these statuses, the likeliest first."""
        found = (each for each in self.root.descendants() if each.status in statuses)
        return sorted(found, key=lambda each: -each.score)

    def ends(self) -> list[TreeNode]:
        """Return the branches that could be followed to their end, the likeliest first.

        What follows a write to a live site was not seen, so the search is no reason to prefer it. It counts
        only if the agent would have come to it anyway.
        """
        return [e for e in self.best("end", "write") if e.status == "end" or _is_first_choice_path(e)]

    def untried_to_take(self) -> list[TreeNode]:
        """Return the untried actions that a plan may end in, the likeliest first.

        On a live site, whose data is unseen, any of them may be a write. So the rule of `ends` holds.
        """
        untried = self.best("untried")
        return [e for e in untried if e.before.observation.changes is not None or _is_first_choice_path(e)]

    def next_after(self, node: TreeNode, *statuses: SearchStatus) -> TreeNode | None:
        """Return the child to go on with, or None if another branch has become more promising."""
        ranked = self.best(*statuses)
        child = next((each for each in ranked if each.parent is node), None)
        return child if child and child.score >= ranked[0].score - self._stickiness else None

    def _likelier_twin(self, node: TreeNode) -> TreeNode | None:
        twin = self._reached.setdefault(_state_of(node), node)
        return twin if twin is not node and twin.score >= node.score else None

    async def _grow(self, node: TreeNode, context: Context) -> None:
        offers = await self._guide(context)
        node.status, node.context = "tried", context
        top = max((each.chance for each in offers), default=1)
        for offer in offers:
            offer = offer._replace(chance=max(offer.chance, _LEAST_CHANCE))
            status: SearchStatus = "end" if offer.candidate.action.name in ANSWERS else "untried"
            is_too_late = len(context.history) >= self._max_steps
            if offer.is_pruned or is_too_late or (status == "untried" and len(node.path) >= _DEEPEST):
                status = "pruned"
            surprise = -log(offer.chance) * (self._weight_of_ends if status == "end" else 1)
            cost = surprise + _FORGIVEN * log(max(top, _LEAST_CHANCE)) - _USUAL_COST
            node.children.append(TreeNode(node, offer, status, cost))


def _is_first_choice_path(node: TreeNode) -> bool:
    return all(map(_is_first_choice, node.path))


def _is_first_choice(node: TreeNode) -> bool:
    siblings = node.parent.children if node.parent else [node]
    return node is next(each for each in siblings if each.status not in ("no effect", "pruned", "lost"))


def _state_of(node: TreeNode) -> object:
    """The page and the data. A branch that came back to a page went to read, so its other pages count too."""
    pages = [each.context.observation for each in node.path if each.context]
    addresses = (each.parsed.address for each in (node.path[0].before.observation, *pages))
    visited = [address for address, _ in groupby(addresses)]
    read = frozenset(visited) if len(set(visited)) < len(visited) else None
    repeats = node.action.name in WORTH_REPEATING and len(pages)
    return pages[-1].parsed.key, read, written_on_the_way(node), pages[-1].dialogs, repeats


def written_on_the_way(node: TreeNode) -> tuple[str, ...]:
    """Return what the actions from the root to a node changed in the site's data, whatever their order."""
    changes = (each.context.observation.changes for each in node.path if each.context)
    return tuple(sorted(repr(each.items) for each in changes if each))
