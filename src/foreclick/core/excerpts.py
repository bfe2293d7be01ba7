"""The part of a tree that fits a prompt: whole lines around the element acted on, with every cut marked."""

from collections import Counter
from collections.abc import Iterable, Iterator

from foreclick.core.actions import Action
from foreclick.core.text import clip, words
from foreclick.core.tree import FIELD_ROLES, Tree
from foreclick.core.types import Observation

CUT = "…"
MIN_CHARS = 40

_CUT_CHARS = len(CUT) + 1
_MOST_CUTS = 2  # One before the lines around the target, and one after.
_NEAR = 8
_ROLE_WORTH = {**dict.fromkeys((*FIELD_ROLES, "alert"), 0.06), "heading": 0.04, "button": 0.02, "link": 0.01}


def around_target(observation: Observation, action: Action, max_chars: int) -> str:
    """At most `max_chars` characters. An action without a target gets the top of the page."""
    tree = observation.parsed
    return _excerpt(tree, tree.find(action.target) or 0, max_chars)


def around_targets(observation: Observation, actions: Iterable[Action], max_chars: int) -> str:
    """The lines around each action's target, whatever the actions' order. With too little room, the top."""
    tree = observation.parsed
    centres = sorted({tree.find(action.target) or 0 for action in actions})
    if len(centres) == 1:
        return _excerpt(tree, centres[0], max_chars)
    lines = [_spelled(tree, line) for line in range(len(tree.nodes))]
    essential = {0, *centres}
    room = max_chars - len(essential) * _CUT_CHARS
    if _size(lines) - 1 <= max_chars or room // len(essential) < MIN_CHARS:
        return _excerpt(tree, 0, max_chars)
    kept = {line: lines[line] for line in essential}
    if _size(kept.values()) > room:
        kept = {line: clip(lines[line].lstrip(), room // len(essential) - 1) for line in essential}
    kept |= {line: lines[line] for line in _neighbours(lines, centres, room - _size(kept.values()))}
    return "\n".join(_with_cuts(kept, len(lines)))


def for_goal(observation: Observation, goal: str, max_chars: int) -> str:
    """The lines that share rare words with the goal, and their neighbours. Then fields and controls."""
    tree = observation.parsed
    lines = [_spelled(tree, line) for line in range(len(tree.nodes))]
    if _size(lines) <= max_chars or max_chars < MIN_CHARS:
        return _excerpt(tree, 0, max(max_chars, MIN_CHARS))
    wanted = set(words(goal))
    shared = [wanted.intersection(words(f"{node.name} {node.value}")) for node in tree.nodes]
    counts = Counter(word for each in shared for word in each)
    own = [sum(1 / counts[word] for word in each) for each in shared]

    def worth(line: int) -> float:
        node, near = tree.nodes[line], range(max(line - _NEAR, 0), min(line + _NEAR + 1, len(lines)))
        beside = max(own[each] / (1 + abs(each - line)) for each in near)
        return beside + _ROLE_WORTH.get(node.role, 0) if node.name or node.role in FIELD_ROLES else beside / 4

    kept = {0: clip(lines[0], max_chars // 4)}
    room = max_chars - _size(kept.values()) - _CUT_CHARS
    for line in sorted(range(1, len(lines)), key=lambda line: -worth(line)):
        if (size := len(text := clip(lines[line], max_chars // 4)) + 1 + _CUT_CHARS) <= room:
            kept[line], room = text, room - size
    return "\n".join(_with_cuts(kept, len(lines)))


def from_top(observation: Observation, max_chars: int) -> str:
    return _excerpt(observation.parsed, 0, max_chars)


def _excerpt(tree: Tree, centre: int, max_chars: int) -> str:
    if max_chars < MIN_CHARS:
        raise ValueError(f"An excerpt needs at least {MIN_CHARS} characters, not {max_chars}.")
    lines = [_spelled(tree, line) for line in range(len(tree.nodes))]
    if len(whole := "\n".join(lines)) <= max_chars:
        return whole
    room = max_chars - _MOST_CUTS * _CUT_CHARS
    kept = _essentials(lines, centre, room)
    room -= _size(kept.values())
    kept |= {line: lines[line] for line in _neighbours(lines, [centre], room)}
    return "\n".join(_with_cuts(kept, len(lines)))


def _spelled(tree: Tree, line: int) -> str:
    label = f"[{tree.ids[line]}] " if tree.ids[line] else ""
    return "\t" * tree.depths[line] + label + str(tree.nodes[line])


def _size(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _essentials(lines: list[str], centre: int, room: int) -> dict[int, str]:
    """The root and the target. They are shortened only when they do not fit by themselves."""
    kept = {line: lines[line] for line in (0, centre)}
    if _size(kept.values()) <= room:
        return kept
    shorter, longer = sorted((0, centre), key=lambda line: len(lines[line].lstrip()))
    first = {shorter: clip(lines[shorter].lstrip(), room // 2 - 1)} if centre else {}
    return first | {longer: clip(lines[longer].lstrip(), room - _size(first.values()) - 1)}


def _neighbours(lines: list[str], centres: list[int], room: int) -> Iterator[int]:
    """Outwards from each centre, a line from each side in turn. A side ends at a line that does not fit."""
    sides = [iter(side) for at in centres for side in (range(at + 1, len(lines)), range(at - 1, 0, -1))]
    taken = set(centres)
    while sides:
        side = sides.pop(0)
        line = next(side, None)
        if line is not None and line not in taken and len(lines[line]) < room:
            room -= len(lines[line]) + 1
            sides.append(side)
            taken.add(line)
            yield line


def _with_cuts(kept: dict[int, str], total: int) -> Iterator[str]:
    for line in sorted(kept):
        yield kept[line]
        if line + 1 < total and line + 1 not in kept:
            yield CUT
