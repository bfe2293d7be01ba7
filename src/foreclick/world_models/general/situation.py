"""An action on its page, as numbers and tokens that mean the same on any site.

The shipped model is fitted to these, so a change to them or to their order needs it trained again.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise
from math import log1p
from typing import get_args

from foreclick.core.actions import Action
from foreclick.core.changes import landmark_phrases
from foreclick.core.page_facts import PageFacts
from foreclick.core.text import split_camel_case, words
from foreclick.core.tree import FIELD_ROLES, Node
from foreclick.core.types import Context
from foreclick.safety.actions import effect_of_action
from foreclick.safety.addresses import is_file
from foreclick.safety.controls import Kind
from foreclick.safety.words import Sense, sense_of
from foreclick.world_models.general.cues import extract_cue
from foreclick.world_models.general.facts import parts_of

_VERBS = (
    {"click", "dblclick"},
    {"fill", "clear"},
    {"select_option"},
    {"press", "keyboard_press"},
    {"go_back", "go_forward", "new_tab", "tab_close", "tab_focus", "restart"},
    {"noop", "scroll", "scroll_at", "focus"},
    {"hover"},
    {"check", "uncheck"},
)
_ROLES = (
    {"link"},
    {"button"},
    {"menuitem"},
    {"tab", "treeitem", "DisclosureTriangle"},
    {"checkbox", "switch", "menuitemcheckbox"},
    {"radio", "option", "menuitemradio"},
    {"textbox", "spinbutton"},
    {"searchbox"},
    {"combobox", "listbox"},
)
_REGIONS = (
    {"dialog", "alertdialog"},
    {"navigation", "banner", "contentinfo"},
    {"form"},
    {"search"},
    {"row"},
    {"menu", "menubar", "tablist", "toolbar"},
)
_STATES = ("expanded", "collapsed", "checked", "unchecked", "pressed", "selected", "disabled")
_PROPERTIES = ("hasPopup", "clickable", "hint", "readonly")
_RECORDS = ("row", "listitem", "article")
_LINES_OF_A_FORM, _LINES_OF_A_RECORD, _MOST_WORDS = 60, 60, 8
_LINES_OF_A_LABEL = 3
_ROUTE = re.compile(r"#!?/")


def label_words(text: str) -> list[str]:
    """Its first words, with "0" for any that has a digit."""
    found = words(split_camel_case(text[:200]))[:_MOST_WORDS]
    return [word if word.isalpha() else "0" for word in found]


class ActionSituation:
    """What is known of one action before it is taken."""

    def __init__(self, context: Context, action: Action) -> None:
        self.tree, self.page = context.observation.parsed, PageFacts(context.observation)
        self.cue = extract_cue(context, action)
        self.rule = effect_of_action(context.observation, action)
        self.line = self.tree.find(action.target)
        self.target = Node("") if self.line is None else self.tree.nodes[self.line]
        self._holders = [] if self.line is None else self.tree.ancestors(self.line)

    @property
    def destination(self) -> str:
        """The address that the link names, if it is one of this site."""
        return self.cue.link.partition("#")[0] if self.cue.link.startswith("/") else ""

    @cached_property
    def control(self) -> Node:
        """The element or, for a label or a heading, the box or the toggle that it stands for."""
        if self.line is None or self.target.states or self.target.role in ("link", "button", *FIELD_ROLES):
            return self.target
        inside, nodes = self.tree.descendants(self.line), self.tree.nodes
        held = (nodes[at] for at in (*self._holders[:1], *inside[:_LINES_OF_A_LABEL]))
        beside = nodes[max(self.line - _LINES_OF_A_LABEL, 0) : inside.stop + _LINES_OF_A_LABEL]
        namesakes = (node for node in beside if node.name == self.cue.name)
        return next((node for node in (*held, *namesakes) if node.states), self.target)

    @cached_property
    def fields(self) -> list[Node]:
        """The fields of the element's form or dialog or, without either, those just before it."""
        if self.line is None:
            return []
        form = self._holder("form", "search", "dialog")
        near = range(max(self.line - _LINES_OF_A_FORM, 0), self.line + 1)
        lines = near if form is None else self.tree.descendants(form)
        return [node for at in lines if (node := self.tree.nodes[at]).role in FIELD_ROLES]

    @cached_property
    def record(self) -> str:
        """The name of the row or the item that the element belongs to."""
        holder = self._holder(*_RECORDS)
        if holder is None or len(lines := self.tree.descendants(holder)) > _LINES_OF_A_RECORD:
            return ""
        nodes = (self.tree.nodes[at] for at in lines)
        names = (e.name for e in nodes if e.role in ("link", "heading", "cell", "rowheader", "StaticText"))
        return next((each for each in names if self.cue.name not in each and any(map(str.isalpha, each))), "")

    @cached_property
    def dialog(self) -> str:
        """The name of the dialog that holds the element, or else its first text."""
        if (holder := self._holder("dialog", "alertdialog")) is None:
            return ""
        lines = (holder, *self.tree.descendants(holder))
        return next(filter(None, (self.tree.nodes[at].name for at in lines)), "")

    @cached_property
    def headings(self) -> list[str]:
        return list(
            islice((node.name for node in self.tree.nodes if node.role == "heading" and node.name), 2)
        )

    @cached_property
    def landmarks(self) -> list[str]:
        return [each for each in landmark_phrases(self.tree) if parts_of(each)]

    @cached_property
    def element_numbers(self) -> list[float]:
        """What a tree with only this element shows too."""
        cue, flags = self.cue, dict(self.target.properties)
        verb, _, role = cue.family.partition(" ")
        return [
            *(verb in verbs for verbs in _VERBS),
            *(role in roles for roles in _ROLES),
            *(state in cue.states for state in _STATES),
            *(flags.get(name, "false") != "false" for name in _PROPERTIES),
            *(sense_of(cue.name) == sense for sense in get_args(Sense)),
            log1p(len(words(cue.name))),
            cue.text == cue.value != "",
            cue.text == "Enter",
            bool(cue.link),
            "?" in cue.link,
            "#" in cue.link,
            bool(_ROUTE.search(cue.link)),
            bool(cue.link) and not self.destination,
            bool(cue.link) and is_file(self.destination.partition("?")[0]),
        ]

    @cached_property
    def page_numbers(self) -> list[float]:
        cue, nodes, fields = self.cue, self.tree.nodes, self.fields
        around = {nodes[at].role for at in self._holders}
        needed = [e for e in fields if "required" in dict(e.properties) or e.name.rstrip(": ").endswith("*")]
        dialogs = [node for node in nodes if node.role in ("dialog", "alertdialog")]
        return [
            *(self.rule.kind == kind for kind in get_args(Kind)),
            *(not around.isdisjoint(roles) for roles in _REGIONS),
            *(cue.last_verb in verbs for verbs in _VERBS[:3]),
            bool(cue.address),
            bool(cue.link) and self.destination == cue.address,
            bool(cue.link) and self.destination.partition("?")[0] == cue.path,
            bool(cue.name) and cue.name.casefold() in cue.title.casefold(),
            any(node.url for node in nodes[1:200]),
            bool(dialogs) and not self.dialog,
            bool(self.record),
            self.control is not self.target,
            log1p(len(fields)),
            log1p(sum(bool(node.value) for node in fields)),
            any(node.role == "searchbox" and node.value for node in fields),
            log1p(sum(not node.value for node in needed)),
            log1p(sum(bool(node.value) for node in needed)),
            any(dict(node.properties).get("invalid", "false") != "false" for node in fields),
            log1p(cue.position),
        ]

    def element_tokens(self) -> Iterator[str]:
        cue, said = self.cue, label_words(self.cue.name)
        gesture, (path, _, query) = cue.family, cue.link.partition("?")
        yield from (gesture, f"{gesture} {' '.join(said[:1])}", f"name {' '.join(said)}")
        yield from (f"first {word}" for word in said[:1])
        yield from (f"word {word}" for word in said)
        yield from (f"pair {one} {two}" for one, two in pairwise(said))
        yield from (f"path {word}" for word in label_words(" ".join(path.split("/")[-2:])))
        yield from (f"query {word}" for word in label_words(query))

    def page_tokens(self) -> Iterator[str]:
        first = " ".join(label_words(self.cue.name)[:1])
        yield from (f"in {role}" for role in self.cue.scope.split())
        yield from (f"here {word}" for word in self.place_words)
        yield from (f"here {word} {first}" for word in self.place_words)
        yield from (f"beside {word}" for word in label_words(self.cue.neighbours))
        yield from (f"field {word}" for node in self.fields[-4:] for word in label_words(node.name)[:2])

    @cached_property
    def place_words(self) -> list[str]:
        """What the page or the dialog says that it is for."""
        last_step = self.cue.path.rstrip("/").rpartition("/")[2]
        return [*label_words(self.dialog or self.cue.title)[:2], *label_words(last_step)[:2]]

    def _holder(self, *roles: str) -> int | None:
        return next((at for at in self._holders if self.tree.nodes[at].role in roles), None)
