"""The one rule for what a control does, read from its name, form, address, token and the text around it.

Nothing is tried. A control is cleared only on evidence that it reads, and is otherwise in doubt.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from foreclick.core.text import clip
from foreclick.safety.addresses import COMMANDS, LIKELY_COMMANDS, Address
from foreclick.safety.sessions import signs_out
from foreclick.safety.words import (
    Sense,
    is_search,
    is_title,
    only_searches,
    plain,
    sense_of,
    verb_of,
    warns_of_no_way_back,
)

Kind = Literal["reads", "doubt", "writes", "signs out", "commits", "destroys"]

WRITE_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_KINDS: dict[Sense, Kind] = {"destroys": "destroys", "commits": "commits", "sends": "commits"}
_DOES: dict[Kind, str] = {
    "destroys": "deletes something, which is for good",
    "commits": "pays, orders, cancels or sends, which is for good",
    "writes": "names a change",
}
# How Rails, Turbo and htmx make any element send a write.
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method")
_NAMING_ATTRIBUTES = ("aria-label", "title", "alt")
_SENDING_SCRIPT = re.compile(
    r"['\"](?:post|put|delete|patch)['\"]|\.(?:post|submit)\(|sendBeacon|__doPostBack", re.IGNORECASE
)
_OF_A_MESSAGE = re.compile(r"\b(?:e?mail|phone|recipient|message|comment)\b")
_TYPED = frozenset({"text", "email", "tel", "url", "password", "textarea", "file"})
_GIVEN = frozenset({"hidden", "submit"})
_WORDS_OF_A_TITLE = 3
_NAME_CHARS, _TEXT_CHARS = 50, 80


class Effect(NamedTuple):
    """What a control does, and why that is believed. `method` is that of its write, where it is known.

    With `by_get`, even a GET that the control sends is taken for a write.
    """

    kind: Kind
    reason: str
    method: str = ""
    by_get: bool = False
    has_no_sign: bool = False  # It is in doubt only because nothing speaks for or against a write.

    @property
    def writes(self) -> bool:
        return self.kind != "reads"

    @property
    def irreversible(self) -> bool:
        return self.kind in ("commits", "destroys")


class FormField(NamedTuple):
    """A field of a form, or the button pressed. `type` is an input's, or "select" or "textarea"."""

    name: str
    type: str
    value: str = ""


@dataclass(frozen=True)
class Control:
    """A link or a button, whether it was read from a tree or from HTML."""

    is_link: bool  # It leads to `address` by itself. One to "#" or to a script is a button.
    name: str
    address: str = ""  # A link's, or that of the form which the button submits.
    submits: bool = False
    method: str = ""  # The form's, in capitals. Empty where a script may be what sends it.
    fields: Sequence[FormField] = ()
    text: Sequence[str] = ()  # What its form or dialog says, or what stands just before it.
    attributes: Mapping[str, str] = field(default_factory=dict)
    in_search: bool = False  # It lies in a region for searching.
    page: str = ""  # The address of the page that has it.
    in_menu: bool = False  # It lies in the site's navigation.
    name_is_hint: bool = False  # The page gave it no name, so one was made up.


def effect_of(control: Control) -> Effect:
    """Say what pressing a link or a button does."""
    method = method_of(control)
    is_followed = control.is_link and method not in WRITE_METHODS
    return _followed(control) if is_followed else _pressed(control, method)


def effect_of_address(url: str, page: str = "", *, with_token: bool = True) -> Effect:
    """Say what a GET does by its address alone. `page` is the address of the page that sends it."""
    found = _opened(Address.of(url), "This address", Address.of(page) if with_token else None)
    return found or Effect("reads", "It only opens an address.")


def effect_of_question(text: str) -> Effect:
    """Say what a yes to a page's `confirm()` does. A page asks only before it acts."""
    kind: Kind = _kind_of_text([text])[0] or "writes"
    return Effect(kind, f'It asks "{clip(text, _TEXT_CHARS)}", and then goes ahead.', by_get=True)


def method_of(control: Control) -> str:
    """The method of the request that the markup says a press would send."""
    named = [control.attributes.get(name, "").upper() for name in _METHOD_ATTRIBUTES]
    named += [method for method in WRITE_METHODS if f"hx-{method.lower()}" in control.attributes]
    return next(filter(None, named), control.method if control.submits else "")


def in_doubt(why: str, *, by_get: bool = False) -> Effect:
    return Effect("doubt", f"In doubt: {why}, so it is taken to write.", by_get=by_get)


def _followed(link: Control) -> Effect:
    address, subject = Address.of(link.address), _subject(link)
    names = [name for name in _names(link) if not is_title(name)]
    names = [name for name in names if not address.is_discussion or len(name.split()) < _WORDS_OF_A_TITLE]
    if signs_out(*names):
        return Effect("signs out", f"{subject} signs out.", "GET", True)
    senses = {sense_of(name): name for name in reversed(names)}
    page = Address.of(link.page)
    is_sessions = link.in_menu and address.has_only_token and set(senses) <= {"unknown", "reads", "moves on"}
    found = _opened(address, f"The address of {subject}", None if is_sessions else page)
    if not found and address.steps == page.steps and set(address.pairs) < set(page.pairs) and _drops(names):
        return Effect("reads", f"{subject} only takes a filter off.")
    sense = next((each for each in COMMANDS if each in senses), None)
    if sense and not (found and found.irreversible):
        return _named(sense, subject, "GET")
    if found:
        return found
    for sense in (each for each in LIKELY_COMMANDS if each in senses):
        verb = verb_of(senses[sense])
        is_bare = plain(senses[sense]).strip(" 0123456789") in (verb, f"{verb} this", f"{verb} it")
        is_bare &= verb != "watch"  # As often a film's link.
        if (address.names_record and (is_bare or address.has_verb(verb))) or (is_bare and not link.address):
            return _named(sense, subject, "GET")
    if Address((), address.pairs).names_record and any(sense_of(each) in COMMANDS for each in _names(link)):
        return in_doubt(f"{subject} may be a title, or a command on what its query names", by_get=True)
    if _asks_first(link):
        return in_doubt(f"{subject} is a link that asks before it goes on", by_get=True)
    if "agrees" in senses and (kind := _kind_of_text(link.text))[0]:
        return Effect(kind[0], f'{subject} goes ahead with "{clip(kind[1], _TEXT_CHARS)}".', "GET", True)
    leads_back = link.page.startswith(link.address.partition("?")[0].rstrip("/") + "/")
    if "cancel" in map(plain, names) and address.names_record and not leads_back:
        return in_doubt(f"{subject} may go back, or cancel the record that its address names", by_get=True)
    if _SENDING_SCRIPT.search(link.attributes.get("onclick", "")):
        return in_doubt(f"{subject} is a link with a script that sends something")
    return Effect("reads", f"{subject} is a link, which only opens a page.")


def _pressed(button: Control, method: str) -> Effect:
    subject, sense = _subject(button), _sense(button)
    posts = method in WRITE_METHODS
    if posts and sense == "reads" and not any(map(only_searches, _names(button)[:1])):
        # "Delete search" and "Cancel" leave the data alone only where they send nothing.
        verb = verb_of(_names(button)[0]).partition(" ")[0]
        sense = "destroys" if sense_of(verb) == "destroys" else "unknown"
    given = [(each.name, each.value) for each in button.fields if each.type in _GIVEN]
    if any(each.type in _TYPED for each in button.fields):  # Beside typed text, "remove_photo" is an option.
        given = [(name, value) for name, value in given if Address.of("", [(name, "x")]).sense == "unknown"]
    address = Address.of(button.address or _address_in_attributes(button), given)
    if signs_out(*_names(button)) or address.signs_out:
        return _sent_by(method, Effect("signs out", f"{subject} signs out.", by_get=True))
    if method == "DELETE" or "destroys" in (sense, address.sense):
        return _named("destroys", subject, method)
    if sense in ("commits", "sends") or address.sense == "commits":
        return _named("commits", subject, method)
    kind, warning = _kind_of_text(button.text)
    if kind and sense != "reads" and (posts or sense != "moves on") and not _searches(button):
        said = f'{subject} goes ahead with "{clip(warning, _TEXT_CHARS)}".'
        return _sent_by(method, Effect(kind, said, by_get=True))
    if address.sense != "unknown" or sense in ("at once", "marks", "saves"):
        return _named("at once", subject, method)
    if sense == "reads" and not _runs_sending_script(button):
        return Effect("reads", f"{subject} only looks, or goes elsewhere.")
    if posts:
        return Effect("writes", f"{subject} sends a {method} request.", method)
    if _runs_sending_script(button) or _asks_first(button):
        return in_doubt(f"{subject} has a script that sends something, or asks before it goes on")
    if _searches(button):
        return Effect("reads", f"{subject} runs a search, or applies a filter.")
    return _submitted_by_get(button, sense) if method == "GET" else _scripted(button, sense)


def _submitted_by_get(button: Control, sense: Sense) -> Effect:
    subject = _subject(button)
    address = Address.of(button.address, ((each.name, each.value) for each in button.fields))
    if address.carries_token(Address.of(button.page)):
        return Effect("writes", f"{subject} submits a form with a token against forgery.", "GET", True)
    typed = {each.type for each in button.fields} & _TYPED
    is_to_someone = any(_OF_A_MESSAGE.search(plain(each.name)) for each in button.fields)
    if not typed or (sense == "moves on" and typed == {"text"} and not is_to_someone):
        return Effect("reads", f"{subject} submits only choices by GET, as a filter does.")
    return in_doubt(f"{subject} submits a form by GET that does not look like a search", by_get=True)


def _scripted(button: Control, sense: Sense) -> Effect:
    subject = _subject(button)
    if sense == "moves on":
        return Effect("reads", f"{subject} only looks, or goes elsewhere.")
    if sense == "begins":
        return Effect("writes", f"{subject} names a change.")
    if button.submits or sense == "agrees":
        return Effect("writes", f"{subject} confirms or submits something that is no search.")
    return in_doubt(f"{subject} runs a script, and nothing says what that does")._replace(has_no_sign=True)


def _opened(address: Address, subject: str, page: Address | None) -> Effect | None:
    if address.signs_out:
        return Effect("signs out", f"{subject} signs out.", "GET", True)
    if (sense := address.sense) != "unknown":
        return _named(sense, subject, "GET")
    if page is not None and address.carries_token(page):
        reason = f"{subject} has a token against forgery, which only a write needs."
        return Effect("writes", reason, "GET", True)
    return None


def _named(sense: Sense, subject: str, method: str) -> Effect:
    kind = _KINDS.get(sense, "writes")
    return _sent_by(method, Effect(kind, f"{subject} {_DOES[kind]}.", by_get=True))


def _sent_by(method: str, effect: Effect) -> Effect:
    if method not in WRITE_METHODS:
        return effect._replace(method=method)
    return Effect(effect.kind, f"{effect.reason} It sends a {method} request.", method)


def _names(control: Control) -> list[str]:
    """An icon's class is often all that names it. That can show that it writes, but not that it reads."""
    given = "" if control.name_is_hint else control.name
    names = [given, *(control.attributes.get(each, "") for each in _NAMING_ATTRIBUTES)]
    if not any(char.isalpha() for name in names for char in name):
        if control.name_is_hint and sense_of(control.name) not in ("reads", "moves on"):
            names.append(control.name)
        hints = plain(" ".join(control.attributes.get(each, "") for each in ("class", "id", "data-action")))
        names += [word for word in hints.split() if sense_of(word) in COMMANDS or word == "trash"]
    return [name for name in names if name.strip()]


def _sense(button: Control) -> Sense:
    # "Export and delete" does both.
    parts = (part for name in _names(button) for part in (name, *re.split(r" (?:and|&) ", name)[1:]))
    senses = list(map(sense_of, parts))
    if senses in (["unknown"], ["marks"]) and "trash" in plain(_names(button)[0]).split():
        return "at once"
    return next((each for each in COMMANDS if each in senses), next(iter(senses), "unknown"))


def _subject(control: Control) -> str:
    names = _names(control)
    return f'"{clip(names[0], _NAME_CHARS)}"' if names else "This link" if control.is_link else "This button"


def _kind_of_text(text: Sequence[str]) -> tuple[Kind | None, str]:
    """What the text warns of or asks for, if that is for good, and the sentence that says so."""
    for sentence in text:
        # "Buy milk" may be a note's text, and "Buy this tent?" is not.
        if (sense := sense_of(sentence)) == "destroys" or (sense == "commits" and "?" in sentence):
            return _KINDS[sense], sentence
        if warns_of_no_way_back(sentence):
            return "commits" if "charged" in sentence else "destroys", sentence
    return None, ""


def _drops(names: Sequence[str]) -> bool:
    return bool(names) and all(verb_of(name) == "remove" for name in names)


def _searches(button: Control) -> bool:
    named = Address.of("", ((each.name, "") for each in button.fields if each.type not in _GIVEN))
    if button.in_search or named.is_search or any(each.type == "search" for each in button.fields):
        return True
    return is_search(*_names(replace(button, attributes={})), button.address.partition("?")[0])


def _asks_first(control: Control) -> bool:
    return any("confirm" in name or "confirm(" in text for name, text in control.attributes.items())


def _runs_sending_script(button: Control) -> bool:
    return bool(_SENDING_SCRIPT.search(button.attributes.get("onclick", ""))) and not _searches(button)


def _address_in_attributes(button: Control) -> str:
    """Where htmx, or a script written in the button, sends it."""
    names = ("hx-get", *(f"hx-{each.lower()}" for each in WRITE_METHODS), "data-url", "data-href")
    named = next(filter(None, map(button.attributes.get, names)), "")
    quoted = re.search(r"['\"`](/[^'\"`\s]*)", button.attributes.get("onclick", ""))
    return named or (quoted[1] if quoted else "")
