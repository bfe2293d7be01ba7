"""What a form would do to the source's records, by the rule for controls: read, add, alter or take away."""

import re

from foreclick.mirror.evidence import Form
from foreclick.mirror.links import with_tokens
from foreclick.safety.addresses import COMMANDS, Address
from foreclick.safety.controls import Control, Effect, FormField, effect_of
from foreclick.safety.wording import is_adding, is_altering, is_removing, is_title, plain, sense_of

WRITTEN = frozenset({"text", "search", "textarea", "email", "url", "tel", "number", "date"})
_PROSE = ("text", "textarea", "email")
_COLLECTION = re.compile(r"[a-z_-]+[^su]s")
_WORDS_OF_A_VERB = 3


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
