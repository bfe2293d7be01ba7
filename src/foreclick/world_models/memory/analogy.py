"""Adapting a remembered outcome to a new situation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote_plus

from foreclick.world_models.general.cues import Cue
from foreclick.world_models.memory.entries import MemoryEntry, RememberedOutcome

_SHORTEST_SWAP = 3


def adapt_outcome(old: MemoryEntry, cue: Cue) -> RememberedOutcome:
    """Adapt a remembered outcome to a new cue: whatever in it repeated the old cue repeats the new one."""
    was, outcome = old.cue, old.outcome
    swaps = {before: now for before, now in _text_pairs(was, cue) if len(before) >= _SHORTEST_SWAP and now}
    if all(before == now for before, now in swaps.items()):
        swaps = {}
    else:
        phrases, gone = (
            tuple(_swap(each, swaps) for each in part) for part in (outcome.phrases, outcome.gone)
        )
        outcome = replace(outcome, phrases=phrases, gone=gone)
    if outcome.effect != "opens":
        return replace(outcome, title=cue.title, address=cue.address)
    title = cue.title if outcome.title == was.title else _swap(outcome.title, swaps)
    return replace(outcome, title=title, address=_address(outcome.address, was, cue, swaps))


def _text_pairs(was: Cue, cue: Cue) -> Iterator[tuple[str, str]]:
    """Weakest first, so that a later pair overrules an earlier one."""
    yield _differing(was.title, cue.title, " ")
    yield _differing(was.name, cue.name, " ")
    yield was.name, cue.name
    fields = list(cue.fields)
    for name, value in was.fields:
        if twin := next((field for field in fields if field[0] == name), None):
            fields.remove(twin)
            yield value, twin[1]
    yield was.text, cue.text


def _address(address: str, was: Cue, cue: Cue, swaps: dict[str, str]) -> str:
    if was.link and cue.link and address == was.link.partition("#")[0]:
        return cue.link.partition("#")[0]
    spelled = {quote_plus(before): quote_plus(now) for before, now in swaps.items()}
    for before, now in (_differing(was.path, cue.path, "/"), _differing(was.link, cue.link, "/")):
        if before and now:
            spelled[before] = now
    return _swap(address, spelled)


def _differing(old: str, new: str, separator: str) -> tuple[str, str]:
    """What is left of two texts without the parts that they start and end with alike."""
    old_parts, new_parts = old.split(separator), new.split(separator)
    for end in (0, -1):
        while old_parts and new_parts and old_parts[end] == new_parts[end]:
            del old_parts[end], new_parts[end]
    return separator.join(old_parts), separator.join(new_parts)


def _swap(text: str, swaps: dict[str, str]) -> str:
    present = sorted((before for before in swaps if before in text), key=len, reverse=True)
    if all(swaps[before] == before for before in present):
        return text
    whole_words = rf"(?<![^\W_])(?:{'|'.join(map(re.escape, present))})(?![^\W_])"
    return re.sub(whole_words, lambda found: swaps[found[0]], text)
