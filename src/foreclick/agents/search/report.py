"""A search in words: each branch's story for a ranker, and the whole tree for the store."""

from collections.abc import Sequence

from foreclick.agents.search.tree import SearchTree, TreeNode
from foreclick.core.changes import describe_outcome
from foreclick.core.data_changes import describe_data
from foreclick.core.elements import in_words
from foreclick.core.text import clip
from foreclick.core.types import SearchNode, Transition
from foreclick.safety.masker import TYPING, mask_query

_LONGEST_TEXT = 400


def story_of(branch: Sequence[TreeNode]) -> str:
    """Tell what the first action did, and each later action with what it did."""
    later = (f"Then {_action_of(each)}. {_outcome_of(each)}" for each in branch[1:])
    return " ".join((_outcome_of(branch[0]), *later)).strip()


def nodes_of(tree: SearchTree, plan: Sequence[TreeNode]) -> tuple[SearchNode, ...]:
    positions = {node: at for at, node in enumerate(tree.root.descendants())}
    return tuple(
        SearchNode(
            positions.get(node.parent or tree.root),
            _action_of(node),
            node.status,
            round(node.offer.chance, 6),
            clip(said.text, _LONGEST_TEXT) if (said := node.offer.candidate.prediction) else "",
            clip(_outcome_of(node), _LONGEST_TEXT),
            node in plan,
        )
        for node in positions
    )


def _action_of(node: TreeNode) -> str:
    """An action that was never tried may hold a password that no page has learnt."""
    action = mask_query(node.before, node.action)[1] if node.action.name in TYPING else node.action
    return in_words(node.before.observation.parsed, action)


def _outcome_of(node: TreeNode) -> str:
    if not node.context:
        return ""
    after = node.context.observation
    change = describe_outcome(Transition(node.before, node.action, after))
    return f"{describe_data(after.changes)} {change}".strip()
