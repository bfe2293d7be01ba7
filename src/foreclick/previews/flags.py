"""A preview's two flags: what a model learnt from real changes to data, raised by the rule for controls."""

from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.tree import Tree
from foreclick.core.types import Observation, Prediction
from foreclick.safety.controls import Effect
from foreclick.world_models.general import knows_words

# A write that is missed costs more than a needless question, so a flag is set well below even odds.
WRITES_FROM, IRREVERSIBLE_FROM = 0.2, 0.25
FOR_GOOD_BY_CHANCE = "The chance that it cannot be undone is"
_SURELY_READS, _BARE_LINK_WRITES_FROM = 0.05, 0.5
_BUTTONS, _MENUS = ("button", "menuitem"), ("navigation", "menubar")


class Flags(NamedTuple):
    writes: bool
    irreversible: bool
    reason: str


def flags_of(learnt: Prediction, rule: Effect, seen: Observation, action: Action) -> Flags:
    tree, line = seen.parsed, seen.parsed.find(action.target)
    writes, irreversible = learnt.writes_probability or 0.0, learnt.irreversible_probability or 0.0
    if rule.irreversible:
        return Flags(True, True, rule.reason)
    if irreversible >= IRREVERSIBLE_FROM:
        return Flags(True, True, f"{FOR_GOOD_BY_CHANCE} {irreversible:.0%}. {learnt.evidence}")
    if rule.has_no_sign and line is not None and writes < _clears_doubt_under(tree, line):
        return Flags(False, False, f"The chance that it writes is {writes:.0%}. {learnt.evidence}")
    # The model takes a link with no address for a script's, but some tools give no link one.
    is_bare_link = (
        line is not None and tree.nodes[line].role == "link" and not any(e.url for e in tree.nodes[1:])
    )
    if rule.writes or writes < (_BARE_LINK_WRITES_FROM if is_bare_link else WRITES_FROM):
        return Flags(rule.writes, False, rule.reason)
    return Flags(True, False, f"The chance that it writes is {writes:.0%}. {learnt.evidence}")


def _clears_doubt_under(tree: Tree, line: int) -> float:
    """The rule has no verdict on these, and the model may.

    Many headings, pictures and rows take a click. A button among a site's menus mostly opens one, which not
    every tool's tree says.
    """
    target = tree.nodes[line]
    if not knows_words(target.name):
        return 0
    if target.role not in _BUTTONS:
        return _SURELY_READS
    return WRITES_FROM * any(tree.nodes[each].role in _MENUS for each in tree.ancestors(line))
