"""Which rule answers a write, and the values of its slots."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from foreclick.sites.mirror.addresses import (
    ORIGIN,
    POSTED,
    address_of,
    fits,
    join_query,
    joined_at,
    pairs_of,
    path_of,
    route_pairs,
    without_asides,
)
from foreclick.sites.mirror.documents import (
    BUTTONS,
    Element,
    action_of,
    choices_of,
    controls_of,
    links_in,
    select,
    text_of,
    type_of,
    values_in,
    writable,
)
from foreclick.sites.mirror.effects import fit_of, reaches
from foreclick.sites.mirror.http import HttpRequest
from foreclick.sites.mirror.records import folded, ids_held_by, names_record
from foreclick.sites.mirror.rules import (
    Counter,
    PageTemplate,
    Values,
    WriteRule,
    as_pattern,
    names_in,
    render,
)

_FLAGS = ("1", "true", "yes")
_PAGES_WITH_A_FORM, _LISTS, _SHARED_FIELDS = 6, 40, 0.4


class AppliedWrite(NamedTuple):
    rule: WriteRule
    values: Values

    def address(self, template: str) -> str:
        return address_of(render(template, self.values)) if template else ""

    @property
    def is_at_home(self) -> bool:
        """Whether it leads to a page of the record that it worked on."""
        record = self.rule.record
        return bool(record and names_record(record, self.values, self.address(self.rule.lands_on)))

    def template_for(self, address: str) -> PageTemplate | None:
        """Of the pages that it created there, the one with a place for most of what was typed."""
        spellings = {_spelling(address), _spelling(_without_flags(address))}
        own = [each for each in self.rule.creates if _spelling(self.address(each.address)) in spellings]
        return max(own, key=lambda each: fit_of(each.markup, self.values) if own[1:] else (), default=None)

    def has_deleted(self, address: str) -> bool:
        record = self.rule.record
        if record and record.is_gone and names_record(record, self.values, address):
            return True
        return any(fits(address, as_pattern(each, self.values)) for each in self.rule.deletes)

    def may_change(self, address: str) -> bool:
        effects = (effect for each in self.rule.variants for effect in each)
        return bool(self.rule.record) or any(reaches(each, address, self.values) for each in effects)


class RuleFinder:
    """`read` gives a page as the mirror has it now, and `recorded` has the addresses of the recording."""

    def __init__(
        self, rules: Sequence[WriteRule], read: Callable[[str], Element | None], recorded: Sequence[str]
    ) -> None:
        self._rules, self._read, self._recorded = rules, cache(read), recorded
        self._has_named_pages = any(each.absent for each in rules)

    def find(self, request: HttpRequest, earlier: Sequence[AppliedWrite]) -> AppliedWrite | None:
        """A rule for a name that is not taken comes first, and then one for a record that is there."""
        fields = {name: writable(value) for name, value in request.all_fields.items()}

        def distance(rule: WriteRule) -> tuple[int, ...]:
            is_for_any = not (rule.record and rule.record.key)
            return not rule.absent, is_for_any, len(fields.keys() ^ set(rule.fields)), rule.path.count("*")

        rules = (e for e in self._rules if self._path_values(e, request) is not None)
        for rule in sorted((each for each in rules if _accepts(each, request, fields)), key=distance):
            if (values := self._values(rule, request, fields, earlier)) is not None:
                return AppliedWrite(self._for_its_list(rule, values), values)
        return None

    def _for_its_list(self, rule: WriteRule, values: Values) -> WriteRule:
        """A write that led to its record's list does so too where another parent's list has the record."""
        record, usual = rule.record, address_of(render(rule.lands_on, values))
        if not (record and rule.location and rule.lands_on) or names_in(rule.lands_on) or rule.is_idle:
            return rule
        if path_of(usual) not in map(path_of, record.lists):
            return rule
        others = sorted((each for each in self._recorded if _is_like_list(each, usual)), key=len)
        came_from = [each for each in [values["page.referrer"]] if _is_like_list(each, usual)]
        for page in (usual, *came_from, *others[:_LISTS]):
            links = links_in(root, page) if (root := self._read(page)) is not None else ()
            if any(names_record(record, values, to) for to, _ in links):
                moved = {"location": ORIGIN + page, "lands_on": page, "arrives_at": ""}
                return rule if page == usual else rule.model_copy(update=moved)
        return rule

    def find_beside(
        self, found: WriteRule, request: HttpRequest, earlier: Sequence[AppliedWrite]
    ) -> AppliedWrite | None:
        """Return the comment that was typed into a form, where `found` is for another of its buttons."""
        if not found.record or found.record.is_unlisted or found.is_idle:
            return None
        fields = {name: writable(value) for name, value in request.all_fields.items()}
        for rule in (e for e in self._rules if (e.method, e.path) == (found.method, found.path)):
            passing = set(rule.record.passing if rule.record else ()) & set(rule.typed) - set(found.typed)
            is_its_form = all(v is None or fields.get(k) in (v, None) for k, v in rule.fixed.items())
            is_typed = is_its_form and any(fields.get(name, "").strip() for name in passing)
            if is_typed and (values := self._values(rule, request, fields, earlier)) is not None:
                return AppliedWrite(rule, values)
        return None

    def _path_values(self, rule: WriteRule, request: HttpRequest) -> Values | None:
        """None if the path is not the rule's. The name of a wiki's page may have slashes."""
        if fits(path := path_of(request.address), rule.path):
            return path_values(path)
        key = re.fullmatch(r"\$\{\{path\.(\d+)\}\}", rule.record.key if rule.record else "")
        if not (key and self._has_named_pages):
            return None
        parts = joined_at(path.split("/"), int(key[1]), rule.path.count("/") + 1)
        is_like = fits("/".join(each.replace("/", "-") for each in parts), rule.path)
        is_a_name = is_like and not any(map(str.isdecimal, parts[int(key[1])].split("/")))
        return {f"path.{at}": part for at, part in enumerate(parts) if part} if is_a_name else None

    def _values(
        self, rule: WriteRule, request: HttpRequest, fields: Values, earlier: Sequence[AppliedWrite]
    ) -> Values | None:
        values = {**fields, **(self._path_values(rule, request) or {})}
        values |= {
            f"page.{k}": v for k, v in (*pairs_of(request.referrer), *path_values(request.referrer).items())
        }
        if rule.record and rule.record.key and not render(rule.record.key, values):
            return None  # One address may add a record, and edit the one that its query names.
        if rule.is_idle and earlier:
            values |= {f"last.{name}": value for name, value in earlier[-1].values.items()}
        for name, counter in rule.counters.items():
            values[name] = _counted(counter, sum(name in each.rule.counters for each in earlier))
        if rule.subject:
            values["page.subject"] = self._page_like(as_pattern(rule.subject, values), earlier)
        values["page.referrer"] = request.referrer or values.get("page.subject", "/")
        subject = self._read(values["page.subject"]) if rule.subject else None
        if subject is not None:
            values |= {name: read_at(subject, xpath) for name, xpath in rule.reads.items()}
        form = max(self._forms(rule, request, values), key=lambda each: _likeness(each, fields), default=None)
        if rule.absent:
            is_there = self._is_free(rule, values, form)
        elif rule.record:
            is_there = subject is not None or self._is_listed(rule, request, values, earlier)
        else:  # If no page offers it, there may be no such record.
            is_offered = form is not None or "*" not in rule.path or not rule.location or rule.is_idle
            is_there = is_offered and (
                subject is not None or not rule.subject or bool(rule.typed and form is not None)
            )
        return _with_old_values(rule, values, form) if is_there else None

    def _page_like(self, pattern: str, earlier: Sequence[AppliedWrite]) -> str:
        if "*" not in pattern:
            return address_of(pattern)
        created = (each.address(page.address) for each in earlier for page in each.rule.creates)
        return next((each for each in (*self._recorded, *created) if fits(each, pattern)), pattern)

    def _is_free(self, rule: WriteRule, values: Values, form: Element | None) -> bool:
        """A site may answer for a name that is not taken with a page, but its form is blank."""
        page = address_of(render(rule.absent, values))
        if _spelling(page) in map(_spelling, rule.taken) or (
            "." in path_of(page).rpartition("/")[2] and "?" not in page
        ):
            return False
        is_blank = (
            form is not None
            and not any(map(text_of, form.iter("textarea")))
            and bool(select(form, ".//textarea"))
        )
        is_usual = all(values.get(name) == value for name, value in rule.fixed.items())
        return self._read(page) is None or (is_blank and is_usual)

    def _is_listed(
        self, rule: WriteRule, request: HttpRequest, values: Values, earlier: Sequence[AppliedWrite]
    ) -> bool:
        """A record whose own page the mirror lacks can still be deleted from its list."""
        if not (record := rule.record) or not record.key:
            return True
        key = render(record.key, values)
        lists = (as_pattern(each, values) for each in record.lists)
        for page in filter(None, (request.referrer, *lists)) if key else ():
            if (root := self._read(page)) is not None:
                links = (to for to, _ in links_in(root, page))
                if key in ids_held_by(root) or any(names_record(record, values, each) for each in links):
                    return not any(each.has_deleted(request.address) for each in earlier)
        return False

    def _forms(self, rule: WriteRule, request: HttpRequest, values: Values) -> Iterator[Element]:
        """The forms that send to this address, or else those of scripts, on the first page that has any."""
        if rule.method == "GET" and (rule.is_idle or not rule.typed):
            return
        path = path_of(request.address)
        above = path.rstrip("/").rpartition("/")[0]
        own = (address_of(as_pattern(each, values)) for each in (rule.record.pages if rule.record else ()))
        pages = [request.referrer, request.address, above, f"{above}/", values.get("page.subject", "")]
        pages += [each for each in own if "*" not in each][:_PAGES_WITH_A_FORM]
        named = set(rule.typed)
        for is_sent_there in (True, False):
            for page in pages:
                forms = list(root.iter("form")) if (root := self._read(page)) is not None else []
                if is_sent_there:
                    forms = [e for e in forms if folded(path_of(action_of(e, page))) == folded(path)]
                else:
                    forms = [each for each in forms if not each.get("action", "").strip("#")]
                if forms := [
                    each for each in forms if named & values_in(each).keys() or (is_sent_there and not named)
                ]:
                    yield from forms
                    return


def path_values(address: str) -> dict[str, str]:
    return {f"path.{at}": part for at, part in enumerate(path_of(address).split("/")) if part}


def read_at(root: Element, xpath: str) -> str:
    """The text of an element, or the attribute or the first run of text that the XPath ends in."""
    place, _, attribute = xpath.removesuffix("/text()").partition("/@")
    for element in select(root, place)[:1]:
        if xpath.endswith("/text()"):
            return " ".join(next(iter(element.xpath("text()[normalize-space()]")), "").split())
        return str(
            element.get(attribute, "")
            if attribute
            else element.text or ""
            if element.tag == "textarea"
            else text_of(element)
        )
    return ""


def _is_like_list(address: str, other: str) -> bool:
    one, two = (path_of(each).rstrip("/").split("/") for each in (address, other))
    is_near = len(one) == len(two) and one[-1] == two[-1] and sum(map(str.__ne__, one, two)) < 2
    return is_near and route_pairs(address) == route_pairs(other) and POSTED not in address


def _accepts(rule: WriteRule, request: HttpRequest, fields: Values) -> bool:
    """What the source says to a record with no text at all was never seen."""
    if rule.method != request.method.replace("HEAD", "GET"):
        return False
    is_empty = rule.creates and rule.typed and not any(fields.get(name, "").strip() for name in rule.typed)
    is_alike = any(fields.get(name) == value for name, value in rule.alike.items())
    fixed = (each for each in rule.fixed.items() if not (is_alike and each[0] in rule.buttons))
    # The button that saves a new name's first text may have any label.
    fixed = (e for e in fixed if not (rule.absent and " " in (e[1] or "") and fields.get(e[0])))
    return (
        all(fields.get(name) == value for name, value in fixed)
        and (not rule.typed or bool(fields.keys() & {*rule.typed, *(rule.labels if rule.record else ())}))
        and not is_empty
        and _has_its_fields(rule, request, fields)
    )


def _has_its_fields(rule: WriteRule, request: HttpRequest, fields: Values) -> bool:
    """A link must be just the rule's. Under another parent, a form must be much the same."""
    own = set(rule.fields)
    if rule.method == "GET" and not rule.typed:
        asked = dict(pairs_of(without_asides(request.address)))
        is_a_write = not rule.is_idle and request.method == "HEAD"
        return own <= asked.keys() and all(asked[e] in _FLAGS for e in asked.keys() - own) and not is_a_write
    if fields.keys() <= own:
        return True
    parts = zip(path_of(request.address).split("/"), rule.path.split("/"), strict=False)
    is_named = any(pattern == "*" and not re.search(r"\d", part) for part, pattern in parts)
    return (
        not is_named or len(own) < 4 or len(own & fields.keys()) >= _SHARED_FIELDS * len(own | fields.keys())
    )


def _likeness(form: Element, fields: Values) -> tuple[int, int]:
    held = values_in(form)
    return len(held.keys() & fields.keys()), sum(fields.get(name) == value for name, value in held.items())


def _with_old_values(rule: WriteRule, values: dict[str, str], form: Element | None) -> Values:
    """Add what the form held, and the labels of its choices. Another record's form may have other ones."""
    controls = [each for each in controls_of(form) if each.get("name")] if form is not None else []
    shown = {e.get("name"): type_of(e) for e in controls if type_of(e) not in (*BUTTONS, "file", "password")}
    held, labels = values_in(form) if form is not None else {}, dict(rule.labels)
    for name, kind in shown.items():
        if kind != "hidden" or (name in rule.typed and held.get(name)):
            values[f"old.{name}"] = held.get(name, "")
        if kind == "checkbox" and rule.record:
            values.setdefault(name, "")
        if kind in ("select", "radio", "checkbox"):
            labels[name] = {
                **labels.get(name, {}),
                **choices_of(e for e in controls if e.get("name") == name),
            }
    for name, each in labels.items():
        values[f"label.{name}"] = each.get(values.get(name, ""), "")
        values[f"old.label.{name}"] = each.get(values.get(f"old.{name}", ""), "")
    return values


def _counted(counter: Counter, used: int) -> str:
    if re.fullmatch(r"[0-9]{1,18}", counter.start):
        return str(int(counter.start) + used * counter.step)
    return counter.start + str(used) * bool(used)


def _spelling(address: str) -> str:
    return folded(without_asides(address))


def _without_flags(address: str) -> str:
    """A link to a page that was missing may say so in its query."""
    pairs = ((k, v) for k, v in pairs_of(address) if not (v in _FLAGS and re.search("link|new|create", k)))
    return join_query(path_of(address), pairs)
