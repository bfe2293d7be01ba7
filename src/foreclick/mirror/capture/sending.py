"""The writes of one action: which may pass, and each as a form with the values that were typed into it."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from foreclick.core.text import digest
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.filling import held_by, key_of, kind_of
from foreclick.mirror.capture.forms import (
    adds_to_a_record,
    effect_of_form,
    is_destructive,
    only_adds,
)
from foreclick.mirror.capture.offers import Offer
from foreclick.mirror.capture.ownership import as_address, ids_in, names_in_address, target_of
from foreclick.mirror.evidence import CapturedField, Form, Sent
from foreclick.mirror.markers import markers_in
from foreclick.mirror.source import Blocked
from foreclick.safety.addresses import Address
from foreclick.safety.words import is_altering
from foreclick.sites.mirror.addresses import ORIGIN, REMOVED, SECRET_NAME, path_of
from foreclick.sites.mirror.documents import Element, choices_of
from foreclick.sites.mirror.http import HttpRequest

_UNASKED = re.compile(r"preview|draft|auto.?save|stash|heartbeat|markup|markdown", re.IGNORECASE)
_CHOICES = ("select", "radio", "checkbox")


class BrowserWrite(NamedTuple):
    """`form` holds what its fields had before the `typed` values. `press` counts the action's presses."""

    request: HttpRequest
    form: Form
    typed: dict[str, str]
    press: int


Permit = Callable[[BrowserWrite, Offer], bool]


class Sending:
    """Judges each write that the browser sends while a control is pressed."""

    def __init__(self, reader: SourceReader, permit: Permit, on_send: Callable[[], object]) -> None:
        self._reader, self._permit, self._on_send = reader, permit, on_send
        self.writes: list[BrowserWrite] = []
        self.has_held = False
        self.entered: dict[Element, str] = {}
        self._presses = 0
        self._offer: Offer

    def begin(self, offer: Offer) -> None:
        self._offer, self._presses = offer, self._presses + 1

    def lets(self, request: HttpRequest) -> bool:
        """Raise `Blocked` if the same write was sent before."""
        write, offer = self._read(request), self._offer
        earlier = [each for each in self.writes if each.press == write.press]
        is_unasked = _UNASKED.search(path_of(request.address)) and path_of(request.address) != path_of(
            offer.address
        )
        if is_unasked or effect_of_form(write.form).kind == "signs out":
            return False
        if not (self._permit(write, offer) or (earlier and _only_follows(write.form, earlier[0].form))):
            self.has_held = True
            return False
        if not earlier:
            # In format 1, a script's write has no label.
            unlabelled = identify_write(write.form.model_copy(update={"label": ""}), write.typed)
            if self._reader.capture.has(Sent, digest(*unlabelled)):
                raise Blocked("it was sent once, and is not sent again")
            self._reader.note_sent(*identify_write(write.form, write.typed))
            self._on_send()
        self.writes.append(write)
        return True

    def _read(self, request: HttpRequest) -> BrowserWrite:
        offer, own = self._offer, f"http://{request.headers['host']}"
        shown = offer.form or Form(page=offer.page, method="", action="")
        sent = {name: value.replace(own, ORIGIN) for name, value in request.all_fields.items()}
        declared = {each.name: each for each in shown.fields}
        asked = sent.keys() - request.fields.keys()
        fields, sends, typed = dict[str, CapturedField](), dict[str, str](), dict[str, str]()
        for name, value in sent.items():
            control = self._source_of(name, value)
            if any(each.startswith(f"{name}.") for each in sent) or (name in asked and control is None):
                continue
            field = declared.get(name) or CapturedField(name=name)
            if control is not None and field.type == "hidden":
                field = CapturedField(name=name, type=kind_of(control), options=choices_of([control]))
            if name not in shown.buttons or name in declared:
                fields[name] = field
            if field.type == "password" or (field.type == "hidden" and SECRET_NAME.search(name)):
                sends[name] = REMOVED
            elif control is None:
                sends[name] = value
            else:
                was = (
                    shown.sends.get(name, "")
                    if field.type in _CHOICES and name in declared
                    else held_by(control)
                )
                sends[name], typed[name] = str(was), value
        is_its_own = path_of(shown.action) == path_of(request.address)
        form = shown.model_copy(
            update={
                "method": request.method,
                "action": request.address,
                "encoding": request.encoding,
                "label": shown.label or offer.name,
                "name": shown.name or offer.name,
                "fields": tuple(((declared if is_its_own else {}) | fields).values()),
                "sends": sends,
                "buttons": {name: sent.get(name) for name in shown.buttons if is_its_own or name in sent},
                "alike": shown.alike if is_its_own else {},
            }
        )
        clean = self._reader.source.scrubber.text
        return BrowserWrite(
            request, Form.model_validate_json(clean(form.model_dump_json())), typed, self._presses
        )

    def _source_of(self, name: str, value: str) -> Element | None:
        """The field that a value was entered in. A script may have sent it under another name."""
        for control, text in reversed(self.entered.items()):
            if key_of(control) == name and (
                markers_in(text) or text == value or kind_of(control) not in _CHOICES
            ):
                return control
        unsent = {each for each in self.entered if each.get("name") not in self._declared()}
        for control, text in reversed(self.entered.items()):
            if (
                markers_in(text)
                and markers_in(text) <= markers_in(value)
                and not value.startswith(("/", ORIGIN))
            ):
                return control
            if text == value and (control in unsent or len(text) > 2):
                return control
        return None

    def _declared(self) -> set[str]:
        form = self._offer.form
        return {each.name for each in form.fields} if form and form.method == "POST" else set()


def identify_write(form: Form, typed: Mapping[str, str]) -> tuple[object, ...]:
    """Return what makes it the same write, whichever token or time its hidden fields have."""
    return form.method, target_of(form), sorted(typed.items())


def only_creates(write: BrowserWrite, offer: Offer) -> bool:
    """Whether a write leaves all records as they are, and only makes another."""
    form, shown = write.form, offer.form
    if is_destructive(form) or form.method == "DELETE":
        return False
    if markers_in(" ".join(names_in_address(offer.page))) & markers_in(
        " ".join(names_in_address(as_address(form)))
    ):
        return True  # It is sent to a name that we made up.
    if shown and offer.adds and (shown.method, path_of(shown.action)) == (form.method, path_of(form.action)):
        return not adds_to_a_record(shown)
    if adds_to_a_record(form) and ids_in(form.action):
        return False
    is_new = form.method == "POST" and not any(map(is_altering, Address.of(form.action).steps[-1:]))
    is_typed = bool(markers_in(" ".join(write.typed.values())))
    return only_adds(form) or (is_new and is_typed and set(ids_in(form.action)) <= set(ids_in(offer.page)))


def _only_follows(form: Form, first: Form) -> bool:
    """It names no record that the first write did not, and it does not say that it deletes."""
    bare = form.model_copy(update={"label": "", "name": "", "text": ()})
    named = [{id.value for id in ids_in(as_address(each))} for each in (form, first)]
    return named[0] <= named[1] and not is_destructive(bare)
