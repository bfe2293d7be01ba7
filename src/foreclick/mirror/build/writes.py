"""A rule for each kind of form that was submitted."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from foreclick.mirror.build.differences import Submission
from foreclick.mirror.build.effects import Derivation, keep_confirmed
from foreclick.mirror.build.ids import CreatedIds
from foreclick.mirror.build.slots import FormKind
from foreclick.mirror.capture.forms import WRITTEN, is_destructive
from foreclick.mirror.evidence import Capture, Form, ListCapture, Probe, StoredReply
from foreclick.mirror.lists import rows_in
from foreclick.mirror.markers import markers_in
from foreclick.sites.mirror.addresses import SECRET_NAME, address_of, path_of
from foreclick.sites.mirror.documents import links_in, text_of, tree_of
from foreclick.sites.mirror.rules import FILTERS, MirrorRules, PageTemplate, Write, names_in, slot

_AN_ORDER = re.compile(r"[A-Za-z][A-Za-z_-]{0,30}")


def derive_writes(capture: Capture, rules: MirrorRules) -> Iterator[Write]:
    """Yield a rule for each kind of form. `rules` has the query keys that are ignored."""
    submissions = [Submission(each, capture) for each in capture.notes(Probe)]
    ids = CreatedIds(_addresses(capture) if submissions else ())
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
        kinds = [FormKind(path, group)]
        if is_literal := _has_unexplained_outcomes(kinds[0], rules):
            kinds = [FormKind(path_of(each.form.action), {each: given[each]}) for each in group]
        for kind in kinds:
            names[name := _name(path, kind.submissions[0].form)] += 1
            name = f"{name}-{names[name]}" if names[name] > 1 else name
            yield _WriteBuilder(kind, rules, queried_lists, is_literal).rule(name, ids, rivals)


def _addresses(capture: Capture) -> Iterator[str]:
    for address, reply in capture.replies("page", "query"):
        yield address
        if reply.is_page:
            yield from (to for to, _ in links_in(tree_of(reply), address))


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
        self._derivations = [Derivation(each, kind.slots[each], rules, is_literal) for each in self._all]

    def rule(self, name: str, ids: CreatedIds, rivals: Sequence[Form]) -> Write:
        kind, form, reply = self._kind, self._first.form, self._first.probe.reply
        fields = {field.name: field for each in self._all for field in each.form.fields}
        typed = {name for each in self._all for name in each.probe.typed}
        shown = {name for name, each in fields.items() if each.type != "hidden"}
        location, lands_on = self._destination()
        notice = max((tuple(each.notice()) for each in self._derivations), key=len)
        rule = Write(
            name=name,
            basis="observed" if len(self._all) > 1 else "inferred",
            evidence=tuple(each.probe.key for each in self._all),
            method=form.method,
            path=kind.path,
            fields=tuple(
                each for each in {**fields, **form.sends} if each in shown or not SECRET_NAME.search(each)
            ),
            fixed={**form.buttons, **self._orders(rivals)},
            typed=tuple(name for name, each in fields.items() if name in typed and each.type in WRITTEN),
            status=reply.status,
            location=location,
            lands_on=lands_on,
            reply=None if reply.location else self._template(self._first, reply),
            notice=notice,
            variants=keep_confirmed([each.effects(notice) for each in self._derivations], kind),
            creates=self._creates(),
            deletes=self._deletes(),
            listed=self._listed(),
        )
        used = {each.removeprefix("old.") for each in names_in(rule.model_dump_json())}
        reads = {name: xpath for name, xpath in kind.reads.items() if name in used}
        needs = {
            "labels": {name: each.options for name, each in fields.items() if f"label.{name}" in used},
            "counters": {name: each for name, each in ids.counters.items() if name in used},
            "subject": kind.subject if reads or "page.subject" in used else "",
            "reads": reads,
        }
        return rule.model_copy(update=needs)

    def _orders(self, rivals: Sequence[Form]) -> dict[str, str]:
        """Hidden fields that say what is to be done."""
        form, orders = self._first.form, {}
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
        return slots[self._first].address(probe.reply.location), slots[self._first].address(probe.lands_on)

    def _template(self, submission: Submission, kept: StoredReply, address: str = "") -> PageTemplate:
        root, typed = submission.tree(kept), submission.probe.typed
        held = (submission.held_in(form) for form in root.iter("form"))
        return PageTemplate(
            address=address,
            type=kept.type,
            markup=self._kind.slots[submission].markup(root),
            fills=tuple(dict.fromkeys(name for names in held if typed.keys() & names for name in names)),
        )

    def _creates(self) -> tuple[PageTemplate, ...]:
        """The earliest submission's pages have the least of other submissions in them."""
        templates: dict[str, PageTemplate] = {}
        for submission in self._all:
            for address, kept in submission.created.items():
                pattern = self._kind.slots[submission].address(address)
                is_own = self._kind.slots[submission].is_certain(pattern) or submission is self._first
                if is_own and pattern not in templates:
                    templates[pattern] = self._template(submission, kept, pattern)
        return tuple(templates.values())

    def _deletes(self) -> tuple[str, ...]:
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
                    is_new = (
                        links & set(map(path_of, probe.created))
                        and path_of(self._first.form.action) not in links
                    )
                    if is_new and own & markers_in(text_of(row)):
                        listed[queried.key] = slots.markup(row)
        return listed
