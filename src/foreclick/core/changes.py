"""What an action did: the kind of outcome, the lines that are new, and both in a few sentences."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from foreclick.core.actions import INVALID, NAVIGATIONS, Action
from foreclick.core.cache import LINES, cached
from foreclick.core.text import clip
from foreclick.core.tree import ROOT, Node, Tree
from foreclick.core.types import Observation, Transition

Kind = Literal["link", "submit", "in-page", "no change"]
KINDS: tuple[Kind, ...] = ("link", "submit", "in-page", "no change")
Effect = Literal["opens", "changes", "stays"]
EFFECTS: tuple[Effect, ...] = ("opens", "changes", "stays")

LINK_ROLES = frozenset({"link", "menuitem", "tab"})
_PHRASE_CHARS = 60
_TITLE_CHARS = 90
_DESCRIBED_CHARS = 160
_AFTER_AN_ADDRESS = re.compile(r'[\s"].*')  # A reader takes an address to end at these marks.
_NO_CHANGE = re.compile(
    r"\bnothing (?:will )?(?:change|happen)|\bno (?:visible )?(?:change|effect)"
    r"|\b(?:page|state) (?:is|remains?|stays) (?:unchanged|the same)|\bpage (?:does|will) not change",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r'(?:"[^"]*"|[^"])*?[.!?](?=\s|$)')


def first_sentence(prediction: str) -> str:
    return found[0] if (found := _SENTENCE.match(prediction)) else prediction


def says_nothing_changes(prediction: str) -> bool:
    """Return whether any model's prediction begins by saying that the page stays as it is."""
    return bool(_NO_CHANGE.search(first_sentence(prediction)))


def effect_of(before: Tree, after: Tree) -> Effect:
    return "stays" if before.key == after.key else effect_of_leaving(before, after)


def effect_of_leaving(before: Tree, after: Tree) -> Effect:
    """As `effect_of`, for trees known to be of different states. It reads only their first lines."""
    return "changes" if (before.address, before.title) == (after.address, after.title) else "opens"


def outcome_kind(transition: Transition) -> Kind:
    effect = effect_of(transition.before.parsed, transition.after.parsed)
    return kind_of(effect, transition.action, transition.before.target_of(transition.action))


def kind_of(effect: Effect, action: Action, target: Node | None) -> Kind:
    """Classify an outcome. A new page is a "link" if the action named where to go, else a "submit"."""
    if effect != "opens":
        return "no change" if effect == "stays" else "in-page"
    followed = target is not None and target.role in LINK_ROLES
    return "link" if followed or action.name in NAVIGATIONS else "submit"


def quote(text: str, limit: int) -> str:
    """Put a page's text in double quotes, cut at `limit` or at its own first. Empty if nothing is left."""
    return next(iter(_quotations(text, limit)), "")


def _quotations(text: str, limit: int) -> list[str]:
    """One for each stretch between the text's own double quotes, which would else seem to end it."""
    if '"' not in (text := clip(text, limit)):
        return [f'"{text}"'] if text else []
    pieces = [each.strip() for each in text.split('"') if _has_word(each)]
    return [f'"{each}"' if at else f'"{each.removesuffix("…")}…"' for at, each in enumerate(pieces)]


def _has_word(text: str) -> bool:
    return any(map(str.isalnum, text))


@cached(LINES)
def phrase(node: Node) -> str:
    """A line as a person would mention it; empty when there is nothing to mention."""
    name, value = quote(node.name, _PHRASE_CHARS), quote(node.value, _PHRASE_CHARS)
    if node.role == ROOT or not (value or node.states or _has_word(name)):
        return ""
    subject = name or f"a {node.role}"
    return f"{subject} set to {value}" if value else " ".join((subject, *node.states))


def _phrases(nodes: Iterable[Node]) -> Iterator[str]:
    """Each line's phrase, and after it what a double quote in its name cut off."""
    for node in nodes:
        if said := phrase(node):
            yield said
            if '"' in node.name:
                yield from _quotations(node.name, _PHRASE_CHARS)[1:]


@cached(LINES)
def visible_part(node: Node) -> Node:
    """The line without its address and the properties that a reader cannot see."""
    states = tuple(pair for pair in node.properties if Node("", properties=(pair,)).states)
    return Node(node.role, node.name, node.value, properties=states)


def is_landmark(node: Node) -> bool:
    """Whether it is a heading or a filled field, which say most about where one is."""
    return bool(node.value) or node.role == "heading"


def _salient_phrases(nodes: Iterable[Node]) -> list[str]:
    """Each phrase once: landmarks first, then the rest in page order."""
    ranked = sorted(nodes, key=lambda node: not is_landmark(node))
    return list(dict.fromkeys(_phrases(ranked)))


def landmark_phrases(tree: Tree) -> list[str]:
    return _salient_phrases(filter(is_landmark, tree.nodes))


def new_phrases(before: Tree, after: Tree) -> list[str]:
    """What `after` shows and `before` did not or, failing that, what it shows more often."""
    added = _salient_phrases(Counter(after.nodes) - Counter(before.nodes))
    known = set(_phrases(before.nodes))
    return [each for each in added if each not in known] or added


def describe(effect: Effect, title: str, address: str, phrases: Sequence[str]) -> str:
    """Word an outcome, in the form that the true change and the built-in world models share."""
    parts = quote(title, _TITLE_CHARS), clip(_AFTER_AN_ADDRESS.sub("…", address), _TITLE_CHARS)
    where = " at ".join(filter(None, parts))
    opening, lead = {
        "opens": (f"Opens {where or 'another page'}.", "It shows"),
        "changes": (f"Stays on {where or 'this page'}, which changes.", "It now shows"),
        "stays": (f"Nothing changes on {where or 'this page'}.", "It still shows"),
    }[effect]
    return f"{opening} {lead} {', '.join(phrases)}." if phrases else opening


def describe_change(transition: Transition) -> str:
    """The true change, in one or two sentences."""
    before, after = transition.before.parsed, transition.after.parsed
    effect = effect_of(before, after)
    phrases = landmark_phrases(after) if effect == "stays" else new_phrases(before, after)
    return describe(effect, after.title, after.address, within(phrases, _DESCRIBED_CHARS))


def describe_outcome(transition: Transition) -> str:
    """As `describe_change`, for any action that was just taken: also one that failed, or only answers."""
    action, after = transition.action, transition.after
    if not action.reaches_page:
        return describe_no_effect(action, transition.before.parsed)
    return f"{describe_change(transition)} {describe_failure(after)}".rstrip()


def describe_failure(after: Observation) -> str:
    """Say why the action failed, if it did. Double quotes are kept for what the next page shows."""
    # A blocked write is in the tree already, and is no fault of the action.
    error = "" if after.blocked else after.error.strip().replace('"', "'")
    return error and f"The action fails: {error}"


def describe_no_effect(action: Action, tree: Tree) -> str:
    """Word the outcome of an action that reaches no element of this page."""
    if action.name == INVALID:
        why = "This is not a valid action."
    else:
        why = f"The page has no element {action.target}." if action.target else "This only answers the user."
    return f"{why} {describe('stays', tree.title, tree.address, ())}"


def within(phrases: Iterable[str], limit: int) -> list[str]:
    """The first phrases that fit in `limit` characters, leaving out any that an earlier one contains."""
    kept: list[str] = []
    for each in phrases:
        if any(each.strip('"') in earlier for earlier in kept):
            continue
        limit -= len(each) + 2
        if limit < 0:
            break
        kept.append(each)
    return kept
