"""The facts that are worth a thought on any site, and the numbers that speak for each.

The shipped model is fitted to these, so a change to them or to their order needs it trained again.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, get_args
from urllib.parse import unquote_plus

import numpy as np

from foreclick.core.changes import LINK_ROLES, phrase
from foreclick.core.page_facts import has_words
from foreclick.core.text import words
from foreclick.core.tree import Node
from foreclick.safety.masker import has_mask
from foreclick.safety.words import verb_of
from foreclick.world_models.general.facts import (
    FACT_KINDS,
    Fact,
    address_fact,
    parts_of,
    quotable,
    shows,
    title_fact,
)
from foreclick.world_models.general.network import KINDS_OF_OUTCOME, OUTCOMES, Numbers
from foreclick.world_models.general.situation import ActionSituation

# Where a fact's words come from.
Basis = Literal[
    "name", "noun", "link", "slug", "here", "path", "above", "typed", "field", "record", "heading", "element",
    "retitled", "prefixed",
]  # fmt: skip
_BASES: tuple[Basis, ...] = get_args(Basis)
_TOGGLED = {"true": "false", "false": "true"}
_TITLE_PARTS = re.compile(r"( [-|·•/\u2013\u2014\u2039\u203a»] | :: |: | \[)")
_COUNT = re.compile(r"\s*\( ?\d[^()]*\)$|\s+[\d,.]+k?$|^[\d,]+ |\s*\[.\]$|\W+$|^\W+")
_LINKING_WORDS = re.compile(r"^(?:(?:a|an|the|new|this|my|your|all|to|of|for|as) )+", re.IGNORECASE)
_POSITIONS = {fact: at for at, fact in enumerate(OUTCOMES)}
_MOST_TYPED, _LEAST_CHANCE_OF_A_WORD = 3, 0.1


class Guesses:
    """The facts that the action and the page suggest. `chances` are the network's."""

    def __init__(self, situation: ActionSituation, chances: Numbers) -> None:
        self.situation, self.chances = situation, chances
        self._bases: dict[Fact, set[Basis]] = defaultdict(set)
        for basis, fact in _suggestions(situation):
            if fact.text and (fact.kind != "shows" or parts_of(fact.text)):
                self._bases[fact].add(basis)
        self._given: dict[Fact, int] = {}
        usual = zip(OUTCOMES[KINDS_OF_OUTCOME:], chances[KINDS_OF_OUTCOME:], strict=True)
        likely = (fact for fact, chance in usual if chance > _LEAST_CHANCE_OF_A_WORD and self.is_new(fact))
        self.facts = list(dict.fromkeys([*OUTCOMES[:KINDS_OF_OUTCOME], *self._bases, *likely]))
        cue = situation.cue
        self._own_words = set(words(f"{cue.name} {cue.text} {unquote_plus(cue.link)}"))

    def rows(self, facts: Sequence[Fact]) -> Numbers:
        """One row of features for each fact, which need not be among those suggested."""
        situation = self.situation
        shared = [*self.chances[:KINDS_OF_OUTCOME], *situation.element_numbers, *situation.page_numbers]
        own = np.array(list(map(self._features, facts)), np.float32)
        return np.hstack([own, np.tile(np.array(shared, np.float32), (len(facts), 1))])

    @property
    def obvious(self) -> list[Fact]:
        """What anyone would expect: that a link leads to its address, and that a field or a box changes."""
        own = shows(self.situation.cue.name)
        return [fact for fact, bases in self._bases.items() if bases & {"link", "element"} and fact != own]

    def is_new(self, fact: Fact) -> bool:
        """Whether neither the page nor the action gives it away."""
        if fact.kind in ("effect", "gone", "flag") or fact.text.endswith((" something", " files")):
            return False
        page, (kind, text) = self.situation.page, fact
        if self._times_shown(fact) or self._bases.get(fact, set()) & {"link", "element"}:
            return False
        if kind == "address":
            return not page.has_address(text)
        quoted = next(filter(None, (parts_of(text) or ())[1::-1]), "") if kind == "shows" else text
        return kind in ("event", "data") or not (
            page.has_words(quoted) or has_words(self.situation.cue.text, quoted)
        )

    def _features(self, fact: Fact) -> list[float]:
        bases, said, position = self._bases.get(fact, ()), words(fact.text), _POSITIONS.get(fact)
        _, value, states = (fact.kind == "shows" and parts_of(fact.text)) or ("", "", "")
        return [
            *(fact.kind == kind for kind in FACT_KINDS),
            *(basis in bases for basis in _BASES),
            -1 if position is None else min(position, KINDS_OF_OUTCOME),
            -1 if position is None else self.chances[position],
            self._times_shown(fact),
            len(said),
            sum(word in self._own_words for word in said) / (len(said) or 1),
            sum(not word.isalpha() for word in said),
            bool(value),
            bool(states),
            fact.text.endswith(("…", '…"')),
        ]

    def _times_shown(self, fact: Fact) -> int:
        if fact not in self._given:
            page, (kind, text) = self.situation.page, fact
            if kind == "shows" and (parts := parts_of(text)):
                text = parts[1] or parts[0]
            is_text = kind in ("shows", "title", "gone") and bool(text)
            self._given[fact] = (
                page.count(text) if is_text else int(kind == "address" and bool(page.is_at(text)))
            )
        return self._given[fact]


def _suggestions(situation: ActionSituation) -> Iterator[tuple[Basis, Fact]]:
    cue = situation.cue
    for basis, text in _texts(situation):
        yield basis, shows(text)
        if basis not in ("heading", "slug"):
            yield basis, title_fact(text)
    yield from ((basis, title_fact(title)) for basis, title in _titles(situation))
    yield from ((basis, address_fact(address)) for basis, address in _addresses(situation))
    yield from (("element", Fact("shows", phrase(node))) for node in _changed_elements(situation))
    if cue.verb in ("click", "press"):
        typed = [node for node in situation.fields if node.role == "searchbox" and node.value]
        yield from (("field", Fact("shows", phrase(node))) for node in typed[-1:])
        yield "name", Fact("gone", quotable(cue.name))
        yield "record", Fact("gone", quotable(situation.record))
        yield "heading", Fact("gone", quotable(situation.dialog))


def _texts(situation: ActionSituation) -> Iterator[tuple[Basis, str]]:
    """Words that may come back in the next title, or on the next page."""
    cue = situation.cue
    name = _COUNT.sub("", cue.name)
    yield "name", name
    if verb := verb_of(name):  # "Add a new page" leads to something about a page.
        yield "noun", _LINKING_WORDS.sub("", " ".join(name.split()[len(verb.split()) :]))
    steps = unquote_plus(situation.destination.partition("?")[0]).strip("/").split("/")
    yield from (
        ("slug", " ".join(said)) for e in steps[-1:] if "".join(said := words(e.split(".")[0])).isalpha()
    )
    yield "record", situation.record
    yield from (("heading", each) for each in situation.headings[:1])
    if cue.verb in ("click", "press"):
        typed = [node.value for node in situation.fields if node.value and node.role != "combobox"]
        entered = [value for _, value in cue.fields[:1] if cue.text == "Enter"]
        yield from (("typed", each) for each in (*entered, *typed[:_MOST_TYPED]) if not has_mask(each))
    elif cue.verb == "select_option":
        yield "typed", cue.text


def _titles(situation: ActionSituation) -> Iterator[tuple[Basis, str]]:
    """Most sites build every title in one way, from the page's name and their own."""
    cue, name = situation.cue, _COUNT.sub("", situation.cue.name)
    yield "here", cue.title
    if name and cue.role in LINK_ROLES and len(parts := _TITLE_PARTS.split(cue.title)) > 1:
        names = {node.name for node in situation.tree.nodes if node.role in ("link", "heading")}
        # Where this page is titled as its link is named, the next one will be too.
        yield "retitled" if parts[0] in names else "prefixed", "".join((name, *parts[1:]))
        if parts[-1] in situation.headings:
            yield "retitled", "".join((*parts[:-1], name))


def _addresses(situation: ActionSituation) -> Iterator[tuple[Basis, str]]:
    cue = situation.cue
    yield "link", situation.destination
    yield "slug", situation.destination.partition("?")[0]
    yield "here", cue.address
    yield "path", cue.path
    if not situation.destination and cue.verb in ("click", "press"):
        steps, slash = cue.path.rstrip("/").split("/"), "/" * cue.path.endswith("/")
        yield from (("above", "/".join(steps[:-up]) + slash) for up in (1, 2) if len(steps) > up + 1)


def _changed_elements(situation: ActionSituation) -> Iterator[Node]:
    cue, target, control = situation.cue, situation.target, situation.control
    if cue.verb == "fill" and dict(target.properties).get("readonly") != "true":
        yield target._replace(value=cue.text)
    elif cue.verb == "select_option" and situation.line is not None:
        inside = (situation.tree.nodes[at] for at in situation.tree.descendants(situation.line))
        options = [node.name for node in inside if node.role == "option"]
        if cue.text in options or not options:  # Some trees list no options.
            yield from (target._replace(value=cue.text), with_toggled_state(Node("option", cue.text)))
    elif cue.verb in ("check", "uncheck"):
        yield control._replace(properties=(("checked", str(cue.verb == "check").lower()),))
    elif (cue.verb == "click" and target.role and not target.value) or (
        cue.verb == "hover" and "collapsed" in control.states
    ):
        yield with_toggled_state(control)


def with_toggled_state(node: Node) -> Node:
    """The element as a click leaves it, if that only switches it."""
    flags = dict(node.properties)
    if node.role in ("tab", "option"):
        flags["selected"] = "true"
    elif node.role == "radio" or (node.role == "checkbox" and "checked" not in flags):
        flags["checked"] = "true"
    elif name := next((each for each in ("checked", "expanded", "pressed") if each in flags), None):
        flags[name] = _TOGGLED.get(flags[name], "true")
    return node._replace(properties=tuple(sorted(flags.items())))
