"""Chromium's accessibility nodes, amended to hold what a person sees and it leaves out."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from operator import itemgetter

from foreclick.browser.cdp import Json
from foreclick.browser.observation.built import NodeBuilder, new_node
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.names import heading_in
from foreclick.browser.observation.roles import CONTROLS, TOGGLES, hidden_by, role_of
from foreclick.browser.observation.uses import CLICKABLE, is_control, uses_in

_SET_BY_LABEL = frozenset({"checkbox", "radio", "file", "color", "submit", "button", "reset"})
_DIALOGS = frozenset({"dialog", "alertdialog"})
_POPUPS = frozenset({"menu", "listbox"})
_ICON_PIXELS = 64


class AmendedNodes:
    """One frame's nodes. They serve the next reading too, so none is changed in place."""

    def __init__(self, nodes: dict[str, Json], dom: Dom) -> None:
        self.by_id, self._dom = dict(nodes), dom
        self.root = next(iter(nodes))
        self._ids = {node.get("backendDOMNodeId", 0): key for key, node in nodes.items()}
        self.uses = uses_in(dom)
        self._build_missing_parts()
        self._show_inputs_as_their_labels()
        self._restore({node for node in self.uses.keys() - self._ids.keys() if not is_control(dom, node)})
        for cover in dom.marked("covers"):
            self._show_as_dialog(cover)

    def node(self, number: int) -> Json | None:
        return self.by_id.get(self._ids.get(number, ""))

    def children(self, node: Json) -> list[Json]:
        return [self.by_id[each] for each in node.get("childIds", ()) if each in self.by_id]

    def may_show(self, node: Json) -> bool:
        """Whether an ignored node that has a use gets a line."""
        reasons = hidden_by(node)
        return self._is_an_icon(node["backendDOMNodeId"]) if reasons == {"ariaHiddenElement"} else not reasons

    def _build_missing_parts(self) -> None:
        """What is wrongly hidden from screen readers, and what is not rendered until it is scrolled to."""
        dom, built = self._dom, set[int]()
        if not (roots := dom.marked("unspoken", "skipped")):
            return
        builder, tops = NodeBuilder(dom), []
        for root in roots:
            old = self.node(root)
            if root not in built and ("unspoken" in dom.marks[root] or (old and not hidden_by(old))):
                built.update(dom.inside(root))
                tops.append(builder.subtree(root))
        holders = {self._holder(nodes[0]["backendDOMNodeId"]) for nodes in tops}
        for holder in filter(None, map(self.node, holders)):
            kept = [
                each["nodeId"] for each in self.children(holder) if each.get("backendDOMNodeId") not in built
            ]
            self._put(holder | {"childIds": kept})
        for nodes in tops:
            for node in nodes:
                self._put(node)
        self._insert([nodes[0] for nodes in tops])

    def _show_inputs_as_their_labels(self) -> None:
        """A styled checkbox or upload button is a label, whose hidden input takes its place."""
        dom = self._dom
        faces = {}
        for field, labels in dom.labels.items():
            if (own := self.node(field)) and role_of(own) in CONTROLS:
                continue
            if dom.attributes(field).get("type", "").lower() not in _SET_BY_LABEL:
                continue
            shown = [label for label in labels if dom.is_visible(label)]
            if shown and not any(self._is_a_toggle(each) for label in shown for each in dom.inside(label)):
                faces[field] = next(filter(dom.first_text, shown), shown[0])
        if not faces:
            return
        self._restore(set(faces.values()) - self._ids.keys())
        builder = NodeBuilder(dom)
        for field, label in faces.items():
            if (face := self.node(label)) and not hidden_by(face):
                if old := self.node(field):
                    self.by_id[old["nodeId"]] = new_node(0) | {"nodeId": old["nodeId"]}
                made = builder.element(field)
                # Its text is its name, and only the controls in it are anything more.
                held = [
                    each for each in dom.inside(label) if each not in (field, label) and is_control(dom, each)
                ]
                made["childIds"] = [self._ids[each] for each in held if each in self._ids]
                self._put(made | {"nodeId": face["nodeId"], "label": label})

    def _is_a_toggle(self, number: int) -> bool:
        return (node := self.node(number)) is not None and role_of(node) in TOGGLES

    def _show_as_dialog(self, cover: int) -> None:
        dom, words = self._dom, self._dom.text(cover)
        inside = list(filter(dom.is_visible, dom.inside(cover)))
        if self._has_a_role(cover, inside, words):
            return
        self._restore({cover} - self._ids.keys())
        if not (old := self.node(cover)) or hidden_by(old) or role_of(old) in CONTROLS:
            return
        # It and its panel listen for a click beside the panel, and that does not make the question a control.
        *holders, _ = [cover, *(each for each in inside[1:] if each in self.uses)]
        for each in (cover, *(each for each in holders if dom.text(each) == words)):
            self.uses.pop(each, None)
        name = old.get("name", {}).get("value") or heading_in(dom, cover, self.uses)
        kept = {"nodeId": old["nodeId"], "childIds": old.get("childIds", [])}
        modal = {"name": "modal", "value": {"value": True}}
        self._put(new_node(cover, "dialog", name) | kept | {"properties": [modal]})

    def _has_a_role(self, cover: int, inside: list[int], words: str) -> bool:
        """Whether the page says what the cover is: a dialog, or only a menu."""
        dom, around = self._dom, self._dom.lineage(cover)[1:]
        kinds = {
            each: dom.attributes(each).get("role") or dom.tag(each).lower() for each in (*inside, *around)
        }
        return any(kinds[each] in _DIALOGS for each in around) or any(
            kinds[each] in _DIALOGS or (kinds[each] in _POPUPS and dom.text(each) == words) for each in inside
        )

    def _restore(self, missing: set[int]) -> None:
        """Chromium leaves out a <span> that it sees no use for. Put each back, around what it holds."""
        dom = self._dom
        by_holder = defaultdict(set)
        for number in missing:
            by_holder[self._holder(number)].add(number)
        for holder, numbers in by_holder.items():
            if (parent := self.node(holder)) is None or hidden_by(parent):
                continue
            if not (made := {each: new_node(each) for each in numbers if self._may_restore(each, holder)}):
                continue
            kept: list[str] = []
            for child in self._merged(parent, made.values()):
                around = dom.lineage(child.get("backendDOMNodeId", 0))[1:]
                siblings = next((made[each]["childIds"] for each in around if each in made), kept)
                siblings.append(child["nodeId"])
            for node in (*made.values(), parent | {"childIds": kept}):
                self._put(node)

    def _may_restore(self, number: int, holder: int) -> bool:
        dom = self._dom
        lineage, box = dom.lineage(number), dom.box(number)
        between = lineage[1 : lineage.index(holder)]
        if not (box and box.width and box.height) or any(dom.tag(each) == "SVG" for each in between):
            return False
        if any(map(self._hides, between)) or any(map(dom.is_folded, (number, *between))):
            return False
        return not self._hides(number) or self._is_an_icon(number)

    def _is_an_icon(self, number: int) -> bool:
        """Pages hide one from screen readers even when it is the only thing to click."""
        dom, box = self._dom, self._dom.box(number)
        if self.uses.get(number) != CLICKABLE or is_control(dom, number) or "inert" in dom.attributes(number):
            return False
        # A modal hides each child of the body, however small.
        is_part_of_page = dom.tag(dom.parent(number) or 0) == "BODY" and dom.first_text(number)
        return box is not None and all(0 < side <= _ICON_PIXELS for side in box[2:]) and not is_part_of_page

    def _hides(self, number: int) -> bool:
        attributes = self._dom.attributes(number)
        return attributes.get("aria-hidden") == "true" or "inert" in attributes

    def _insert(self, nodes: list[Json]) -> None:
        by_holder = defaultdict(list)
        for node in nodes:
            by_holder[self._holder(node["backendDOMNodeId"])].append(node)
        for holder, added in by_holder.items():
            if parent := self.node(holder):
                ordered = self._merged(parent, added)
                self._put(parent | {"childIds": [each["nodeId"] for each in ordered]})

    def _merged(self, parent: Json, added: Iterable[Json]) -> list[Json]:
        """Its children in their own order, and among them each added node where the DOM has it."""
        index, children = self._dom.index, self.children(parent)
        numbers = (child.get("backendDOMNodeId", 0) for child in children)
        places = accumulate((index.get(number, -1) for number in numbers), max)
        placed = [
            *((index[node["backendDOMNodeId"]], node) for node in added),
            *zip(places, children, strict=True),
        ]
        return [node for _, node in sorted(placed, key=itemgetter(0))]

    def _holder(self, number: int) -> int:
        """The nearest element around it that has a node."""
        return next((each for each in self._dom.lineage(number)[1:] if each in self._ids), 0)

    def _put(self, node: Json) -> None:
        self.by_id[node["nodeId"]] = node
        self._ids[node["backendDOMNodeId"]] = node["nodeId"]
