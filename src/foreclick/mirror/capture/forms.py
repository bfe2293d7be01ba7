"""The forms that pages offer, by kind, and the values to try in them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from random import Random

from foreclick.mirror.capture.changes import WRITTEN, effect_of_form, is_command, is_edit
from foreclick.mirror.evidence import CapturedField, Form
from foreclick.mirror.links import name_of, text_before
from foreclick.mirror.markers import marker
from foreclick.safety.wording import is_removing, is_search, plain
from foreclick.sites.mirrors.addresses import (
    REMOVED,
    SECRET_NAME,
    address_of,
    fits,
    pairs_of,
    path_of,
    shape_of,
)
from foreclick.sites.mirrors.controls import BUTTONS, controls_of, type_of, value_of, values_in
from foreclick.sites.mirrors.documents import Element, found, text_of
from foreclick.sites.mirrors.requests import HttpRequest

_ASIDE = re.compile(r"preview|cancel|back|reset|another|draft", re.IGNORECASE)
_TOLD = ("required", "maxlength", "min", "max", "readonly", "multiple")
_NAMES = "@role | @id | @class | @aria-label | .//input/@placeholder | .//input/@aria-label"
_SAID = (
    ".//text()[normalize-space()][not(ancestor::*[self::a or self::button or self::select or self::textarea"
    " or self::script or self::style or self::label[@for or .//input]])]"
)
_TEXTS, _TEXT_CHARS = 12, 200


def forms_in(root: Element, page: str) -> Iterator[Form]:
    return filter(None, (form_of(each, page) for each in root.iter("form")))


def form_of(form: Element, page: str) -> Form | None:
    """None if it leaves the site."""
    if not (action := address_of(form.get("action") or page, page)):
        return None
    controls = controls_of(form)
    buttons = [each for each in controls if type_of(each) in ("submit", "image")]
    fields = {
        e.get("name"): _field(e, controls) for e in controls if e.get("name") and type_of(e) not in BUTTONS
    }
    usual = [e for e in buttons if not (_ASIDE.search(_label(e)) or is_removing(name_of(e)))]
    pressed = next(iter(usual or buttons), None)
    named: dict[str, str | None] = {each.get("name"): None for each in buttons if each.get("name")}
    if pressed is not None and pressed.get("name"):
        named[pressed.get("name")] = pressed.get("value", "")
    said = (" ".join(each.split())[:_TEXT_CHARS] for each in form.xpath(_SAID)[:_TEXTS])
    is_in_search = found(form, "ancestor::*[@role='search' or self::search]")
    return Form(
        page=page,
        method="POST" if form.get("method", "").lower() == "post" else "GET",
        action=action,
        encoding="multipart" if "multipart" in form.get("enctype", "") else "form",
        label="" if pressed is None else _label(pressed),
        fields=tuple(fields.values()),
        sends=values_in(form) | {name: value for name, value in named.items() if value is not None},
        buttons=named,
        name="" if pressed is None else name_of(pressed),
        text=(*text_before(form)[-1:], *said, *_questions(form, pressed)),
        is_for_searching=bool(is_in_search) or is_search(*map(plain, form.xpath(_NAMES))),
    )


def _questions(*elements: Element | None) -> list[str]:
    """What a script asks before it lets the form go."""
    attributes = (pair for each in elements if each is not None for pair in each.attrib.items())
    asking = (value for name, value in attributes if "confirm" in name or "confirm(" in value)
    return [each.rpartition("confirm(")[2][:_TEXT_CHARS] for each in asking]


def scripted_form(request: HttpRequest, page: str, actions: Collection[str], name: str) -> Form:
    """A field is text if one of `actions` typed its value. `name` is that of the control that sent it."""
    sends = request.data if request.encoding == "json" else request.fields
    typed = {
        name
        for name, value in sends.items()
        if value and isinstance(value, str) and any(repr(value) in e for e in actions)
    }
    headers = {
        name: value
        for name, value in request.headers.items()
        if name.startswith(("x-", "hx-")) or name == "accept"
    }
    return Form(
        page=page,
        method=request.method,
        action=request.address,
        encoding=request.encoding,
        fields=tuple(CapturedField(name=name, type="text" if name in typed else "hidden") for name in sends),
        sends={name: "" if name in typed else value for name, value in sends.items()},
        headers={name: REMOVED if SECRET_NAME.search(name) else value for name, value in headers.items()},
        name=name,
    )


def why_left_alone(form: Form) -> str:
    if any(each.type == "password" for each in form.fields):
        return "it has a password field"
    return "it would sign out" if effect_of_form(form).kind == "signs out" else ""


def by_kind(forms: Iterable[Form]) -> dict[tuple[str, str], list[Form]]:
    """By a name for the kind, and the pattern of its path."""
    alike: dict[tuple[str, int], list[Form]] = defaultdict(list)
    for form in forms:
        names = {re.sub(r"\d+", "#", each.name) for each in form.fields if not SECRET_NAME.search(each.name)}
        asked = " ".join(sorted(names | dict(pairs_of(form.action)).keys()))
        alike[f"{form.method} {form.label} {asked}{' edit' * is_edit(form)}", form.action.count("/")].append(
            form
        )
    kinds: dict[tuple[str, str], list[Form]] = defaultdict(list)
    for (name, _), group in alike.items():
        shapes = {shape_of(each.action) for each in group}
        patterns = sorted(shapes | _merged(shapes), key=lambda each: (len(each.replace("*", "")), each))
        for form in group:
            path = next(each for each in patterns if fits(path_of(form.action), each))
            kinds[f"{name} {path}", path].append(form)
    return kinds


def _merged(shapes: Collection[str]) -> set[str]:
    """Three paths that differ in one part name records by a word."""
    columns = [set(each) for each in zip(*(shape.split("/") for shape in shapes), strict=False)]
    if len(shapes) < 3 or sum(len(each) > 1 for each in columns) != 1:
        return set()
    return {"/".join("*" if len(each) > 1 else min(each) for each in columns)}


def candidates(field: CapturedField, now: str, turn: int, chance: Random) -> list[str]:
    """Values to try, the most telling first. `turn` makes two submissions differ."""
    if "readonly" in field.attributes or "multiple" in field.attributes:
        return []
    if field.options and field.type in ("select", "radio"):
        others = [
            value
            for value, label in field.options.items()
            if value not in ("", "-1", now)
            and label[:1].isalnum()
            and not is_command(field.name, value, label)
        ]
        start = len(others) * (turn % 2 + 1) // 3
        return (others[start:] + others[:start])[:3]
    if field.type == "checkbox":
        return (
            list(field.options)[:1] if "required" in field.attributes and not is_removing(field.name) else []
        )
    if field.type not in WRITTEN:
        return []
    one, two, digits = marker(chance), marker(chance), str(chance.randrange(10_000, 99_999))
    longest, least, most = (_limit(field, name) for name in ("maxlength", "min", "max"))
    numbers = (least + 137 + 104 * (turn % 2), least + 37 + 16 * (turn % 2))
    telling = next((e for e in numbers if e <= (most or e) and str(e) != now), least + 2)
    values = {
        "email": [f"{one}@example.com"],
        "url": [f"https://example.com/{one}"],
        "tel": [f"+1 202 555 01{digits[:2]}"],
        "number": [str(telling), str(least + 2 + turn % 2), str(least + 1)],
        "date": [f"2031-03-1{3 + turn % 2}"],
    }.get(field.type, [f"{one.capitalize()} {two}", one, digits])
    return [each for each in values if len(each) <= (longest or 99)]


def _limit(field: CapturedField, name: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text := field.attributes.get(name, "")) else 0


def _label(button: Element) -> str:
    return text_of(button) or str(button.get("value", ""))


def _field(control: Element, controls: list[Element]) -> CapturedField:
    options: Mapping[str, str] = {value_of(each): text_of(each) for each in control.iter("option")}
    if (kind := type_of(control)) in ("radio", "checkbox"):
        values = (each.get("value", "on") for each in controls if each.get("name") == control.get("name"))
        options = {each: each for each in values}
    attributes = {name: control.get(name) for name in _TOLD if control.get(name) is not None}
    return CapturedField(name=control.get("name"), type=kind, options=options, attributes=attributes)
