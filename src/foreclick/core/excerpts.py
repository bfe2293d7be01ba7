"""Fitting a page, and a policy's notes on earlier pages, into a prompt. Every cut is marked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from foreclick.core.actions import Action
from foreclick.core.text import clip, legible, words
from foreclick.core.tree import FIELD_ROLES, Tree
from foreclick.core.types import Candidate, Observation, Step

CUT = "…"
MIN_CHARS = 40

_CUT_CHARS = len(CUT) + 1
_MOST_CUTS = 2  # One before the lines around the target, and one after.
_NEAR = 8
_ROLE_WORTH = {**dict.fromkeys((*FIELD_ROLES, "alert"), 0.06), "heading": 0.04, "button": 0.02, "link": 0.01}
_OLDER_ACTIONS_SHARE = 0.25
_LEAST_NOTE_CHARS = 20


def around_target(observation: Observation, action: Action, max_chars: int) -> str:
    """Return the lines around the action's element, or the top of the page, in `max_chars` characters."""
    tree = observation.parsed
    return _excerpt(tree, tree.find(action.target) or 0, max_chars)


def around_targets(observation: Observation, actions: Iterable[Action], max_chars: int) -> str:
    """The lines around each action's target, whatever the actions' order. With too little room, the top."""
    tree = observation.parsed
    centres = sorted({tree.find(action.target) or 0 for action in actions})
    if len(centres) == 1:
        return _excerpt(tree, centres[0], max_chars)
    lines = _lines_of(tree)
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
    lines = _lines_of(tree)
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


def keep_notes(kept: Sequence[Candidate], written: Iterable[str]) -> list[Candidate]:
    """Give every candidate the texts that are not the thought of one, so that no choice loses them."""
    thoughts = {each.thought for each in kept}
    texts = (*(each.notes for each in kept), *written)
    notes = "\n".join(dict.fromkeys(text for text in texts if text and text not in thoughts))
    return [replace(each, notes=notes) for each in kept]


def notes_at(step: Step) -> str:
    """One line: the thought behind the action, then all else that the policy wrote on that page."""
    candidates = step.decision.candidates if step.decision else ()
    texts = (step.thought, *(each.notes for each in candidates), *(each.thought for each in candidates))
    thought, *others = dict.fromkeys(map(legible, texts))
    also = " | ".join(filter(None, others))
    return f"{thought} (Also noted there: {also})".lstrip() if also else thought


def fit_past(steps: Sequence[tuple[str, str]], room: int) -> list[str]:
    """A line for each action and its notes, in about `room` characters. The oldest notes are cut first."""
    lines: list[str] = []
    older, reserve = sum(len(done) + 1 for done, _ in steps), int(room * _OLDER_ACTIONS_SHARE)
    is_cut = False
    for done, notes in reversed(steps):
        older -= len(done) + 1
        if (room := room - len(done) - 1) < 0:
            lines.append(f"({len(steps) - len(lines)} earlier steps)")
            break
        shown = "" if is_cut else shorten(notes, room - min(older, reserve) - len(": "))
        is_cut = is_cut or shown != notes
        lines.append(f"{done}: {shown}" if shown else done)
        room -= len(lines[-1]) - len(done)
    return lines[::-1]


def shorten(notes: str, limit: int) -> str:
    """Cut the middle out, since a thought often ends with its finding."""
    if len(notes) <= limit:
        return notes
    half = (limit - 1) // 2
    return f"{notes[:half]}…{notes[-half:]}" if limit >= _LEAST_NOTE_CHARS else ""


def _excerpt(tree: Tree, centre: int, max_chars: int) -> str:
    if max_chars < MIN_CHARS:
        raise ValueError(f"An excerpt needs at least {MIN_CHARS} characters, not {max_chars}.")
    lines = _lines_of(tree)
    if len(whole := "\n".join(lines)) <= max_chars:
        return whole
    room = max_chars - _MOST_CUTS * _CUT_CHARS
    kept = _essentials(lines, centre, room)
    room -= _size(kept.values())
    kept |= {line: lines[line] for line in _neighbours(lines, [centre], room)}
    return "\n".join(_with_cuts(kept, len(lines)))


def _lines_of(tree: Tree) -> list[str]:
    parts = zip(tree.depths, tree.ids, tree.nodes, strict=True)
    return ["\t" * depth + (f"[{label}] {node}" if label else str(node)) for depth, label, node in parts]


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
