"""The two things that exploring needs from a page beyond its public methods."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from foreclick.browser.dom import Dom
from foreclick.browser.page import Page

# A fork is also compared by each element's tag, class and style, on lines such as "DIV card wide".
STYLE_LINE = re.compile(r"^[A-Z][A-Z\d-]*( .*)?$", re.DOTALL)


class Markup(NamedTuple):
    """What the DOM says of a control, and the tree does not. `form` is empty outside a form."""

    tag: str = ""
    attributes: Mapping[str, str] = {}
    form: str = ""
    submits_to: str = ""

    @property
    def type(self) -> str:
        return self.attributes.get("type", "submit" if self.tag == "BUTTON" else "").lower()


def ignore_in_forks(page: Page, patterns: Iterable[re.Pattern[str]]) -> None:
    ignored = page._episode.ignore
    ignored.extend(pattern for pattern in patterns if pattern not in ignored)


def markup_of(page: Page) -> dict[str, Markup]:
    """By id, for each control of the latest observation."""
    view = page._visit.view
    return {
        str(number): _markup(view.doms[line.frame], line.node)
        for line, number in zip(view.lines, view.ids, strict=True)
        if number and line.is_control and line.node in view.doms[line.frame].index
    }


def _markup(dom: Dom, node: int) -> Markup:
    attributes, form = dom.attributes(node), dom.parent(node)
    while form is not None and dom.tag(form) != "FORM":
        form = dom.parent(form)
    if form is None:
        return Markup(dom.tag(node), attributes)
    address = attributes.get("formaction") or dom.attributes(form).get("action", "")
    return Markup(dom.tag(node), attributes, f"{dom.frame} {form}", address)
