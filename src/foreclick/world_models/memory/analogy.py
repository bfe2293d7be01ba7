"""Guessing an outcome: from one that is remembered, or from what any page would do."""

import re
from collections.abc import Iterator
from urllib.parse import quote_plus

from foreclick.core.actions import NAVIGATIONS
from foreclick.core.changes import LINK_ROLES, Effect, phrase
from foreclick.core.tree import FIELD_ROLES, Node
from foreclick.world_models.memory.cues import Cue
from foreclick.world_models.memory.recall import MemoryEntry, RememberedOutcome

_SHORTEST_SWAP = 3
_TOGGLED = {
    "expanded": ("expanded", "false"),
    "collapsed": ("expanded", "true"),
    "checked": ("checked", "false"),
    "unchecked": ("checked", "true"),
}


def guess_outcome(cue: Cue) -> RememberedOutcome:
    """Return what such an action does on any page, by its element's role and state alone."""
    target = Node(cue.role, cue.name)
    toggled = tuple(_TOGGLED[state] for state in cue.states if state in _TOGGLED)
    if cue.role == "missing" or "disabled" in cue.states or f"{cue.verb}ed" in cue.states:
        return _staying(cue, "stays")
    if cue.verb in ("fill", "select_option"):
        return _staying(cue, "stays" if cue.text == cue.value else "changes", target._replace(value=cue.text))
    if cue.verb in ("click", "check", "uncheck") and toggled:
        return _staying(cue, "changes", target._replace(properties=toggled))
    if cue.verb in NAVIGATIONS or (cue.verb == "click" and (cue.link or cue.role in LINK_ROLES)):
        return RememberedOutcome("opens", cue.name, cue.link.partition("#")[0], ())
    if cue.text == "Enter" or (cue.verb == "click" and cue.role not in FIELD_ROLES):
        return _staying(cue, "changes", target, *(Node("textbox", *field) for field in cue.fields[:2]))
    return _staying(cue, "changes" if cue.verb == "clear" and cue.value else "stays")


def _staying(cue: Cue, effect: Effect, *shown: Node) -> RememberedOutcome:
    return RememberedOutcome(effect, cue.title, cue.address, tuple(filter(None, map(phrase, shown))))


def adapt_outcome(old: MemoryEntry, cue: Cue) -> RememberedOutcome:
    """Adapt a remembered outcome to a new cue: whatever in it repeated the old cue repeats the new one."""
    was, outcome = old.cue, old.outcome
    swaps = {before: now for before, now in _text_pairs(was, cue) if len(before) >= _SHORTEST_SWAP and now}
    phrases = tuple(_swap(each, swaps) for each in outcome.phrases)
    if outcome.effect != "opens":
        return RememberedOutcome(outcome.effect, cue.title, cue.address, phrases)
    title = cue.title if outcome.title == was.title else _swap(outcome.title, swaps)
    return RememberedOutcome("opens", title, _address(outcome.address, was, cue, swaps), phrases)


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
