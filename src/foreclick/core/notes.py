"""What a policy noted at each step, and fitting those notes into a prompt."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from foreclick.core.text import legible
from foreclick.core.types import Candidate, Step

_OLDER_ACTIONS_SHARE = 0.25
_LEAST_NOTE_CHARS = 20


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
