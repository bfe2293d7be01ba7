"""Which writes have been found, and which controls may lead to new ones. It reads only what is stored."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from foreclick.core.actions import Action
from foreclick.core.records import name_without_record
from foreclick.core.tree import FIELD_ROLES, Node, Tree
from foreclick.core.types import Observation
from foreclick.exploration.choices import ROW_BOX, FormChoice, choices_in, line_of_choice
from foreclick.exploration.kinds import route_of, template_of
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
_WEIGHT_OF_A_SECTION, _WEIGHT_OF_A_FORM, _WEIGHT_OF_A_MENU, _WEIGHT_OF_A_PAGE = 0.9, 0.7, 0.7, 0.6
_SHARE_IF_ONLY_READ = 0.8  # Of a choice's weight, on a kind of page that has not been seen to write.
_TRIES_A_VISIT, _MOST_IDLE_PRESSES = 2, 4
_MENUS = ("navigation", "menu", "menubar", "banner", "complementary")
_TELLING = (*FIELD_ROLES, "button", "columnheader")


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
    is_choice: bool = False
    page: str = ""  # Of a choice.


def _choice_lead(choice: FormChoice, page: str) -> ControlLead:
    key = f"choice {choice.field} {choice.option} {page}"
    if choice == ROW_BOX:  # It may bring up the commands for the ticked rows.
        return ControlLead(key, key, key, _WEIGHT_OF_A_MENU)
    if choice.decides:
        return ControlLead(key, key, key, _WEIGHT_OF_A_FORM, is_choice=True, page=page)
    return ControlLead(key, key, f"choice on {page}", _WEIGHTS["shows"], is_choice=True)


def _link_key(url: str) -> str:
    return f"link to {route_of(url)}"


def _is_own_link(node: Node) -> bool:
    return node.role == "link" and node.url.startswith("/") and not signs_out(node.name, node.url)


def _is_closed(tree: Tree, line: int) -> bool:
    """Whether it opens a menu, or a list that a script draws."""
    node = tree.nodes[line]
    has_options = any(tree.nodes[each].role == "option" for each in tree.descendants(line))
    is_menu = intent_of(node) == "shows" and "collapsed" in node.states
    return is_menu or (node.role == "combobox" and "collapsed" in node.states and not has_options)


def _may_submit(tree: Tree, line: int) -> bool:
    """Whether it is a button in a form that has nothing to type into, or beside one that writes."""
    node, holders = tree.nodes[line], tree.ancestors(line)
    form = next((each for each in holders if tree.nodes[each].role == "form"), None)
    if node.role != "button" or form is None or not node.name or node.states:
        return False
    if is_search(node.name) or signs_out(node.name):
        return False
    if not any(tree.nodes[each].role in ("textbox", "searchbox") for each in tree.descendants(form)):
        return True
    beside = (each for each in tree.nodes[line - 2 : line + 3] if each.role == "button")
    return intent_of(node) == "shows" and any(intent_of(each) not in ("", "shows") for each in beside)


def _may_lead(tree: Tree, line: int) -> bool:
    node = tree.nodes[line]
    return bool(intent_of(node)) or _is_own_link(node) or _is_closed(tree, line) or _may_submit(tree, line)


def _look_of(tree: Tree) -> frozenset[tuple[str, str]]:
    """What a page offers, whichever record it shows."""
    offers = (node for node in tree.nodes if node.role in _TELLING or intent_of(node))
    return frozenset((node.role, skeleton(node.name).partition(" ")[0]) for node in offers)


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
        self._in_vain = Counter[str]()  # By name and by family, the branches in a row that found nothing new.
        self._presses = Counter[str]()  # By key.
        self._effective: set[str] = set()  # The keys of those that have written, or led elsewhere.
        self._start_page, self._writing_pages = "", set[str]()
        self._looks: set[object] = set()
        self._on_start_page: set[Node] = set()
        self._leads: dict[str, dict[int, ControlLead]] = {}  # By state and line.

    def note(self, start: Tree, transitions: Sequence[tuple[Tree, Action, Observation]]) -> None:
        """Take in what is new in one branch."""
        self._on_start_page = self._on_start_page or set(start.nodes)
        self._start_page = self._start_page or route_of(start.root.url)
        self._writing_pages.update(
            route_of(each[0].root.url) for each in transitions if self._write_kind(*each)
        )
        known = len(self.writes), len(self._looks)
        self.writes.update(filter(None, (self._write_kind(*each) for each in transitions)))
        self._looks.update(_look_of(after.parsed) for _, _, after in transitions if not after.changes)
        leads = [self._lead_of(tree, action) for tree, action, _ in transitions if action.name != "fill"]
        for tree, action, after in transitions:
            if action.name == "click" and after.changes is not None:
                key = self._lead_of(tree, action).key
                if after.changes or route_of(after.parsed.address) != route_of(tree.address):
                    self._effective.add(key)
                self._presses[key] += 1
        if leads[1:] and leads[0].is_choice:  # Its button has yet to be pressed with the usual choice.
            leads = leads[:1]
        fresh = [lead for lead in leads if lead.key not in self._used]
        self._used.update(lead.key for lead in fresh)
        self._used.update(_link_key(each.root.url) for each in (start, *(e.parsed for *_, e in transitions)))
        for name in {name for lead in fresh for name in (lead.name, lead.family)}:
            has_found = len(self.writes) > known[0] or (len(transitions) == 1 and len(self._looks) > known[1])
            self._in_vain[name] = 0 if has_found else self._in_vain[name] + 1

    def is_meant_write(self, tree: Tree, action: Action, after: Observation) -> bool:
        """Whether it wrote, unless it is a link to a page that only counts its visitors."""
        node = tree.nodes[line] if (line := tree.find(action.target)) is not None else Node("")
        is_plain_link = node.role == "link" and intent_of(node) not in ("removes", "acts")
        return not is_plain_link and bool(self._write_kind(tree, action, after))

    def is_new(self, tree: Tree, action: Action) -> bool:
        return self._lead_of(tree, action).key not in self._used

    def promise(self, tree: Tree) -> float:
        """The worth of this state's best lead."""
        return max(map(self._worth, self._leads_in(tree).values()), default=0)

    def worth(self, tree: Tree, plan: Plan, chosen: Sequence[Plan]) -> float:
        """From 0 to 1. It is less if a like plan has been chosen for this visit."""
        lead = self._lead_for(tree, plan)
        if not (worth := self._worth(lead)):
            return 0
        others = [self._lead_for(tree, each) for each in chosen]
        if lead.key in (each.key for each in others):
            return 0
        button = self._lead_of(tree, plan[-1]).key
        if lead.is_choice and len(plan) > 1 and button not in self._effective:
            # Its form may only sort or filter, so a few tries must show that it does more.
            planned = sum(self._lead_of(tree, each[-1]).key == button for each in chosen)
            if planned >= _TRIES_A_VISIT or self._presses[button] >= _MOST_IDLE_PRESSES:
                return 0
        alike = sum(each.family == lead.family for each in others)
        return worth / (1 + alike // _TRIES_A_VISIT)

    def misses_of(self, tree: Tree, plan: Plan) -> int:
        return self._misses[self._lead_for(tree, plan).key] if self._misses else 0

    def note_miss(self, tree: Tree, plan: Plan) -> None:
        self._misses[self._lead_for(tree, plan).key] += 1

    def note_offered(self, tree: Tree, plans: Sequence[Plan]) -> None:
        """A control that no plan uses must not draw the search back for ever."""
        offered = {lead.key for plan in plans if (lead := self._lead_for(tree, plan)).weight}
        for lead in {each.key: each for each in self._leads_in(tree).values()}.values():
            if lead.key not in offered and lead.key not in self._used:
                self._misses[lead.key] += 1 + lead.is_choice  # Such a choice only sorts or filters.

    def _worth(self, lead: ControlLead) -> float:
        if lead.key in self._used:
            return 0
        in_vain = self._in_vain[lead.name] / 2 + self._in_vain[lead.family]
        share = _SHARE_IF_ONLY_READ if lead.page and lead.page not in self._writing_pages else 1
        return share * lead.weight / (1 + in_vain + self._misses[lead.key] ** 2)

    def _lead_for(self, tree: Tree, plan: Plan) -> ControlLead:
        """A form is worth sending whatever its button is called, unless it searches."""
        first, lead = self._lead_of(tree, plan[0]), self._lead_of(tree, plan[-1])
        if len(plan) == 1 or plan[0].name == "hover":
            # An option that a script draws is the only choice whose form is not known beforehand.
            is_unsent = lead.is_choice and tree.nodes[tree.find(plan[0].target) or 0].role != "option"
            return lead._replace(weight=0) if plan[0].name == "fill" or is_unsent else lead
        nodes = [tree.nodes[line] for each in (plan[0], plan[-1]) if (line := tree.find(each.target))]
        searches = any(node.role == "searchbox" or is_search(node.name) for node in nodes)
        if searches and lead.weight < _WEIGHTS["acts"]:
            return lead._replace(weight=0)
        if first.is_choice:
            return first
        return lead._replace(weight=1 if lead.weight >= _WEIGHTS["acts"] else _WEIGHT_OF_A_FORM)

    def _lead_of(self, tree: Tree, action: Action) -> ControlLead:
        line = line_of_choice(tree, action) or 0
        return self._leads_in(tree).get(line) or self._lead(tree, line)

    def _leads_in(self, tree: Tree) -> dict[int, ControlLead]:
        if tree.key not in self._leads:
            reach, choices, page = lines_in_reach(tree), choices_in(tree), route_of(tree.root.url)
            leads = {
                line: self._lead(tree, line) for line in reach if tree.ids[line] and _may_lead(tree, line)
            }
            leads |= {line: _choice_lead(each, page) for line, each in choices.items() if line in reach}
            self._leads[tree.key] = leads
        return self._leads[tree.key]

    def _lead(self, tree: Tree, line: int) -> ControlLead:
        node, page = tree.nodes[line], route_of(tree.root.url)
        name, intent = name_without_record(skeleton(node.name).casefold()), intent_of(node)
        if intent in ("", "shows") and _is_own_link(node) and (route := route_of(node.url)) != page:
            folder = route.partition("?")[0].rstrip("/").rpartition("/")[0]
            is_in_menu = any(tree.nodes[each].role in _MENUS for each in tree.ancestors(line))
            is_of_a_list = route.rstrip("/?") == f"{page.rstrip('/?')}/*"
            # Each section of a site, and each kind of record, may have writes of its own.
            if is_in_menu or is_of_a_list or intent or page == self._start_page:
                return ControlLead(_link_key(node.url), route, route, _WEIGHT_OF_A_SECTION)
            return ControlLead(_link_key(node.url), route, f"link to {folder} on {page}", _WEIGHT_OF_A_PAGE)
        dialog = next(
            (tree.nodes[each] for each in tree.ancestors(line) if tree.nodes[each].role in DIALOGS), None
        )
        if dialog:
            place = f"{page} {skeleton(dialog.name)} {dialog.role}"
        elif node.url and route_of(node.url) != page:
            place = route_of(node.url)
        else:
            place = (
                "" if node in self._on_start_page and node.role != "textbox" and not verb_of(name) else page
            )
        # An address such as "/edit.php" may be a list's, so a name that says nothing is believed less.
        is_unsaid = node.role == "link" and not (verb_of(node.name) or is_altering(node.name))
        weight = _WEIGHT_OF_A_MENU if _is_closed(tree, line) else _WEIGHTS[intent] / (1 + is_unsaid)
        weight = max(weight, _WEIGHT_OF_A_FORM * _may_submit(tree, line))
        if is_unsaid and "#" in node.url and node.url.partition("#")[0] == tree.address:
            weight = min(weight, _WEIGHTS["shows"])  # Its address is this page's, and says nothing of it.
        family = f"{name.partition(' ')[0]} {node.role} on {page}"
        # Links to one kind of page do the same, whichever record each is named after.
        is_to_a_page = node.role == "link" and intent == "opens" and place == route_of(node.url) != page
        key = f"link that opens {place}" if is_to_a_page else f"{node.role} {name} {place}"
        return ControlLead(key, f"{node.role} {name}", family, weight)

    def _write_kind(self, tree: Tree, action: Action, after: Observation) -> object:
        if after.changes is None:
            return kind if self._sent and (kind := sent_write_kind(tree, action)) in self._sent else None
        tables = {(each.table, each.kind) for each in after.changes.counts if each.table}
        folders = {
            (PurePosixPath(each.file).parent.parts[:2], each.kind) for each in after.changes if each.file
        }
        return (control_kind(tree, action), frozenset(tables), frozenset(folders)) if after.changes else None
