"""Noticing what is a waste of a step: a candidate's twin, a move that led nowhere, going in circles."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from foreclick.core.actions import ANSWERS, Action
from foreclick.core.elements import move_key
from foreclick.core.tasks import RESTATE
from foreclick.core.tree import Tree
from foreclick.core.types import Candidate, Context, Observation, Step, Trajectory
from foreclick.safety.words import may_discard

_STEPS_WITHOUT_NEW_STATE = 10
WORTH_REPEATING = ANSWERS | {"noop", "scroll", "scroll_at"}  # They need not change the tree.


def drop_duplicates(candidates: Iterable[Candidate], tree: Tree) -> list[Candidate]:
    """Keep the first of equal candidates, with the sum of their priors. Links to one address are equal."""
    kept: dict[object, Candidate] = {}
    for candidate in candidates:
        key = _destination(candidate.action, tree) or candidate.action
        if (first := kept.setdefault(key, candidate)) is not candidate and first.prior is not None:
            kept[key] = replace(first, prior=first.prior + (candidate.prior or 0))
    return list(kept.values())


def find_futile_moves(context: Context) -> dict[str, Step]:
    """Return, by `move_key`, what was done in this state and changed nothing, or led back to it twice."""
    here, tries, futile = context.observation.parsed.key, Counter[str](), {}
    for step, following in pairwise((*context.since_revised, Step(0, context.observation, None))):
        tree, action = step.observation.parsed, step.action
        if action is None or action.name in WORTH_REPEATING or tree.key != here:
            continue
        if move := move_key(tree, action):
            tries[move] += 1
            after = following.observation
            if tries[move] > 1 or (after.parsed.key == here and not (after.dialogs or after.downloads)):
                futile[move] = step
    return futile


def context_after(context: Context, action: Action, after: Observation) -> Context:
    past = (*context.past, Step(len(context.past), context.observation, action))
    return replace(context, history=(*context.history, action), observation=after, past=past)


def has_effect(step: Step, after: Observation) -> bool:
    """Return whether a step's action did anything to the page or the data, or is one that need not."""
    if (
        after.dialogs
        or after.downloads
        or after.changes
        or (step.action and step.action.name in WORTH_REPEATING)
    ):
        return True
    return after.parsed.key != step.observation.parsed.key


def is_worth_imitating(episode: Trajectory, position: int) -> bool:
    """An episode that was found by search may have steps that came to nothing."""
    step, *later = episode.steps[position : position + 2]
    return not later or has_effect(step, later[0].observation)


def is_stuck(context: Context) -> bool:
    if context.observation.error == RESTATE:
        return False
    pages = (*(step.observation for step in context.since_revised), context.observation)
    states = [seen.parsed.key for seen in pages]
    return set(states[-_STEPS_WITHOUT_NEW_STATE:]) <= set(states[:-_STEPS_WITHOUT_NEW_STATE])


def _destination(action: Action, tree: Tree) -> str:
    if action.name != "click" or len(action.arguments) > 1 or (line := tree.find(action.target)) is None:
        return ""
    node = tree.nodes[line]
    # A link to this page, to an anchor or to a script does whatever its own handler does.
    leaves = node.url.startswith(("/", "http")) and "#" not in node.url and node.url != tree.address
    # Rails gives "Show" and "Destroy" one address, and only the DOM tells their methods apart.
    return node.url if node.role == "link" and leaves and not may_discard(node.name) else ""
