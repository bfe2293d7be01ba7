"""Getting a form accepted: marker values first, and plainer ones in the fields that it objects to."""

from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.forms import (
    WRITTEN,
    forms_in,
    is_edit,
    is_for_a_new_record,
    names_record,
    values_to_try,
)
from foreclick.mirror.capture.ownership import target_of
from foreclick.mirror.evidence import Form, Probe
from foreclick.mirror.markers import markers_in
from foreclick.mirror.source import Blocked
from foreclick.sites.mirror.documents import (
    Element,
    HttpReply,
    controls_of,
    texts_of,
    tree_of,
    type_of,
    values_in,
)

_ATTEMPTS = 8


class Accepted(NamedTuple):
    form: Form
    typed: dict[str, str]
    reply: HttpReply
    refusals: int


def submit(reader: SourceReader, form: Form, turn: int, earlier: Probe | None, is_own: bool) -> Accepted:
    """Submit a form, beginning as the `earlier` probe ended. Raise `Blocked` if nothing is accepted."""
    left: dict[str, list[str]] = {}
    for refusals in range(_ATTEMPTS):
        is_held = reader.source.links.effect(form.page)  # It was opened once, just now, as a write.
        root = tree_of((not is_held and reader.fresh(form.page)) or HttpReply(404))  # For a new token.
        form = _as_it_stands(form, root)
        left = left if refusals else _first_values(form, turn, earlier, is_own)
        typed = {name: values[0] for name, values in left.items() if values}
        if not typed and is_edit(form):
            break
        headers = {**form.headers, "Referer": form.page}
        reader.note_sent(*identify_write(form, typed))
        reply = reader.source.send(form.method, form.action, {**form.sends, **typed}, form.encoding, headers)
        if reply.status >= 500:  # It may have failed after it wrote.
            raise Blocked(f"it answered {reply.status}", is_passing=True)
        if (objections := _objections(reply, root, typed)) is None:
            return Accepted(form, typed, reply, refusals)
        if not _give_way(form, left, objections):
            break
    raise Blocked("the source accepted none of the values that could be tried")


def identify_write(form: Form, typed: Mapping[str, str]) -> tuple[object, ...]:
    """Return what makes it the same write, whichever token or time its hidden fields have."""
    return form.method, target_of(form), sorted(typed.items())


def _first_values(form: Form, turn: int, earlier: Probe | None, is_own: bool) -> dict[str, list[str]]:
    left = {}
    # A form that adds a comment may also have its record's title and status.
    is_shared = names_record(form) and any(each.type == "textarea" for each in form.fields)
    is_new = is_own or is_for_a_new_record(form)
    for field in form.fields:
        now = str(form.sends.get(field.name, ""))
        values = values_to_try(field, now, turn, Random())
        is_theirs = now and not is_new and (is_shared or field.type in WRITTEN - {"number", "date"})
        if is_theirs or ("@" in now and not is_own):  # The user may sign in by that address.
            values = []
        if earlier and not field.options:
            accepted = earlier.typed.get(field.name)
            values = [each for each in values if accepted and _look(each) == _look(accepted)]
        left[field.name] = values
    return left


def _look(value: str) -> tuple[int, bool]:
    return len(markers_in(value)), value.isdecimal()


def _as_it_stands(form: Form, root: Element) -> Form:
    def likeness(twin: Form) -> int:
        return sum(each in twin.sends.items() for each in form.sends.items())

    wanted = form.method, target_of(form)
    twins = (each for each in forms_in(root, form.page) if (each.method, target_of(each)) == wanted)
    return form if form.headers else max(twins, key=likeness, default=form)


def _objections(reply: HttpReply, before: Element, typed: Mapping[str, str]) -> set[str] | None:
    """The fields that it objects to, as far as that shows. None if it was accepted."""
    if 300 <= reply.status < 400 or (reply.status < 300 and "html" not in reply.type):
        return None
    if not reply.is_document:
        return set()
    root, old = tree_of(reply), set(texts_of(before))
    again = [each for each in root.iter("form") if typed and values_in(each).keys() & typed.keys()]
    is_kept = any(markers_in(" ".join(values_in(each).values())) for each in again)
    news = [text for text in texts_of(root) if text not in old]
    has_error = bool(
        root.xpath("//*[contains(@class, 'error') or contains(@class, 'invalid')][normalize-space()]")
    )
    is_shown = markers_in(" ".join(news)) and not (has_error or markers_in(" ".join(_complaints(root))))
    if reply.status < 300 and (is_shown or not (again and (is_kept or has_error) and news)):
        return None
    beside = {name for form in again for name in _with_news_beside(form, old)}
    quoted = {
        name for name, value in typed.items() if markers_in(value) & markers_in(" ".join(_complaints(root)))
    }
    return beside or quoted


def _complaints(root: Element) -> list[str]:
    holders = root.xpath(
        "//*[@role='alert' or contains(@class, 'error') or contains(@class, 'alert')] | //json-object"
    )
    return [text for each in holders for text in texts_of(each)]


def _with_news_beside(form: Element, old: set[str]) -> set[str]:
    """New text in the largest holder of a field alone is taken for a complaint about it."""
    names = set()
    for control in controls_of(form):
        holder = control
        for each in control.iterancestors():
            shown = {e.get("name") for e in controls_of(each) if type_of(e) != "hidden"}
            if each is form or shown - {control.get("name")}:
                break
            holder = each
        if type_of(control) != "hidden" and set(texts_of(holder)) - old:
            names.add(control.get("name", ""))
    return names


def _give_way(form: Form, left: dict[str, list[str]], objections: set[str]) -> bool:
    """False if there is nothing else to try."""
    fields, earlier = {each.name: each for each in form.fields}, {k: list(v) for k, v in left.items()}
    optional = {name for name, each in fields.items() if "required" not in each.attributes}
    for name in objections & fields.keys():
        is_last_try = name in optional and fields[name].type in WRITTEN and len(left.get(name, ())) > 2
        left[name] = left.get(name, [])[2 if is_last_try else 1 :]
    # What a field may hold can hang on a choice, as a postcode on a country.
    if left == earlier and objections:
        left |= {name: values[1:] for name, values in left.items() if fields[name].options and values[1:]}
    if left == earlier:
        texts = [name for name, each in fields.items() if each.type == "text"]
        needed = {*texts[:1], *(name for name, e in fields.items() if e.type == "textarea" or e.options)}
        left |= {name: [] for name in optional - needed}
    if left == earlier:
        left |= {name: [] for name in optional if fields[name].options}
    return left != earlier
