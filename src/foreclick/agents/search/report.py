"""A search in words: each branch's story for a ranker, and the whole tree for the store."""

import re
from collections.abc import Sequence

from foreclick.agents.search.tree import SearchTree, TreeNode
from foreclick.core.actions import INVALID, Action
from foreclick.core.changes import describe_outcome
from foreclick.core.data_changes import describe_data
from foreclick.core.elements import in_words
from foreclick.core.grammar import bundled_actions
from foreclick.core.phrases import action_on_page
from foreclick.core.search_nodes import SearchNode
from foreclick.core.text import clip
from foreclick.core.types import Step, Trajectory, Transition
from foreclick.safety.masker import TYPING, Masker, hide_typed

_LONGEST_TEXT = 400
# No later masking would recognise a part of a secret.
_CUT_WORD = re.compile(r"[^\s\"“]{0,200}…[^\s\"”]*")


def story_of(branch: Sequence[TreeNode]) -> str:
    """Tell what the first action did, and each later action with what it did."""
    masker, told = _masker_for(branch), [_outcome_of(branch[0]) or "This ends the task."]
    for node in branch[1:]:
        action = in_words(node.before.observation.parsed, _masked_action(node.action, masker))
        told.append(f"Then {action}. {_outcome_of(node)}")
    return masker.prose(" ".join(told).strip())


def nodes_of(tree: SearchTree, plan: Sequence[TreeNode]) -> tuple[SearchNode, ...]:
    positions = {node: at for at, node in enumerate(tree.root.descendants())}
    masker = _masker_for(list(positions))
    tried = {text for node in positions if node.context for text in _typed_by(node.action)}

    def stored(node: TreeNode) -> SearchNode:
        # Only a try shows that a field hides its text. So an untried text is kept only if it is known anyway.
        shown = (node.before.goal, node.before.observation.tree)
        untried = _typed_by(node.action) - tried
        own = Masker(text for text in untried if not any(text.lower() in each.lower() for each in shown))
        said = node.offer.candidate.prediction
        action = _masked_action(_masked_action(node.action, masker), own)
        words = action_on_page(action, node.before.observation.tree)
        return SearchNode(
            positions.get(node.parent or tree.root),
            words if action.text in words else _CUT_WORD.sub("…", words),
            node.status,
            round(node.offer.chance, 6),
            _clipped(own.prose(masker.prose(said.text))) if said else "",
            _clipped(masker.prose(_outcome_of(node))),
            node in plan,
        )

    return tuple(map(stored, positions))


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else _CUT_WORD.sub("…", clip(text, _LONGEST_TEXT))


def _masker_for(nodes: Sequence[TreeNode]) -> Masker:
    """Learn what goes into a field that is secret by its name, or by the bullets that it showed in a fork."""
    masker = Masker()
    for node in nodes:
        if node.action.name in (*TYPING, INVALID):
            after = [Step(1, node.context.observation, None)] if node.context else []
            steps = (Step(0, node.before.observation, node.action), *after)
            masker.learn_trajectory(Trajectory("", "", node.before.goal, steps))
    return masker


def _typed_by(action: Action) -> set[str]:
    return {each.text.strip() for each in (action, *bundled_actions(action)) if each.name in TYPING}


def _masked_action(action: Action, masker: Masker) -> Action:
    """A password may also be typed key by key, so no single key is kept."""
    is_key = action.name in ("press", "keyboard_press") and len(action.text) == 1
    is_secret = any(text in masker for text in _typed_by(action))
    return hide_typed(action) if is_key or is_secret else masker.value(action)


def _outcome_of(node: TreeNode) -> str:
    if not node.context:
        return ""
    after = node.context.observation
    change = describe_outcome(Transition(node.before, node.action, after))
    return f"{describe_data(after.changes)} {change}".strip()
