"""The fields that every importer reads alike: a tree, a text, a reward, a step and a site's name."""

import math
import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from foreclick.core.errors import ActionError
from foreclick.core.tree import root_url
from foreclick.core.tree_forms import check_elements
from foreclick.core.types import Step
from foreclick.datasets.peer_forms import read_tree
from foreclick.datasets.peer_forms.commands import read_action

UNKNOWN_SITE = "unknown"
_WEBARENA_PORTS = {
    "3000": "map",
    "7770": "shopping",
    "7780": "shopping_admin",
    "8023": "gitlab",
    "8888": "wikipedia",
    "9999": "reddit",
}


def site_name(host: str) -> str:
    """Return WebArena's name for the site on this port, or else the host."""
    return _WEBARENA_PORTS.get(host.rpartition(":")[2], host)


def _checked_reward(reward: float | None) -> float | None:
    if reward is None or math.isnan(reward):  # NaN is how a data frame writes a missing number.
        return None
    if math.isinf(reward):
        raise ValueError("a reward must be a finite number or null")
    return reward


def _read_tree(text: str, fields: ValidationInfo) -> str:
    """A `url` that is declared before the tree is the base of its links."""
    return read_tree(text, fields.data.get("url") or "")


Reward = Annotated[float | None, AfterValidator(_checked_reward)]
TreeText = Annotated[str, AfterValidator(_read_tree)]
ActionText = Annotated[str, BeforeValidator(read_action)]
OptionalText = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


def checked_step(step: Step) -> Step:
    """Raise `ValueError` if its action names an element of a tree that is not understood.

    An id that a good tree lacks is the agent's own slip, and is kept.
    """
    if step.action and step.action.target is not None:
        try:
            check_elements(step.observation, step.action, may_be_missing=True)
        except ActionError as error:
            raise ValueError(f"step {step.number}: {error}") from None
    return step


def first_host(steps: Iterable[Step]) -> str:
    """The host and port of the first web page among the steps, without any user name or password."""
    for step in steps:
        url = root_url(step.observation.tree) or step.observation.url
        if found := re.match(r"https?://(?:[^/@]*@)?([^/?#]+)", url):
            return found[1].lower()
    return ""
