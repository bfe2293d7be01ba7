"""The forms and scripted POSTs that only read, and the addresses that they ask for."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from foreclick.core.selection import in_turns
from foreclick.mirror.capture.forms import effect_of_form, form_of
from foreclick.mirror.evidence import Capture, Form, Gap
from foreclick.mirror.links import name_of
from foreclick.mirror.posted_reads import PostedRead
from foreclick.mirror.source import Held, Source
from foreclick.safety.addresses import Address
from foreclick.safety.words import is_search, only_searches, plain, sense_of
from foreclick.sites.mirror.addresses import (
    RECORD_KEY,
    Pairs,
    address_of,
    join_query,
    pairs_of,
    path_of,
    posted_address,
    shape_of,
    without_asides,
)
from foreclick.sites.mirror.documents import (
    BUTTONS,
    TICKED,
    Element,
    anchors_in,
    controls_of,
    select,
    type_of,
    value_of,
)
from foreclick.sites.mirror.http import HttpRequest

_OPTIONS, _CHOICES = 24, 120
_PLAIN_FIELDS = frozenset({"hidden", "search", "text", "select", "checkbox", "radio", "date"})
_READING = re.compile(
    r"(?:\w+ )?(?:search|query|lookup|find|filter|list)|(?:get|list|search|fetch|load) [\w ]+"
)
_CHANGING = re.compile(
    r"\b(?:mutation|insert|update|delete|remove|drop|create|add|save|set|mark|new|next|reset|import)\b"
)
_OF_A_WRITE = "self::*[@method='post' or @method='POST'][not(.//@formmethod)]//textarea"
_PREFERENCE = re.compile(r"lang|locale|theme|skin|time.?zone", re.IGNORECASE)
_GRAPH_QUERY = re.compile(r"\s*(?:query\b|fragment\b|\{)")


class ReadingForm(NamedTuple):
    """A search or filter. `pairs` are what it sends untouched, and `box` is its field for words, if any."""

    form: Form
    element: Element
    pairs: Pairs
    box: str

    def address(self, pairs: Pairs) -> str:
        if self.form.method == "POST":
            return posted_address(self.form.action, pairs)
        # The form may also do what needs its token, such as delete rows. Without it, it can only read.
        return without_asides(address_of(join_query(path_of(self.form.action), pairs)))

    @property
    def asking(self) -> str:
        """The address that it asks for, without the words."""
        return self.address([pair for pair in self.pairs if pair[0] != self.box])

    def choices(self) -> dict[str, str]:
        """Return what it asks for untouched and with each other option, and the field that has that."""
        if not self._only_filters() or (self.box and dict(self.pairs).get(self.box)):
            return {}
        chosen = in_turns(self._choices(), lambda each: each[0])[:_CHOICES]
        addresses = {self.address(pairs): name for name, pairs in chosen}
        return {self.address(self.pairs): "", **addresses} if chosen else {}

    def _choices(self) -> Iterator[tuple[str, Pairs]]:
        for control in (each for each in controls_of(self.element) if each.get("name")):
            name, kind = control.get("name"), type_of(control)
            if (sent := self._sent_after(control)) is None:
                continue
            others, pair = [each for each in sent if each[0] != name], (name, control.get("value", "on"))
            if kind == "select":
                options = list(control.iter("option"))[:_OPTIONS]
                yield from ((name, [*others, (name, value_of(each))]) for each in options)
            elif kind == "radio":
                yield name, [*others, pair]
            elif kind == "checkbox":
                yield name, [each for each in sent if each != pair] if pair in sent else [*sent, pair]

    def _sent_after(self, control: Element) -> Pairs | None:
        """What the form sends with the button that goes with a choice. None if that choice may act."""
        is_a_row = type_of(control) == "checkbox" and select(control, "ancestor::tr[1][.//a]")
        if is_a_row or Address.of("", [(control.get("name").rstrip("0123456789"), "")]).orders:
            return None
        unpressed = [pair for pair in self.pairs if pair[0] not in self.form.buttons]
        if "submit" in control.get("onchange", ""):
            return unpressed
        controls = controls_of(self.element)
        button = next((e for e in controls[controls.index(control) :] if type_of(e) == "submit"), None)
        if button is None or name_of(button) == self.form.name:
            return self.pairs
        pressed = [(button.get("name"), button.get("value", ""))] if button.get("name") else []
        return [*unpressed, *pressed] if only_searches(name_of(button)) else None

    def _only_filters(self) -> bool:
        """A choice that is sent by GET may still change the record that the form is about."""
        form, name = self.form, self.form.name or self.form.label
        named = Address.of("", [(each.name, "") for each in form.fields if each.type != "hidden"])
        if only_searches(name) or form.is_for_searching or named.is_search:
            return True
        steps = Address.of(form.action).steps
        is_a_list = path_of(form.action) == path_of(form.page) and not Address(steps[-1:], ()).names_record
        has_id = any(RECORD_KEY.fullmatch(key) for key, _ in self.pairs)
        is_plain = sense_of(name) in ("reads", "moves on") or plain(name) in ("", "apply", "ok")
        return is_plain and not has_id and (is_a_list or not Address(steps, ()).names_record)


def reading_forms(root: Element, page: str, source: Source, capture: Capture) -> Iterator[ReadingForm]:
    """Yield a page's searches and filters, and let `source` send those by POST. Note the other GET forms."""
    for element in root.iter("form"):
        if select(element, _OF_A_WRITE) or not (form := form_of(element, page)):
            continue
        if form.method == "POST" and not (reads_by_post(form) or chooses_a_page(form, element)):
            continue
        if form.method == "GET" and (effect := effect_of_form(form)).writes:
            capture.note(
                Gap(key=f"GET {shape_of(form.action)} {form.label}".strip(), reason=str(Held(effect)))
            )
            continue
        pressed = [(name, value) for name, value in form.buttons.items() if value is not None]
        found = ReadingForm(form, element, [*_pairs_in(element), *pressed], search_box(form))
        if form.method == "POST":
            names = frozenset({*form.buttons, *(each.name for each in form.fields)})
            blanks = tuple(name for name, value in found.pairs if not value)
            read = PostedRead(frozenset(dict(pairs_of(form.action))), names, form.encoding, blanks)
            for address in (found.asking, *found.choices()):
                source.posted.allow(address, read)
        yield found


def search_box(form: Form) -> str:
    boxes = [each for each in form.fields if each.type in ("search", "text")]
    likely = sorted(boxes, key=lambda e: (e.type != "search", not Address.of("", [(e.name, "")]).is_search))
    return likely[0].name if likely else ""


def reads_by_post(form: Form) -> bool:
    """Whether it is sent by POST, and all that it says of itself is that it searches or filters."""
    if form.method != "POST" or any(each.type not in _PLAIN_FIELDS for each in form.fields):
        return False
    hidden = [
        (each.name, str(form.sends.get(each.name, ""))) for each in form.fields if each.type == "hidden"
    ]
    address, name = Address.of(form.action, hidden), form.name or form.label
    if address.sense != "unknown" or _CHANGING.search(
        plain(" ".join((*address.steps[-1:], *address.orders)))
    ):
        return False
    if only_searches(name):
        return not (effect_of_form(form).writes or _CHANGING.search(plain(name)) or "preview" in plain(name))
    shown = [each for each in form.fields if each.type != "hidden"]
    is_one_box = len(shown) == 1 and shown[0].type in ("search", "text") and plain(name) in ("", "go")
    is_named = is_one_box and (shown[0].type == "search" or is_search(shown[0].name) or form.is_for_searching)
    return is_named and not (address.names_record or effect_of_form(form).irreversible)


def chooses_a_page(form: Form, element: Element) -> bool:
    """Its one field is a choice that it sends to its own page, and that plain links have in their query."""
    shown = [each for each in form.fields if each.type != "hidden"]
    if form.method != "POST" or len(shown) != 1:
        return False
    if (choice := shown[0]).type != "select" or _PREFERENCE.search(choice.name):
        return False
    address = Address.of(form.action, [(name, str(value)) for name, value in form.sends.items()])
    is_plain = plain(form.name) in ("", "go", "show", "view") and address.sense == "unknown"
    if not is_plain or address.names_record or address.orders or path_of(form.action) != path_of(form.page):
        return False
    linked = (dict(pairs_of(to)).get(choice.name) for to, _ in anchors_in(element.getroottree(), form.page))
    return any(each in choice.options for each in linked)


def allow_scripted_read(request: HttpRequest, source: Source) -> bool:
    """Let `source` send a POST that a page makes as it loads, if that says that it only reads."""
    if request.method != "POST" or not (asked := request.as_read) or not _only_asks(request):
        return False
    query = frozenset(dict(pairs_of(request.address)))
    if request.encoding == "json":
        source.posted.allow(asked, PostedRead(query, json=frozenset({request.compact_json})))
    else:
        blanks = tuple(name for name, value in request.fields.items() if not value)
        source.posted.allow(asked, PostedRead(query, frozenset(request.fields), request.encoding, blanks))
    return True


def _only_asks(request: HttpRequest) -> bool:
    fields = request.fields
    if isinstance(document := request.data.get("query"), str) and _GRAPH_QUERY.match(document):
        return not re.search(r"\b(?:mutation|subscription)\b", document)
    address = Address.of(request.address, fields.items())
    names = [plain(each) for each in address.orders or address.steps[-1:]]
    said = plain(" ".join((*address.steps, json.dumps(fields))))
    is_a_table = {"draw", "start", "length"} <= fields.keys()
    is_named = is_a_table or (bool(names) and all(map(_READING.fullmatch, names)))
    return is_named and address.sense == "unknown" and not _CHANGING.search(said)


def _pairs_in(form: Element) -> Iterator[tuple[str, str]]:
    """What a browser sends without a button, with every value of a name."""
    for control in controls_of(form):
        name, kind = control.get("name"), type_of(control)
        if not name or kind in BUTTONS or (kind in TICKED and control.get("checked") is None):
            continue
        if kind == "select":
            options, is_single = list(control.iter("option")), control.get("multiple") is None
            chosen = [each for each in options if each.get("selected") is not None]
            yield from (
                (name, value_of(each)) for each in ((chosen[-1:] or options[:1]) if is_single else chosen)
            )
        else:
            yield name, control.get("value", "on" if kind in TICKED else control.text or "")
