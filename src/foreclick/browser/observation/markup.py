"""What the DOM says of each control, and the tree does not: its attributes, its form and its listeners."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping

from foreclick.browser.cdp import Refused, Session
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.view import View
from foreclick.safety.actions import Markup, form_method
from foreclick.safety.controls import FormField

_FIELDS = frozenset({"INPUT", "SELECT", "TEXTAREA"})
_BUTTONS = frozenset({"submit", "image", "button", "reset"})
_BUBBLING = frozenset({"input", "change"})  # A form or the document hears these for all of its fields.


class MarkupById(Mapping[str, Markup]):
    """The markup of each control of a view. Each is worked out only when it is asked for."""

    def __init__(self, view: View) -> None:
        self._forms = {frame: _Forms(dom) for frame, dom in view.doms.items()}
        self._lines = {
            str(number): line
            for line, number in zip(view.lines, view.ids, strict=True)
            if number and line.is_control and line.node in view.doms[line.frame].index
        }

    def __getitem__(self, element_id: str) -> Markup:
        line = self._lines[element_id]
        return self._forms[line.frame].markup(line.node)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)


async def markup_with_listeners(view: View, element_id: str | None) -> dict[str, Markup]:
    """Return each control's markup, with the listeners of one element. An option has those of its list."""
    markup = dict(MarkupById(view))
    if (line := view.line_of(element_id)) is None:
        return markup
    frame, node = view.element(line)
    dom = view.doms[frame]
    lineage = dom.lineage(node)
    lineage = lineage[next((at for at, each in enumerate(lineage) if dom.tag(each) == "SELECT"), 0) :]
    own, *around = await asyncio.gather(*(_listeners(frame.session, each) for each in lineage))
    heard = own | (set().union(*around) & _BUBBLING)
    for each, number in zip(view.lines, view.ids, strict=True):
        if each.frame is frame and each.node == lineage[0] and str(number) in markup:
            markup[str(number)] = markup[str(number)]._replace(listeners=heard)
    return markup


async def _listeners(session: Session, node: int) -> set[str]:
    try:
        found = (await session.send("DOM.resolveNode", backendNodeId=node))["object"]["objectId"]
        reply = await session.send("DOMDebugger.getEventListeners", objectId=found)
        await session.send("Runtime.releaseObject", objectId=found)
    except Refused:  # What cannot be read is not cleared.
        return set(_BUBBLING)
    return {each["type"] for each in reply["listeners"]}


class _Forms:
    def __init__(self, dom: Dom) -> None:
        self._dom = dom
        tags = {node: tag for tag in (*_FIELDS, "FORM") for node in dom.with_tag(tag)}
        self._by_id = {dom.attributes(node).get("id"): node for node, tag in tags.items() if tag == "FORM"}
        self._fields: dict[int | None, list[FormField]] = defaultdict(list)
        for node in sorted((each for each, tag in tags.items() if tag in _FIELDS), key=dom.index.__getitem__):
            attributes = dom.attributes(node)
            kind = attributes.get("type", "text").lower() if tags[node] == "INPUT" else tags[node].lower()
            if kind not in _BUTTONS:
                value = attributes.get("value", "") if kind == "hidden" else ""
                self._fields[self._form_of(node)].append(FormField(attributes.get("name", ""), kind, value))

    def markup(self, node: int) -> Markup:
        dom = self._dom
        attributes, form = dom.attributes(node), self._form_of(node)
        if form is None:
            return Markup(dom.tag(node), attributes)
        of_form = dom.attributes(form)
        address = attributes.get("formaction") or of_form.get("action", "")
        method = form_method(address, attributes.get("formmethod") or of_form.get("method", ""))
        name = f"{dom.frame} {form}"
        return Markup(dom.tag(node), attributes, name, address, method, self._fields[form])

    def _form_of(self, node: int) -> int | None:
        if named := self._dom.attributes(node).get("form"):
            return self._by_id.get(named)
        return next((each for each in self._dom.lineage(node)[1:] if self._dom.tag(each) == "FORM"), None)
