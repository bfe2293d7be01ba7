"""A control as its page reports it, and the small page that stands in where the whole one was not read."""

from math import dist

from pydantic import BaseModel

from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.view import View
from foreclick.core.grammar import make_action
from foreclick.core.text import encodable
from foreclick.core.tree import FIELD_ROLES
from foreclick.core.types import Box, Observation
from foreclick.safety.actions import Markup, effect_of_action, form_method
from foreclick.safety.controls import FormField
from foreclick.safety.words import sense_of

SKETCH_ID = "1"

_MOVES_WHEN_PRESSED = 12  # In pixels.


class ReportedForm(BaseModel):
    address: str
    method: str
    fields: list[FormField]


class ReportedControl(BaseModel):
    """What actions.js says of an element. `box` is in its frame's viewport."""

    tag: str
    role: str
    name: str
    attributes: dict[str, str]
    link: str
    form: ReportedForm | None
    holder: tuple[str, str]
    is_in_search: bool
    box: Box
    scroll: tuple[float, float]
    page_width: float
    url: str
    title: str
    passwords: list[tuple[str, str]]

    @property
    def place(self) -> tuple[str, float, float]:
        """It tells a field from a like one in another row, and lasts while the field scrolls or grows."""
        return self.name, round(self.box.x + self.scroll[0]), round(self.box.y + self.scroll[1])

    @property
    def markup(self) -> Markup:
        if not (form := self.form):
            return Markup(self.tag, self.attributes)
        method = form_method(form.address, form.method)
        return Markup(self.tag, self.attributes, "form", form.address, method, form.fields)

    @property
    def beside(self) -> str:
        """A whole form's text says nothing of which record is meant."""
        return "" if self.holder[0] == "form" else self.holder[1].replace(self.name, "").strip()

    @property
    def sketch(self) -> Observation:
        """A page with only this control, and the text of what holds it."""
        role = self.role if self.role.isascii() and self.role.isalpha() else "generic"
        marks = f", url={self.link!r}" * bool(self.link) + ", clickable" * (role == "generic")
        if "aria-expanded" in self.attributes:
            marks += f", expanded={self.attributes['aria-expanded'] == 'true'}"
        holder, text = self.holder
        lines = (
            f"RootWebArea {self.title!r}, url={self.url!r}",
            f"\t{'search' if self.is_in_search else holder} ''",
            f"\t\tStaticText {text.removesuffix(self.name).strip()!r}",
            f"\t\t[{SKETCH_ID}] {role} {self.name!r}{marks}",
        )
        return Observation(encodable("\n".join(lines)), self.url)

    @property
    def only_reads(self) -> bool:
        """Whether it is a field, or a link that opens a page whatever stands around it."""
        if self.role in FIELD_ROLES:
            return True
        is_plain = (
            self.link.startswith("http") and not self.link.endswith("#") and sense_of(self.name) != "agrees"
        )
        pressed = make_action("click", SKETCH_ID)
        return is_plain and not effect_of_action(self.sketch, pressed, {SKETCH_ID: self.markup}).writes

    def id_in(self, view: View, frame_id: str) -> str | None:
        """Find it by its tag and place. Once a form is on its way, the page answers no more questions."""
        frame = next((each for each in view.doms if each.id == frame_id), None)
        if frame is None:
            return None
        dom = view.doms[frame]
        x, y = (self.box[axis] + self.scroll[axis] - dom.scroll[axis] for axis in (0, 1))
        boxes = ((node, dom.box(node)) for node in dom.with_tag(self.tag))
        distances = {node: dist(box, (x, y, *self.box[2:])) for node, box in boxes if box}
        near = [node for node, distance in distances.items() if distance <= _MOVES_WHEN_PRESSED]
        same = [node for node in near if _identity(dom.attributes(node)) == _identity(self.attributes)]
        return view.id_of(Element(frame, min(same, key=distances.__getitem__))) if same else None


def _identity(attributes: dict[str, str]) -> list[str | None]:
    return [attributes.get(name) for name in ("id", "name", "type")]
