"""The forms that pages offer: their kinds, the values to try, and what they would do to the records."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from random import Random

from foreclick.mirror.evidence import CapturedField, Form
from foreclick.mirror.links import name_of, text_before, with_tokens
from foreclick.mirror.markers import make_marker
from foreclick.safety.addresses import COMMANDS, Address
from foreclick.safety.controls import Control, Effect, FormField, effect_of
from foreclick.safety.words import is_adding, is_altering, is_removing, is_search, is_title, plain, sense_of
from foreclick.sites.mirror.addresses import (
    REMOVED,
    SECRET_NAME,
    address_of,
    fits,
    pairs_of,
    path_of,
    shape_of,
)
from foreclick.sites.mirror.documents import (
    BUTTONS,
    Element,
    controls_of,
    select,
    text_of,
    type_of,
    value_of,
    values_in,
)
from foreclick.sites.mirror.http import HttpRequest

_ASIDE = re.compile(r"preview|cancel|back|reset|another|draft", re.IGNORECASE)
_TOLD = ("required", "maxlength", "min", "max", "readonly", "multiple")
_NAMES = "@role | @id | @class | @aria-label | .//input/@placeholder | .//input/@aria-label"
_SAID = (
    ".//text()[normalize-space()][not(ancestor::*[self::a or self::button or self::select or self::textarea"
    " or self::script or self::style or self::label[@for or .//input]])]"
)
_TEXTS, _TEXT_CHARS = 12, 200
WRITTEN = frozenset({"text", "search", "textarea", "email", "url", "tel", "number", "date"})
_PROSE = ("text", "textarea", "email")
_COLLECTION = re.compile(r"[a-z_-]+[^su]s")
_WORDS_OF_A_VERB = 3


def forms_in(root: Element, page: str) -> Iterator[Form]:
    return filter(None, (form_of(each, page) for each in root.iter("form")))


def form_of(form: Element, page: str) -> Form | None:
    """Read a form's element. Return None if the form leaves the site."""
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
    is_in_search = select(form, "ancestor::*[@role='search' or self::search]")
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
    """Read a script's write as a form. A field is text if one of `actions` typed its value."""
    sends = request.data if request.encoding == "json" else request.fields
    texts = {name: value for name, value in sends.items() if value and isinstance(value, str)}
    typed = {name for name, value in texts.items() if any(repr(value) in e for e in actions)}
    headers = {k: v for k, v in request.headers.items() if k.startswith(("x-", "hx-")) or k == "accept"}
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


def reason_to_skip(form: Form) -> str:
    if any(each.type == "password" for each in form.fields):
        return "it has a password field"
    return "it would sign out" if effect_of_form(form).kind == "signs out" else ""


def group_by_kind(forms: Iterable[Form]) -> dict[tuple[str, str], list[Form]]:
    """Group forms by a name for their kind, and by the pattern of their path."""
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


def values_to_try(field: CapturedField, now: str, turn: int, chance: Random) -> list[str]:
    """Values to try, the most telling first. `turn` makes two submissions differ."""
    if "readonly" in field.attributes or "multiple" in field.attributes:
        return []
    if field.options and field.type in ("select", "radio"):
        named = {k: v for k, v in field.options.items() if k not in ("", "-1", now) and v[:1].isalnum()}
        others = [value for value, label in named.items() if not _is_command(field.name, value, label)]
        start = len(others) * (turn % 2 + 1) // 3
        return (others[start:] + others[:start])[:3]
    if field.type == "checkbox":
        return (
            list(field.options)[:1] if "required" in field.attributes and not is_removing(field.name) else []
        )
    if field.type not in WRITTEN:
        return []
    one, two, digits = make_marker(chance), make_marker(chance), str(chance.randrange(10_000, 99_999))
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


def effect_of_form(form: Form) -> Effect:
    fields = [FormField(e.name, e.type, with_tokens(str(form.sends.get(e.name, "")))) for e in form.fields]
    fields += (FormField(name, "submit", value) for name, value in form.buttons.items() if value is not None)
    return effect_of(
        Control(
            is_link=False,
            name=form.name or form.label,
            address=with_tokens(form.action),
            submits=True,
            method=form.method,
            fields=fields,
            text=form.text,
            in_search=form.is_for_searching,
            page=with_tokens(form.page),
        )
    )


def only_reads(form: Form) -> bool:
    """Whether it is a search or a filter that is sent by GET."""
    return form.method == "GET" and not effect_of_form(form).writes


def is_destructive(form: Form) -> bool:
    return effect_of_form(form).kind == "destroys" or any(map(is_removing, _commands(form)))


def is_edit(form: Form) -> bool:
    """Whether it opens with text in its fields."""
    return any(form.sends.get(each.name) for each in form.fields if each.type in _PROSE)


def names_record(form: Form) -> bool:
    """Whether it has a record's id, or its slug, as "/notes/first-note" has."""
    address = _address(form)
    is_slug = (
        any(map(_COLLECTION.fullmatch, address.steps[-2:-1])) and sense_of(address.steps[-1]) == "unknown"
    )
    return address.names_record or is_slug


def only_adds(form: Form) -> bool:
    """Whether it is known to make a new record, and to leave the others as they are."""
    address, commands = _address(form), _commands(form)
    if is_destructive(form) or any(map(is_altering, (form.method, *commands))):
        return False
    says_so = _says_it_adds(form, address)
    if not all(is_adding(each) or _is_neutral(each) for each in commands):
        return False
    if address.sense != "unknown" or effect_of_form(form).irreversible:
        return says_so
    if not any(each.type in _PROSE and not form.sends.get(each.name) for each in form.fields):
        return says_so and not is_edit(form)
    around = (*Address.of(form.page).steps[-1:], *form.text[:1])
    if says_so or is_edit(form) or any(map(is_altering, around)):
        return says_so
    is_a_list = any(map(_COLLECTION.fullmatch, address.steps[-1:]))
    return is_a_list or any(is_adding(each, is_verb=False) for each in around) or not names_record(form)


def is_for_a_new_record(form: Form) -> bool:
    """Whether its address is one for creating, so that what its fields hold are only defaults."""
    address = _address(form)
    steps = [e for e in address.steps if len(plain(e).split()) == 1 or plain(e).startswith("add ")]
    return any(is_adding(each, is_verb=False) for each in (*steps, *address.orders))


def _says_it_adds(form: Form, address: Address) -> bool:
    """A step is a verb in "/notes/5/comment", and a noun in "/comment/5" and "/comment?id=5"."""
    follows_id = address.names_record and Address(address.steps[-2:-1], ()).names_record
    return (
        any(map(is_adding, (form.name or form.label, *address.orders)))
        or is_for_a_new_record(form)
        or (follows_id and is_adding(address.steps[-1]))
    )


def _is_neutral(command: str) -> bool:
    """Whether it could be said of adding, as "Save" could and "Approve" could not."""
    return sense_of(command) not in (*COMMANDS, "marks") and "cancel" not in plain(command).split()


def _is_command(name: str, value: str, label: str) -> bool:
    """Whether a choice orders something, as "Delete" does in a list of actions."""
    return Address.of("", [(name, value)]).sense != "unknown" or (
        not is_title(label) and (sense_of(label) in COMMANDS or is_removing(label))
    )


def _commands(form: Form) -> list[str]:
    """What its button, its fields and the end of its address say that it does. A slug says nothing."""
    address = _address(form)
    last = [step for step in address.steps if not any(map(str.isdigit, step))][-1:]
    verbs = [each for each in last if len(plain(each).split()) <= _WORDS_OF_A_VERB]
    return list(filter(None, (form.name or form.label, *address.orders, *verbs)))


def _address(form: Form) -> Address:
    given = (e.name for e in form.fields if e.type in ("hidden", "select", "radio"))
    hidden = {each.name for each in form.fields if each.type == "hidden"}
    pairs = [(name, str(form.sends.get(name, ""))) for name in (*given, *form.buttons) if name in form.sends]
    return Address.of(form.action, [e for e in pairs if e[0] in hidden or Address.of("", [e]).orders])
