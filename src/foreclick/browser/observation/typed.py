"""The view after typing on a page where neither a script nor a style can react to that.

Only the field and the one that lost the focus have changed, so no snapshot is taken. The view keeps its
earlier DOM and nodes, against which the next reading finds these changes again.
"""

from collections.abc import Collection

from foreclick.browser.cdp import unless_refused
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.incremental import TEXT_FIELDS, affected, ask_about
from foreclick.browser.observation.lines import field_line
from foreclick.browser.observation.view import View


async def after_typing(view: View, fields: Collection[Element]) -> View | None:
    """Return the view with new lines for these fields. None if any other line could depend on them."""
    frame, numbers = view.lines[0].frame, {field.node for field in fields}
    replies = {field.node: ask_about(field) for field in fields}
    tree, lines = view.readings[frame], list(view.lines)
    if view.has_bubble or numbers & frame.secret_fields or affected(tree.nodes, tree.dom, numbers) != numbers:
        return None
    for position, line in enumerate(lines):
        if line.node in numbers:
            nodes = (await unless_refused(replies[line.node])).get("nodes")  # Its own comes first.
            if not nodes or line.role not in TEXT_FIELDS or line.node not in tree.dom.values:
                return None
            # A cell's name, say, has the text of a field in it.
            known = (each for each in nodes if each.get("backendDOMNodeId") in tree.dom.index)
            if any(each.get("name") != tree.nodes.get(each["nodeId"], {}).get("name") for each in known):
                return None
            lines[position] = field_line(line, nodes[0])
    return View(lines, view.readings, [])
