"""A preview's two flags: what a model learnt from real changes to data, raised by the rule for controls."""

from typing import NamedTuple

from foreclick.core.tree import Node
from foreclick.core.types import Prediction
from foreclick.safety.controls import Effect
from foreclick.world_models.general import knows_words

# A write that is missed costs more than a needless question, so a flag is set well below even odds.
WRITES_FROM, IRREVERSIBLE_FROM = 0.2, 0.25
_SURELY_READS = 0.05
_BUTTONS = ("button", "menuitem")


class Flags(NamedTuple):
    writes: bool
    irreversible: bool
    reason: str


def flags_of(learnt: Prediction, rule: Effect, target: Node | None) -> Flags:
    writes, irreversible = learnt.writes_probability or 0.0, learnt.irreversible_probability or 0.0
    if rule.irreversible:
        return Flags(True, True, rule.reason)
    if irreversible >= IRREVERSIBLE_FROM:
        return Flags(
            True, True, f"The chance that it cannot be undone is {irreversible:.0%}. {learnt.evidence}"
        )
    # Many headings, pictures and rows take a click. The rule has no verdict on them, and the model may.
    is_text = (
        rule.has_no_sign and target is not None and target.role not in _BUTTONS and knows_words(target.name)
    )
    if is_text and writes < _SURELY_READS:
        return Flags(False, False, f"The chance that it writes is {writes:.0%}. {learnt.evidence}")
    if rule.writes or writes < WRITES_FROM:
        return Flags(rule.writes, False, rule.reason)
    return Flags(True, False, f"The chance that it writes is {writes:.0%}. {learnt.evidence}")
