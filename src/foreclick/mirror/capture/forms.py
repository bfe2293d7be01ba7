"""The forms that pages offer, and what they would do to the records."""

import re
from collections.abc import Iterator, Mapping

from foreclick.mirror.evidence import CapturedField, Form
from foreclick.mirror.links import name_of, text_before, with_tokens
from foreclick.safety.addresses import COMMANDS, Address
from foreclick.safety.controls import Control, Effect, FormField, effect_of
from foreclick.safety.words import is_adding, is_altering, is_removing, is_search, is_title, plain, sense_of
from foreclick.sites.mirror.addresses import RECORD_KEY, address_of
from foreclick.sites.mirror.documents import (
    BUTTONS,
    Element,
    choices_of,
    controls_of,
    select,
    text_of,
    type_of,
    value_of,
    values_in,
)

_ASIDE = re.compile(
    r"^no$|discard changes|preview|cancel|\bback\b|reset|another|draft|\bdiff\b|show changes|and continue"
)
_SAVES = re.compile(r"(?:save|create|add|submit|update|apply|publish|post)\b")
_NO_SAVE = re.compile(r"preview|draft|close|delete|as new|filter")
_TOLD = ("required", "maxlength", "min", "max", "readonly", "multiple")
_NAMES = "@role | @id | @class | @aria-label | .//input/@placeholder | .//input/@aria-label"
_SAID = (
    ".//text()[normalize-space()][not(ancestor::*[self::a or self::button or self::select or self::textarea"
    " or self::script or self::style or self::label[@for or .//input]])]"
)
_OUTSIDE = "/descendant::button[@form = $id] | /descendant::input[@form = $id]"
_TEXTS, _TEXT_CHARS = 12, 200
WRITTEN = frozenset({"text", "search", "textarea", "email", "url", "tel", "number", "date"})
_PROSE = ("text", "textarea", "email")
_COLLECTION = re.compile(r"[a-z_-]+[^su]s")
_NEW_PAGE = re.compile(r"\w+ (?:new|add|create)|create \w+")
_SUBMITS_ONE = re.compile(r"(?:submit|file|raise|report) (?:an? )?(?:ticket|request|report|bug|issue|case)")
_OF_A_BASKET = re.compile(r"\b(?:basket|cart|bag|wish ?list|buy|(?:re ?)?order|check ?out)s?\b")
_OF_A_COMMENT = re.compile(r"\b(?:comments?|reply|replies|answers?|respond|follow ?ups?)\b")
_WORDS_OF_A_VERB = 3


def forms_in(root: Element, page: str) -> Iterator[Form]:
    return filter(None, (form_of(each, page) for each in root.iter("form")))


def buttons_of(form: Element) -> list[Element]:
    """Return the buttons that submit it, also those outside it, and those that wait for a text."""
    outside = form.xpath(_OUTSIDE, id=form.get("id")) if form.get("id") else []
    inside = (each for each in form.iter("button", "input") if each.get("form") is None)
    return [each for each in (*inside, *outside) if type_of(each) in ("submit", "image")]


def _usualness(button: Element) -> tuple[bool, ...]:
    name = name_of(button)
    is_primary = bool(re.search("primary|default", button.get("class", "")))
    is_lesser = is_removing(name) or sense_of(name) in ("marks", "at once")
    return not is_aside(button), bool(name), not is_lesser, _saves(name) or is_adding(name), is_primary


def is_aside(button: Element) -> bool:
    """Whether it previews or gives up, or saves only as the usual button does."""
    return bool(_ASIDE.search(plain(name_of(button))) or _ASIDE.search(plain(button.get("name", ""))))


def form_of(form: Element, page: str, pressed: Element | None = None) -> Form | None:
    """Read a form as its usual button sends it, or as `pressed` does. None if it leaves the site."""
    controls, buttons = controls_of(form), buttons_of(form)
    pressed = max(buttons, key=_usualness, default=None) if pressed is None else pressed
    own = {} if pressed is None else pressed.attrib
    if not (action := address_of(own.get("formaction") or form.get("action") or page, page)):
        return None
    lasts = {e.get("name"): e for e in controls if e.get("name") and type_of(e) not in BUTTONS}
    fields = {name: _field(each, controls) for name, each in lasts.items()}
    saving = (e for e in buttons if e is not pressed and e.get("name") and _saves(name_of(e)))
    named: dict[str, str | None] = {each.get("name"): None for each in buttons if each.get("name")}
    if pressed is not None and pressed.get("name"):
        named[pressed.get("name")] = pressed.get("value", "")
    said = (" ".join(each.split())[:_TEXT_CHARS] for each in form.xpath(_SAID)[:_TEXTS])
    is_in_search = select(form, "ancestor::*[@role='search' or self::search]")
    return Form(
        page=page,
        method="POST" if own.get("formmethod", form.get("method", "")).lower() == "post" else "GET",
        action=action,
        encoding="multipart" if "multipart" in form.get("enctype", "") else "form",
        label="" if pressed is None else _label(pressed),
        fields=tuple(fields.values()),
        sends=values_in(form) | {name: value for name, value in named.items() if value is not None},
        buttons=named,
        alike={each.get("name"): each.get("value", "") for each in saving},
        name="" if pressed is None else name_of(pressed),
        text=(*text_before(form)[-1:], *said, *_questions(form, pressed)),
        is_for_searching=bool(is_in_search) or is_search(*map(plain, form.xpath(_NAMES))),
    )


def _saves(name: str) -> bool:
    return bool(_SAVES.match(plain(name))) and not _NO_SAVE.search(plain(name))


def _questions(*elements: Element | None) -> list[str]:
    """What a script asks before it lets the form go."""
    attributes = (pair for each in elements if each is not None for pair in each.attrib.items())
    asking = (value for name, value in attributes if "confirm" in name or "confirm(" in value)
    return [each.rpartition("confirm(")[2][:_TEXT_CHARS] for each in asking]


def _label(button: Element) -> str:
    return text_of(button) or str(button.get("value", ""))


def _field(control: Element, controls: list[Element]) -> CapturedField:
    options: Mapping[str, str] = {value_of(each): text_of(each) for each in control.iter("option")}
    if (kind := type_of(control)) in ("radio", "checkbox"):
        options = choices_of([each for each in controls if each.get("name") == control.get("name")])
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


def adds_record(form: Form) -> bool:
    """As `only_adds`. It is also enough that it opens blank, and that its button or its page says so."""
    name, page = form.name or form.label, Address.of(form.page)
    flags = (key for key, value in page.pairs if value in ("", "1", "true"))
    if any(map(is_altering, (*page.orders, *flags))) and not is_adding(name):
        return False
    if only_adds(form):
        return True
    first = next((each for each in form.fields if each.type in _PROSE), None)
    if not first or form.sends.get(first.name) or is_destructive(form):
        return False
    if is_altering(name) or not (is_adding(name) or _is_neutral(name)) or form.method not in ("POST", "GET"):
        return False
    is_under_heading = any(is_adding(each, is_verb=False) for each in form.text[:1])
    is_large = sum(each.type != "hidden" for each in form.fields) > 2
    is_blank = {bool(form.sends.get(e.name)) for e in form.fields if e.type == "textarea"} == {False}
    is_said = is_adding(name) or is_under_heading or bool(is_blank and _SUBMITS_ONE.fullmatch(plain(name)))
    return (is_said and not (page.names_record or names_record(form))) or (is_large and _is_for_adding(page))


def adds_to_a_record(form: Form) -> bool:
    """Whether what it adds is a part of a record that exists, as a comment or a tag is."""
    page, kinds = Address.of(form.page), {each.type for each in form.fields}
    said = plain(" ".join((form.name or form.label, *_address(form).steps, *_address(form).orders)))
    if _OF_A_BASKET.search(said):
        return False
    if _OF_A_COMMENT.search(said) and "textarea" in kinds:
        return True
    is_named = any(RECORD_KEY.fullmatch(key) and value for key, value in page.pairs)
    if is_named and any(map(is_altering, page.orders)):  # As a wiki's form for a new section is.
        return True
    is_whole = _is_for_adding(page) or sum(each.type in _PROSE for each in form.fields) > 1
    return names_record(form) and not (is_whole and "text" in kinds)


def is_for_a_new_record(form: Form) -> bool:
    """Whether its address is one for creating, so that what its fields hold are only defaults."""
    return _is_for_adding(_address(form))


def _is_for_adding(address: Address) -> bool:
    steps = [e for e in address.steps if len(plain(e).split()) == 1 or plain(e).startswith("add ")]
    steps += address.steps[-1:] if address.steps and _NEW_PAGE.fullmatch(plain(address.steps[-1])) else ()
    return any(
        _NEW_PAGE.fullmatch(plain(e)) or is_adding(e, is_verb=False) for e in (*steps, *address.orders)
    )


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


def is_command(name: str, value: str, label: str) -> bool:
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
