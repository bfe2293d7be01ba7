"""The ways to write that a page offers: its forms, its links that act, and its scripted controls."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from foreclick.mirror.capture.forms import (
    adds_record,
    adds_to_a_record,
    buttons_of,
    effect_of_form,
    form_of,
    is_aside,
    is_destructive,
    is_edit,
    only_reads,
)
from foreclick.mirror.capture.reading_forms import chooses_a_page, reads_by_post
from foreclick.mirror.evidence import Form
from foreclick.mirror.links import name_of
from foreclick.mirror.markers import MARKER
from foreclick.safety.addresses import Address
from foreclick.safety.controls import Effect
from foreclick.safety.sessions import signs_out
from foreclick.safety.words import (
    is_adding,
    is_altering,
    is_removing,
    is_search,
    only_searches,
    plain,
    sense_of,
)
from foreclick.sites.mirror.addresses import (
    SECRET_NAME,
    address_of,
    pairs_of,
    route_pairs,
    with_values,
    without_asides,
)
from foreclick.sites.mirror.documents import BUTTONS, TICKED, Element, select, text_of, type_of

Purpose = Literal["create", "add", "edit", "delete", "other"]

LINES = frozenset({"text", "email", "url", "tel"})
_PRESSED = (
    "/descendant::*[self::a or self::button or self::input[@type='button']"
    " or @role='button' or @role='menuitem' or @onclick]"
)
_IN_A_LINK = "parent::a[@href and not(starts-with(@href, '#') or starts-with(@href, 'javascript:'))]"
_SCRIPTED_LINK = re.compile(r"data-(?:\w+-)?(?:method|remote|modal|url)|hx-(?:get|post|put|patch|delete)")
_EDITORS = "descendant::*/@contenteditable[. = 'true' or . = '']/parent::*[not(ancestor::*/@contenteditable)]"
_OF_THE_ACCOUNT = re.compile(
    r"\b(?:(?:log|sign) ?(?:in|on|up)|register$|register (?:now|an? )|(?:current|old|your) ?pass\w*"
    r"|(?:change|reset|forgot|lost) ?pass\w*|password (?:reminder|reset|recovery)"
    r"|(?:my|your|close) account"
    r"|two factor|2fa|t?otp|webauthn|sudo|impersonate)\b"
)
_OF_ACCESS = re.compile(
    r"\b(?:tokens?|(?:api|ssh|gpg|deploy|security) keys?|keys|oauth\d?|secrets?|(?:web)?hooks?"
    r"|auths?|authentication|ldap|collaborat\w+|runners?"
    r"|(?:app|application|bot) passwords?|broadcast|send ?(?:an )?e? ?mail|add (?:e ?mail address|key)$)\b"
)
_CLIMB, _NAME_CHARS = 4, 60


@dataclass(frozen=True, eq=False)
class Offer:
    """A control of `page` that may write. The fields that go with it are those in `holder`."""

    page: str
    control: Element  # It is pressed. If it is a field, Enter is.
    name: str
    holder: Element | None = None
    form: Form | None = None
    link: str = ""
    is_usual: bool = True  # It is not one of its form's lesser buttons.

    @cached_property
    def fields(self) -> list[Element]:
        return [] if self.holder is None else fields_in(self.holder)

    @property
    def address(self) -> str:
        return self.form.action if self.form else self.link

    @property
    def has_action(self) -> bool:
        """Whether its form says where it is sent, or how. Otherwise a script does."""
        holder = self.holder if self.form else None
        return holder is not None and bool(holder.get("action", "").strip("#") or holder.get("method"))

    @cached_property
    def route(self) -> str:
        """The words in its query and hidden fields that say what is to be done."""
        form = self.form
        given = (
            {e.name: str(form.sends.get(e.name, "")) for e in form.fields if e.type == "hidden"}
            if form
            else {}
        )
        pairs = route_pairs(with_values(self.address, given))
        return " ".join("=".join(pair) for pair in pairs if not MARKER.search(pair[1]))

    @cached_property
    def signature(self) -> str:
        """What it shares with the same control of another record, apart from its path."""
        names = {_masked(each.get("name", "")) for each in self.fields if not _is_secret(each)}
        names |= {*dict(pairs_of(without_asides(self.link))), *self.route.split()}
        method = self.form.method if self.form else "GET" if self.link else "script"
        edits = " edit" * bool(self.form and is_edit(self.form))
        return f"{method} {_masked(self.name)} {' '.join(sorted(names))}{edits}"

    @cached_property
    def deletes(self) -> bool:
        if self.form:
            return is_destructive(self.form)
        said = (self.name, *Address.of(self.link).steps[-2:], *Address.of(self.link).orders)
        return any(map(is_removing, said)) or "delete" in map(str.lower, self.control.attrib.values())

    @cached_property
    def adds(self) -> bool:
        """Whether it is known to make something new, and to leave all else as it is."""
        if self.fields and any(map(text_of, editors_in(self.control.getroottree().getroot()))):
            return is_adding(self.name) and not self.deletes  # Its script may send that editor's text.
        if self.form and self.has_action:
            return adds_record(self.form)
        is_blank = bool(self.fields) and not any(each.get("value") or each.text for each in self.fields)
        is_in_a_row = bool(select(self.control, "ancestor::tr"))  # It may save a blank cell of a record.
        is_said = is_adding(self.name) or (is_blank and not (is_altering(self.name) or is_in_a_row))
        return is_said and not (self.deletes or self.link or self.control.get("role") == "tab")

    @cached_property
    def adds_a_part(self) -> bool:
        """Whether what it adds is a part of a record that exists, as a comment is."""
        return bool(self.form and adds_to_a_record(self.form))

    @cached_property
    def purpose(self) -> Purpose:
        kinds = set(map(type_of, self.fields))
        if self.deletes:
            return "delete"
        if self.adds and kinds & LINES:
            return "create"
        is_said = is_altering(self.name) and not (self.form and "textarea" in kinds)
        if is_said or (self.form and is_edit(self.form)):
            return "edit"
        return "add" if self.adds or "textarea" in kinds else "other"

    @cached_property
    def is_about_access(self) -> bool:
        """Whether it would let someone in or send the site's data out, as a key or a hook does."""
        said = self.name, " ".join(Address.of(self.address).steps)
        return any(_OF_ACCESS.search(plain(each)) for each in said)

    @cached_property
    def reason_to_skip(self) -> str:
        """Why it is not tried on any source."""
        if signs_out(self.name) or (self.form and effect_of_form(self.form).kind == "signs out"):
            return "not tried, as it would sign out"
        files = [each for each in self.fields if type_of(each) == "file"]
        if any(
            each.get("required") is not None or re.match("upload|import", plain(self.name)) for each in files
        ):
            return "not tried, as it needs a file"
        passwords = [each for each in self.fields if type_of(each) == "password"]
        said = (self.name, *(f"{e.get('name')} {e.get('autocomplete')}" for e in passwords))
        has_no_name = passwords and not any(type_of(each) in LINES for each in self.fields)
        steps = [e for e in Address.of(self.address).steps[-1:] if passwords or "password" in e.lower()]
        if has_no_name or any(_OF_THE_ACCOUNT.search(plain(each)) for each in (*said, *steps)):
            return "not tried, as it may change the account or its password"
        return ""


def offers_in(root: Element, page: str, effect_of: Callable[[str], Effect | None]) -> Iterator[Offer]:
    """`effect_of` says what opening an address would do."""
    taken: set[Element] = set()
    for element in root.iter("form"):
        taken |= {*buttons_of(element), *fields_in(element)}
        yield from _of_form(element, page)
    for control in (
        each for each in select(root, _PRESSED) if each not in taken and each.get("type") not in TICKED
    ):
        href, name = control.get("href", "").strip(), name_of(control)[:_NAME_CHARS] or _icon_of(control)
        if href and not href.startswith(("#", "javascript:")):
            link = address_of(href, page)
            if link and effect_of(link):
                yield Offer(page, control, name, link=link)
            elif link and any(map(_SCRIPTED_LINK.match, control.attrib)):
                yield Offer(page, control, name)
        elif name and not (is_aside(control) or is_search(name) or select(control, _IN_A_LINK)):
            holder = _holder_of(control, name)
            if holder is not None and holder.tag == "form" and buttons_of(holder):  # It is that form's tool.
                if not is_adding(name):
                    yield Offer(page, control, name)
                continue
            taken |= set(() if holder is None else fields_in(holder))
            is_a_form = holder is not None and holder.tag == "form"
            yield Offer(page, control, name, holder, form_of(holder, page, control) if is_a_form else None)
    for field in (each for each in root.iter("input") if each not in taken and type_of(each) == "text"):
        if not is_search(*field.attrib.values()) and (name := field.get("placeholder") or name_of(field)):
            yield Offer(page, field, name, field)


def fields_in(holder: Element) -> list[Element]:
    """Return what a person can fill in or choose, with any editors of rich text."""
    controls = (e for e in holder.iter("input", "select", "textarea") if e.get("disabled") is None)
    return [each for each in controls if type_of(each) not in (*BUTTONS, "hidden")] + select(holder, _EDITORS)


def editors_in(root: Element) -> list[Element]:
    """Return the fields for long text that belong to no form. A script copies what they hold into one."""
    return select(root, f"(descendant::textarea | {_EDITORS})[not(ancestor::form)]")


def _of_form(element: Element, page: str) -> Iterator[Offer]:
    """One for its usual button, and one for each other that does something else."""
    if (
        not (usual := form_of(element, page))
        or (usual.is_for_searching and _is_bare(usual))
        or reads_by_post(usual)
        or chooses_a_page(usual, element)
    ):
        return
    buttons, is_scripted = buttons_of(element), not (element.get("method") or element.get("action"))
    lines = [each for each in fields_in(element) if type_of(each) in LINES]
    named = [each for each in buttons if name_of(each) or len(buttons) == 1]
    for button in named or buttons[-1:] or lines[-1:]:
        form = form_of(element, page, button) if len(buttons) > 1 else usual
        if not form or only_searches(form.name) or (only_reads(form) and not is_scripted):
            continue
        is_usual = (form.name, form.buttons) == (usual.name, usual.buttons)
        if is_usual or not (
            is_aside(button) or usual.alike.get(button.get("name")) == button.get("value", "")
        ):
            yield Offer(page, button, form.name[:_NAME_CHARS], element, form, is_usual=is_usual)


def _is_bare(form: Form) -> bool:
    """A large form may have a field that searches, as for an assignee."""
    saves = is_adding(form.name) or sense_of(form.name) == "saves" or is_altering(form.name)
    return not (form.method == "POST" and (saves or any(each.type == "textarea" for each in form.fields)))


def _holder_of(button: Element, name: str) -> Element | None:
    """The nearest element around a button that has fields, unless they are another form's."""
    for holder in list(button.iterancestors())[:_CLIMB]:
        if holder.tag == "body" or select(holder, ".//form"):
            break
        if fields := fields_in(holder):
            is_searching = all(is_search(*each.attrib.values()) for each in fields)
            # A row that is edited in place saves by itself, though it lies in the form of its list.
            if re.match("save|update", plain(name)) and select(holder, "ancestor-or-self::tr"):
                return holder
            return None if is_searching else next(iter(select(holder, "ancestor-or-self::form")), holder)
    return None


def _icon_of(control: Element) -> str:
    """An icon's class is often all that names a control."""
    said = plain(" ".join(control.xpath(".//@class | .//@data-tooltip-content"))).split()
    named = (
        word for word in said if word in ("delete", "remove", "trash", "destroy", "edit", "pencil", "add")
    )
    return next(named, "").replace("pencil", "edit").replace("destroy", "delete")


def _is_secret(field: Element) -> bool:
    return bool(SECRET_NAME.search(field.get("name", "")))


def _masked(text: str) -> str:
    return " ".join(re.sub(r"\d+", "#", MARKER.sub("", text)).split())
