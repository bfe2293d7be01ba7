"""Which writes have been found, and which controls may lead to new ones. It reads only what is stored."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from heapq import nlargest
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from foreclick.core.actions import Action
from foreclick.core.tree import Node, Tree
from foreclick.core.types import Observation
from foreclick.exploration.kinds import template_of
from foreclick.exploration.moves import Plan
from foreclick.exploration.variation import skeleton
from foreclick.safety.sessions import signs_out
from foreclick.safety.words import (
    is_adding,
    is_altering,
    is_removing,
    is_search,
    is_title,
    plain,
    sense_of,
    verb_of,
)

Intent = Literal[
    "removes",
    "opens",  # It makes or edits a record, usually through a form.
    "acts",  # It saves, sends or marks something.
    "shows",  # It may show other controls, as a menu does.
    "",
]

DIALOGS = ("dialog", "alertdialog")
_PRESSED = frozenset({"button", "link", "menuitem", "tab", "DisclosureTriangle"})
_ACTING = ("commits", "sends", "at once", "marks", "saves", "begins", "agrees")
_REMOVING_ADDRESS = re.compile(r"[/=_-](?:delete|remove|destroy|trash)(?=$|[/?&#.])", re.IGNORECASE)
_OPENING_ADDRESS = re.compile(r"[/=_-](?:new|add|create|edit|update|change)(?=$|[/?&#.])", re.IGNORECASE)
_CONTAINERS = frozenset({"form", "list", "heading", "table", "rowgroup", "group", "region", "main"})
_ARRANGES = re.compile(r"move (?:up|down|left|right)")
_MANAGES = re.compile(r"\b(?:admin\w*|manage\w*|config\w*|options|actions|more|menu|account)\b")
_WEIGHTS: dict[Intent, float] = {"removes": 0.95, "opens": 0.9, "acts": 0.85, "shows": 0.3, "": 0}
_WEIGHT_OF_A_FORM, _WRITES_A_VISIT = 0.7, 3


@lru_cache(maxsize=50_000)
def intent_of(node: Node) -> Intent:
    """What a control's name or address says that it is for."""
    flags = dict(node.properties)
    if node.role == "switch" or (node.role == "textbox" and is_adding(node.name)):
        return "acts"
    if not (node.role in _PRESSED or "clickable" in flags) or signs_out(node.name, node.url):
        return "shows" if "hoverable" in flags and skeleton(node.name) == node.name else ""
    name = "" if node.role != "button" and is_title(node.name) else node.name
    if sense_of(name) == "reads" or plain(name).startswith(("sign ", "log ")):
        return ""
    if is_removing(name) or _REMOVING_ADDRESS.search(node.url):
        return "removes"
    if _ARRANGES.fullmatch(plain(name)):
        return ""
    if is_adding(name, is_verb=node.role != "link") or is_altering(name):
        return "opens"
    if "expanded" in flags or "hasPopup" in flags:
        return "shows" if flags.get("expanded") != "true" else ""
    if sense_of(name) in _ACTING:
        return "acts"
    if _OPENING_ADDRESS.search(node.url):
        return "opens"
    is_unknown = node.role != "link" and node.role not in _CONTAINERS and sense_of(name) == "unknown"
    return "shows" if is_unknown or _MANAGES.search(plain(name)) else ""


def lines_in_reach(tree: Tree) -> range:
    """Those of the topmost modal dialog, or else all."""
    for line in reversed(range(len(tree.nodes))):
        node = tree.nodes[line]
        if (
            node.role in DIALOGS
            and ("modal", "true") in node.properties
            and (inside := tree.descendants(line))
        ):
            return inside
    return range(len(tree.nodes))


def control_kind(tree: Tree, action: Action) -> str:
    """Such as "click button delete". The rest of a name is left out, since it often names a record."""
    if (line := tree.find(action.target)) is None:
        return action.name
    return f"{action.name} {tree.nodes[line].role} {verb_of(tree.nodes[line].name)}".rstrip()


def sent_write_kind(tree: Tree, action: Action) -> str:
    """Where the data cannot be read, the kind of page stands for the tables."""
    return f"{control_kind(tree, action)} on {template_of(tree.root.url)}"


class ControlLead(NamedTuple):
    """A control as the search knows it. Those with one `key` do the same, and those of a `family` may."""

    key: str
    name: str
    family: str
    weight: float


class WriteSearch:
    """Counts distinct writes, and values each control by how likely it is to give another.

    `sent` has the kinds of write that were seen to be sent, on a site that does not report its changes.
    `misses` counts, by key, the controls that could not be used. Both outlast this object.
    """

    def __init__(self, sent: Collection[str], misses: Counter[str], cost_of_a_write: float) -> None:
        self.writes: set[object] = set()
        self.cost_of_a_write = cost_of_a_write
        self._sent, self._misses = sent, misses
        self._used: set[str] = set()
        self._in_vain = Counter[str]()  # By name and by family, the branches that found no new write.
        self._on_start_page: set[Node] = set()
        self._leads: dict[str, dict[int, ControlLead]] = {}  # By state and line.

    def note(self, start: Tree, transitions: Sequence[tuple[Tree, Action, Observation]]) -> None:
        """Take in what is new in one branch."""
        self._on_start_page = self._on_start_page or set(start.nodes)
        known = len(self.writes)
        self.writes.update(filter(None, (self._write_kind(*each) for each in transitions)))
        leads = [self._lead_of(tree, action) for tree, action, _ in transitions if action.name != "fill"]
        self._used.update(lead.key for lead in leads)
        if len(self.writes) == known:
            self._in_vain.update({name for lead in leads for name in (lead.name, lead.family)})

    def is_meant_write(self, tree: Tree, action: Action, after: Observation) -> bool:
        """Whether it wrote, unless it is a link to a page that only counts its visitors."""
        node = tree.nodes[line] if (line := tree.find(action.target)) is not None else Node("")
        is_plain_link = node.role == "link" and intent_of(node) not in ("removes", "acts")
        return not is_plain_link and bool(self._write_kind(tree, action, after))

    def is_new(self, tree: Tree, action: Action) -> bool:
        return self._lead_of(tree, action).key not in self._used

    def promise(self, tree: Tree) -> float:
        """About how many new writes a visit to this state would find."""
        best = {
            lead.family: self._worth(lead) for lead in sorted(self._leads_in(tree).values(), key=self._worth)
        }
        return sum(nlargest(_WRITES_A_VISIT, best.values()))

    def worth(self, tree: Tree, plan: Plan, chosen: Sequence[Plan]) -> float:
        """From 0 to 1. A visit leaves room for links, which is how more pages are found."""
        lead = self._lead_for(tree, plan)
        if not lead.weight:
            return 0
        others = [self._lead_for(tree, each) for each in chosen]
        if sum(each.weight > _WEIGHTS["shows"] for each in others) >= _WRITES_A_VISIT or lead.key in (
            e.key for e in others
        ):
            return 0
        return self._worth(lead) / (1 + 2 * sum(each.family == lead.family for each in others))

    def misses_of(self, tree: Tree, action: Action) -> int:
        return self._misses[self._lead_of(tree, action).key] if self._misses else 0

    def note_miss(self, tree: Tree, action: Action) -> None:
        self._misses[self._lead_of(tree, action).key] += 1

    def note_offered(self, tree: Tree, plans: Sequence[Plan]) -> None:
        """A control that no plan uses must not draw the search back for ever."""
        offered = {self._lead_of(tree, plan[-1]).key for plan in plans}
        self._misses.update({lead.key for lead in self._leads_in(tree).values()} - offered - self._used)

    def _worth(self, lead: ControlLead) -> float:
        if lead.key in self._used:
            return 0
        return lead.weight / (
            1 + self._in_vain[lead.name] + self._in_vain[lead.family] + self._misses[lead.key] ** 2
        )

    def _lead_for(self, tree: Tree, plan: Plan) -> ControlLead:
        """A form is worth sending whatever its button is called, unless it searches."""
        lead = self._lead_of(tree, plan[-1])
        if len(plan) == 1 or plan[0].name == "hover":
            return lead._replace(weight=0) if plan[0].name == "fill" else lead
        nodes = [tree.nodes[line] for each in (plan[0], plan[-1]) if (line := tree.find(each.target))]
        searches = any(node.role == "searchbox" or is_search(node.name) for node in nodes)
        if searches and lead.weight < _WEIGHTS["acts"]:
            return lead._replace(weight=0)
        return lead._replace(weight=1 if lead.weight >= _WEIGHTS["acts"] else _WEIGHT_OF_A_FORM)

    def _lead_of(self, tree: Tree, action: Action) -> ControlLead:
        line = tree.find(action.target) or 0
        return self._leads_in(tree).get(line) or self._lead(tree, line)

    def _leads_in(self, tree: Tree) -> dict[int, ControlLead]:
        if tree.key not in self._leads:
            lines = (line for line in lines_in_reach(tree) if tree.ids[line] and intent_of(tree.nodes[line]))
            self._leads[tree.key] = {line: self._lead(tree, line) for line in lines}
        return self._leads[tree.key]

    def _lead(self, tree: Tree, line: int) -> ControlLead:
        node, page = tree.nodes[line], template_of(tree.root.url)
        name = skeleton(node.name).casefold()
        dialog = next(
            (tree.nodes[each] for each in tree.ancestors(line) if tree.nodes[each].role in DIALOGS), None
        )
        if dialog:
            place = f"{page} {skeleton(dialog.name)} {dialog.role}"
        elif node.url and template_of(node.url) != page:
            place = template_of(node.url)
        else:
            place = (
                "" if node in self._on_start_page and node.role != "textbox" and not verb_of(name) else page
            )
        # An address such as "/edit.php" may be a list's, so a name that says nothing is believed less.
        is_unsaid = node.role == "link" and not (verb_of(node.name) or is_altering(node.name))
        weight = _WEIGHTS[intent_of(node)] / (1 + is_unsaid)
        family = f"{name.partition(' ')[0]} {node.role} on {page}"
        return ControlLead(f"{node.role} {name} {place}", f"{node.role} {name}", family, weight)

    def _write_kind(self, tree: Tree, action: Action, after: Observation) -> object:
        if after.changes is None:
            return kind if self._sent and (kind := sent_write_kind(tree, action)) in self._sent else None
        tables = {(each.table, each.kind) for each in after.changes.counts if each.table}
        folders = {
            (PurePosixPath(each.file).parent.parts[:2], each.kind) for each in after.changes if each.file
        }
        return (control_kind(tree, action), frozenset(tables), frozenset(folders)) if after.changes else None
