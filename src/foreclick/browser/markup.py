"""What the DOM says of each control, and the tree does not."""

from collections.abc import Mapping
from typing import NamedTuple

from foreclick.browser.dom import Dom
from foreclick.browser.view import View


class Markup(NamedTuple):
    """`form` is empty outside a form."""

    tag: str = ""
    attributes: Mapping[str, str] = {}
    form: str = ""
    submits_to: str = ""
    method: str = ""  # In capitals. Empty for a form that names no method or address, as a script's does.

    @property
    def type(self) -> str:
        return self.attributes.get("type", "submit" if self.tag == "BUTTON" else "").lower()


def markup_in(view: View) -> dict[str, Markup]:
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
    of_form = dom.attributes(form)
    address = attributes.get("formaction") or of_form.get("action", "")
    is_scripted = address.startswith(("#", "javascript:")) or not address
    method = attributes.get("formmethod") or of_form.get("method") or ("" if is_scripted else "GET")
    return Markup(dom.tag(node), attributes, f"{dom.frame} {form}", address, method.upper())
