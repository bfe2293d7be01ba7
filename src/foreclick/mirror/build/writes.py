"""A rule for each kind of form that was submitted."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from foreclick.mirror.build.differences import Submission
from foreclick.mirror.build.effects import Derivation, keep_confirmed
from foreclick.mirror.build.ids import CreatedIds
from foreclick.mirror.build.kinds import FormKind
from foreclick.mirror.build.record_changes import record_change
from foreclick.mirror.capture.forms import WRITTEN, is_destructive
from foreclick.mirror.capture.ownership import as_address
from foreclick.mirror.capture.watching import links_of
from foreclick.mirror.evidence import Blank, Capture, Form, ListCapture, Probe, SourceRecord, StoredReply
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.lists import rows_in
from foreclick.mirror.markers import MARKER, markers_in
from foreclick.sites.mirror.addresses import (
    ORIGIN,
    SECRET_NAME,
    address_of,
    fits,
    pairs_of,
    path_of,
    route_pairs,
    without_asides,
)
from foreclick.sites.mirror.documents import is_fragment, links_in, text_of
from foreclick.sites.mirror.rules import FILTERS, SLOT, MirrorRules, PageTemplate, WriteRule, names_in, slot

_AN_ORDER = re.compile(r"[A-Za-z][A-Za-z_-]{0,30}")


def derive_writes(capture: Capture, rules: MirrorRules) -> Iterator[WriteRule]:
    """Yield a rule for each kind of form. `rules` has the query keys that are ignored."""
    submissions = [Submission(each, capture) for each in capture.notes(Probe)]
    addresses = set(_addresses(capture) if submissions else ())
    ids, linked = (
        CreatedIds(addresses),
        sorted(addresses - set(capture.addresses("page", "query", "resource"))),
    )
    idle: list[FormKind] = []
    given = {}
    for own in submissions:
        given[own] = ids.of(own, [e for e in submissions if e is not own and e.probe.kind == own.probe.kind])
    groups: dict[tuple[str, str], dict[Submission, Mapping[str, str]]] = defaultdict(dict)
    for each in submissions:
        groups[each.probe.kind.removesuffix(each.probe.path), _path(each.probe, ids.keys)][each] = given[each]
    names, queried_lists = Counter[str](), capture.notes(ListCapture)
    for (_, path), group in groups.items():
        rivals = [
            e.form for (_, other), own in groups.items() if other == path and own is not group for e in own
        ]
        with left_out_on_fault(f"the form for {path}"):
            kinds = [FormKind(path, group)]
            if is_literal := _has_unexplained_outcomes(kinds[0], rules):
                kinds = [FormKind(path_of(each.form.action), {each: given[each]}) for each in group]
            for kind in kinds:
                names[name := _name(path, kind.submissions[0].form)] += 1
                name = f"{name}-{names[name]}" if names[name] > 1 else name
                yield _WriteBuilder(kind, rules, queried_lists, is_literal).rule(name, ids, rivals, linked)
                idle += _exchanges(kind, capture)
        for each in group:
            each.release()
    idle += (_blank(each, capture) for each in capture.notes(Blank))
    known = set[object]()
    for kind in idle:
        names[name := _name(kind.path, kind.submissions[0].form)] += 1
        with left_out_on_fault(f"a step of the form for {kind.path}"):
            rule = _WriteBuilder(kind, rules, (), False).rule(f"{name}-step-{names[name]}", ids, (), linked)
            request = (rule.method, rule.path, *sorted(rule.fields), *rule.fixed.items(), bool(rule.absent))
            if request not in known:
                known.add(request)
                yield rule.model_copy(update={"is_idle": True})


def _exchanges(kind: FormKind, capture: Capture) -> Iterator[FormKind]:
    """The other requests of an action. One that follows its write may tell of that write's values."""
    for submission in kind.submissions:
        main, known = submission.probe, kind.slots[submission].known
        last = [each._replace(slot=each.slot.replace("${{", "${{last.")) for each in known]
        for other in main.others:
            record = None if other.follows else submission.record
            own = {"path": other.path, "form": other.form, "typed": other.typed, "reply": other.reply}
            probe = Probe(key=main.key, kind="", headers=other.headers, record=record, **own)
            probe = probe.model_copy(update={"before": main.before if record else {}})
            yield FormKind(other.path, {Submission(probe, capture): {}}, last * other.follows)


def _blank(note: Blank, capture: Capture) -> FormKind:
    path = "/".join("*" if markers_in(each) else each for each in path_of(note.key).split("/"))
    form, record = (
        Form(page=note.key, method="GET", action=note.key),
        SourceRecord(key=note.name, page=note.page),
    )
    probe = Probe(
        key=note.key,
        kind="",
        path=path,
        form=form,
        typed={},
        reply=note.reply,
        record=record,
        is_creation=True,
    )
    return FormKind(path, {Submission(probe, capture): {}})


def _addresses(capture: Capture) -> Iterator[str]:
    for address, reply in capture.replies("page", "query"):
        yield from (address, *links_of(address, reply))


def _path(probe: Probe, keys: Collection[str]) -> str:
    """Only a record that was created shows that a word in a path is an id."""
    parts = zip(path_of(probe.form.action).split("/"), probe.path.split("/"), strict=True)
    return "/".join("*" if part in keys else pattern for part, pattern in parts)


def _name(path: str, form: Form) -> str:
    return FILTERS["slug"](re.sub(r"[/*_]+", " ", f"{path} {form.label or form.method}"))


def _has_unexplained_outcomes(kind: FormKind, rules: MirrorRules) -> bool:
    """As "order again" does: each button brought up other records or pages, and nothing said which."""

    def brings_up_others(submission: Submission) -> bool:
        derivation, page = Derivation(submission, kind.slots[submission], rules), submission.probe.lands_on
        news = [each.new for each in submission.changes.get(page, ()) if each.kind == "insert"]
        is_explained = any(slot("page.subject") in kind.slots[submission].markup(each) for each in news)
        return not is_explained and any(derivation.other_records(each, page) for each in news)

    first, actions = kind.submissions[0], {each.form.action for each in kind.submissions}
    is_a_button = not (first.probe.typed or is_destructive(first.form))
    leaving = (each for each in kind.submissions if each.probe.lands_on != each.form.page)
    nexts = {path_of(kind.slots[each].address(each.probe.lands_on)) for each in leaving}
    is_unexplained = len(nexts) > 1 or all(map(brings_up_others, kind.submissions))
    return is_a_button and len(actions) == len(kind.submissions) > 1 and is_unexplained


class _WriteBuilder:
    def __init__(
        self, kind: FormKind, rules: MirrorRules, queried_lists: Sequence[ListCapture], is_literal: bool
    ) -> None:
        self._kind, self._rules, self._queried_lists = kind, rules, queried_lists
        self._all, self._first = kind.submissions, kind.submissions[0]
        probe = self._first.probe
        self._is_from_a_browser = bool(probe.record or probe.is_creation or not probe.kind)
        self._derivations = [Derivation(each, kind.slots[each], rules, is_literal) for each in self._all]

    def rule(self, name: str, ids: CreatedIds, rivals: Sequence[Form], linked: Sequence[str]) -> WriteRule:
        kind, form, reply = self._kind, self._first.form, self._first.probe.reply
        fields = {field.name: field for each in self._all for field in each.form.fields}
        typed = {name for each in self._all for name in each.probe.typed}
        shown = {name for name, each in fields.items() if each.type != "hidden"}
        location, lands_on = self._destination()
        notice = max((tuple(each.notice()) for each in self._derivations), key=len)
        asked = dict(pairs_of(without_asides(form.action))) if self._is_from_a_browser else {}
        slots, probe = kind.slots[self._first], self._first.probe
        absent = (
            kind.pattern_of(self._first, probe.record.page) if probe.record and self._first.is_named else ""
        )
        rule = WriteRule(
            name=name,
            basis="observed" if len(self._all) > 1 else "inferred",
            evidence=tuple(each.probe.key for each in self._all),
            method=form.method,
            path=kind.path,
            fields=tuple(
                each
                for each in {**asked, **fields, **form.sends}
                if each in shown or not SECRET_NAME.search(each)
            ),
            fixed={**form.buttons, **self._orders(rivals)},
            alike=form.alike,
            buttons=tuple(form.buttons) * bool(form.alike),
            typed=tuple(name for name, each in fields.items() if name in typed and each.type in WRITTEN),
            status=reply.status,
            location=location,
            headers={
                name: MARKER.sub("", slots.address(each))
                if each.startswith(("/", ORIGIN))
                else slots.text(each)
                for name, each in probe.headers.items()
            },
            arrives_at=slots.address(probe.arrives_at)
            if probe.arrives_at != self._first.whole(reply).leads_to
            else "",
            lands_on=lands_on,
            reply=None if reply.location else self._template(self._first, reply),
            notice=notice,
            variants=keep_confirmed([each.effects(notice) for each in self._derivations], kind),
            creates=self._creates(),
            deletes=self._deletes(),
            listed={} if self._first.record else self._listed(),
            record=record_change(kind),
            absent=absent,
            taken=tuple(each for each in linked if absent and fits(each, SLOT.sub("*", absent))),
        )
        used = {each.removeprefix("old.") for each in names_in(rule.model_dump_json())}
        reads = {name: xpath for name, xpath in kind.reads.items() if name in used or name.startswith("old.")}
        needs = {
            "labels": {
                name: each.options
                for name, each in fields.items()
                if f"label.{name}" in used or (rule.record and each.options and name in typed)
            },
            "counters": {name: each for name, each in ids.counters.items() if name in used},
            "subject": kind.subject if reads or rule.record or "page.subject" in used else "",
            "reads": reads,
        }
        return WriteRule.model_validate(dict(rule) | needs)

    def _orders(self, rivals: Sequence[Form]) -> dict[str, str]:
        """Hidden fields that say what is to be done."""
        form, orders = self._first.form, {}
        if self._is_from_a_browser:
            said = (*route_pairs(as_address(form)), *route_pairs(form.action))
            steady = (each for each in said if all(each in pairs_of(as_address(e.form)) for e in self._all))
            return {name: value for name, value in steady if not markers_in(value)}
        for name in (each.name for each in form.fields if each.type == "hidden"):
            value = form.sends.get(name)
            is_steady = isinstance(value, str) and all(e.form.sends.get(name) == value for e in self._all)
            if is_steady and not SECRET_NAME.search(name):
                tells_apart = any(e.label != form.label and e.sends.get(name, value) != value for e in rivals)
                if tells_apart or _AN_ORDER.fullmatch(str(value)):
                    orders[name] = str(value)
        return orders

    def _destination(self) -> tuple[str, str]:
        """The location, and the page that it shows."""
        probe, slots = self._first.probe, self._kind.slots
        locations = {slots[each].address(each.probe.reply.location) for each in self._all}
        goes_back = all(
            e.probe.reply.location and address_of(e.probe.reply.location) == e.form.page for e in self._all
        )
        if goes_back and (len(locations) > 1 or "page.subject" in names_in(min(locations))):
            return slot("page.referrer"), slot("page.referrer")
        own = (slots[self._first].address(each) for each in (probe.reply.location, probe.lands_on))
        return MARKER.sub("", next(own)), MARKER.sub("", next(own))

    def _template(self, submission: Submission, kept: StoredReply, address: str = "") -> PageTemplate:
        root, typed = submission.tree(kept), submission.probe.typed
        held = (submission.held_in(form) for form in root.iter("form"))
        is_code = "javascript" in kept.type or "xml" in kept.type
        return PageTemplate(
            address=address,
            type=kept.type,
            markup=self._kind.slots[submission].markup(root, is_code),
            is_fragment=is_fragment(submission.whole(kept)),
            fills=tuple(dict.fromkeys(name for names in held if typed.keys() & names for name in names)),
        )

    def _creates(self) -> tuple[PageTemplate, ...]:
        """A second submission's page is kept too if it has a place for more fields."""
        templates: list[PageTemplate] = []
        for submission in self._all:
            for address, kept in submission.created.items():
                pattern = self._kind.slots[submission].address(address)
                is_own = self._kind.slots[submission].is_certain(pattern) or submission is self._first
                if is_own and not markers_in(pattern):
                    template = self._template(submission, kept, pattern)
                    earlier = [names_in(each.markup) for each in templates if each.address == pattern]
                    templates += [template] * all(names_in(template.markup) - each for each in earlier)
        return tuple(templates)

    def _deletes(self) -> tuple[str, ...]:
        if self._first.record and self._first.record.key:
            return ()
        patterns = (self._kind.slots[own].address(path_of(each)) for own in self._all for each in own.gone)
        return tuple(dict.fromkeys(f"{each}?*" for each in patterns if names_in(each)))

    def _listed(self) -> dict[str, str]:
        """A new record's row, from a search for it or from any page of the list."""
        submission, probe, listed = self._first, self._first.probe, {}
        own, slots = markers_in(" ".join(probe.typed.values())), self._kind.slots[submission]
        for queried in self._queried_lists:
            watched = (probe.after.get(each) for each in (queried.base.pages if queried.base else ()))
            for kept in filter(None, (*watched, probe.searched.get(queried.key))):
                for row in rows_in(submission.tree(kept), queried.layout).values():
                    links = {path_of(to) for to, _ in links_in(row, queried.key)}
                    is_new = bool(probe.record and probe.record.key) or (
                        links & set(map(path_of, probe.created))
                        and path_of(self._first.form.action) not in links
                    )
                    if is_new and own & markers_in(text_of(row)):
                        listed[queried.key] = slots.markup(row)
        return listed
