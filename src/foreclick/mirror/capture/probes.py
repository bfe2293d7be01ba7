"""Submitting each kind of form twice with markers, and reading the site before and after.

Forms that create come first. Those that edit or delete then work on what was created, and on nothing else.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.forms import (
    forms_in,
    group_by_kind,
    is_destructive,
    is_edit,
    only_adds,
    reason_to_skip,
)
from foreclick.mirror.capture.ownership import Creation, target_of
from foreclick.mirror.capture.submissions import Accepted, identify_write, submit
from foreclick.mirror.evidence import (
    Done,
    Form,
    Gap,
    ListCapture,
    Probe,
    ScriptWrite,
    Sent,
    StoredReply,
    Unsettled,
)
from foreclick.mirror.markers import markers_in
from foreclick.mirror.source import Blocked
from foreclick.safety.words import is_removing
from foreclick.sites.mirror.addresses import path_of, shape_of, with_values
from foreclick.sites.mirror.documents import HttpReply, anchors_in, texts_of, tree_of

MOST_KINDS = 24
_NEAR, _FAR, _CREATED = 16, 24, 12

_NOT_OWN = "not tried, as it may edit or delete, and nothing was created that it could be tried on"
_UNSETTLED = "it was sent, and what came of it is not known, so it is not sent again"

_Kind = tuple[str, str]


def _gap_of(form: Form, path: str, reason: str) -> Gap:
    return Gap(key=f"{form.method} {path} {form.label}".strip(), reason=reason, is_blocking=True)


class Prober:
    def __init__(self, reader: SourceReader) -> None:
        self._reader, self._capture = reader, reader.capture
        self._forms = [each.form for each in self._capture.notes(ScriptWrite)]
        self._links: dict[str, list[str]] = {}
        for address, reply in self._capture.replies("page"):
            if reply.is_page:
                root = tree_of(reply)
                self._links[address] = list(dict.fromkeys(to for to, _ in anchors_in(root, address)))
                self._forms += [each for each in forms_in(root, address) if each.method == "POST"]
        data = self._capture.replies("resource", "page")
        small = ((a, each) for a, each in data if each.status == 200 and len(each.body) < 200_000)
        self._data = [a for a, each in small if each.is_document and not each.is_page]
        self._known = {*self._links, *self._data, *(to for each in self._links.values() for to in each)}
        self._offered = set(map(target_of, self._forms))
        self._probes: list[Probe] = []
        self._own: dict[str, Probe] = {}  # By each form of a record that was created, the probe that did so.
        self._deleting: dict[_Kind, Probe] = {}  # The same, by its kind and that of a link that deletes.
        self._asking: set[str] = set()  # The kinds of those links that were seen only to open a form.
        for probe in self._capture.notes(Probe):
            self._capture.note(Sent(key=digest(*identify_write(probe.form, probe.typed))))
            self._adopt(probe)
        self._current: dict[str, HttpReply] = {}  # Read since the last write that could have changed them.

    def run(self) -> None:
        for kind, forms in progress(self._kinds(), "Trying forms"):
            writes = self._reader.source.writes
            try:
                self._try(kind, forms)
                self._capture.forget(Gap, _gap_of(forms[0], kind[1], "").key)
            except Blocked as refusal:
                self._capture.note(_gap_of(forms[0], kind[1], str(refusal)))
            if self._reader.source.writes > writes:
                self._capture.note(Done(key=kind[0]))

    def _kinds(self) -> Iterator[tuple[_Kind, list[Form]]]:
        """Each turn looks again, since what was created may offer new forms."""
        passed: set[_Kind] = set()
        while True:
            kinds = group_by_kind([*self._forms, *map(Form.model_validate_json, self._own)])
            left = [kind for kind in kinds if kind not in passed and not self._capture.has(Done, kind[0])]
            if all(is_destructive(kinds[each][0]) for each in left) and self._try_deleting_link():
                continue
            if not left:
                return
            passed.add(kind := min(left, key=lambda each: (*_rank(kinds[each][0]), each[1].count("*"))))
            if len({each.kind for each in self._probes}) < MOST_KINDS:
                yield kind, kinds[kind]
            else:
                self._capture.note(
                    _gap_of(kinds[kind][0], kind[1], f"only {MOST_KINDS} kinds of form are tried")
                )

    def _try_deleting_link(self) -> bool:
        """It may delete at once, so it is opened on a record that is made for it. False if none is left."""
        left = [each for each in self._deleting if not self._capture.has(Done, f"link {each}")]
        if not (left and self._reader.source.policy.allow_writes):
            return False
        creator = self._deleting[kind := left[0]]
        self._capture.note(Done(key=f"link {kind}"))
        with suppress(Blocked):
            self._probe((creator.kind, creator.path), creator.form, 0, opening={kind[1]})
        return True

    def _subjects(self, forms: list[Form]) -> list[Form]:
        """One form for each record, in the order in which to try them."""
        own = [each for each in forms if self._is_own(each)]
        adding = [each for each in forms if not self._is_own(each) and only_adds(each)]
        adding.sort(key=self._suitability, reverse=True)
        subjects: dict[object, Form] = {}
        for form in own or adding if is_edit(forms[0]) else adding or own:
            subjects.setdefault((form.action, *map(str, form.sends.values())), form)
        if not subjects:
            raise Blocked(_NOT_OWN)
        return list(subjects.values())

    def _is_own(self, form: Form) -> bool:
        return form.model_dump_json() in self._own

    def _suitability(self, form: Form) -> tuple[bool, bool, bool, int, str]:
        """A record's own pages say most about it, and a large id is less likely to turn up by chance."""
        numbers = re.findall(r"\d+", form.action)
        is_at_home = set(numbers) <= set(re.findall(r"\d+", form.page)) and "?" not in form.page
        is_captured = all(form.page[: each.end()] in self._links for each in re.finditer(r"\d/", form.page))
        is_large = all(len(each) > 1 for each in numbers[-1:])
        return is_at_home, is_captured, is_large, -form.page.count("/"), digest(form.action, form.page)

    def _try(self, kind: _Kind, forms: list[Form]) -> None:
        if reason := next(filter(None, map(reason_to_skip, forms)), ""):
            raise Blocked(reason)
        if not self._reader.source.policy.allow_writes:
            raise Blocked("writes are not allowed")
        subjects = self._subjects(forms)
        for turn in range(sum(each.kind == kind[0] for each in self._probes), 2):
            form = subjects[turn % len(subjects)]
            try:
                self._probe(
                    kind, self._record_to_delete(subjects[0], turn) if is_destructive(form) else form, turn
                )
            except Blocked:
                if not turn:
                    raise

    def _record_to_delete(self, like: Form, turn: int) -> Form:
        """The form of a record that was made for it, and that nothing else has touched."""
        creator = self._own[like.model_dump_json()]
        made = self._probe((creator.kind, creator.path), creator.form, turn, opening=self._asking)
        for form in (Form.model_validate_json(each) for each, by in self._own.items() if by is made):
            is_alike = (form.label, form.action.count("/")) == (like.label, like.action.count("/"))
            if is_alike and is_destructive(form):
                return form
        raise Blocked(_NOT_OWN)

    def _submit(self, kind: _Kind, form: Form, turn: int, earlier: list[Probe]) -> Accepted:
        """Its kind is unsettled until its probe is noted, or the source has refused it."""
        if self._capture.has(Unsettled, kind[0]):
            raise Blocked(_UNSETTLED)
        self._capture.note(Unsettled(key=kind[0]))
        try:
            return submit(self._reader, form, turn, next(iter(earlier), None), self._is_own(form))
        except Blocked as refusal:
            if refusal.is_passing:
                raise Blocked(f"{refusal}. That counts as sent, so it is not sent again") from None
            self._capture.forget(Unsettled, kind[0])
            raise

    def _probe(self, kind: _Kind, form: Form, turn: int, opening: Collection[str] = ()) -> Probe:
        """`opening` has the kinds of deleting link to open, for the record that this creates."""
        subject, earlier = self._subject_of(form), [each for each in self._probes if each.kind == kind[0]]
        quiet = {a for each in earlier[:1] for a in each.before if each.before[a] == each.after.get(a)}
        near = self._near(form, subject)
        watched = dict.fromkeys([*near, *(each for each in self._far(earlier) if each not in quiet)])
        watched = {a: None for a in watched if not self._reader.source.links.effect(a)}
        before = {a: reply for a in watched if (reply := self._current.get(a) or self._reader.fresh(a))}
        self._current = {a: reply for a, reply in self._current.items() if a in quiet and a not in watched}
        self._reader.has_written = True
        form, typed, reply, refusals = self._submit(kind, form, turn, earlier)
        location = reply.leads_to
        landing = self._reader.fresh(location) if self._reader.source.is_in_scope(location) else None
        lands_on = self._page_behind(location, landing)
        if lands_on not in before and (seed := self._capture.reply(lands_on)):
            before[lands_on] = seed
        after = {a: got for a in before if (got := self._reader.fresh(a))}
        self._current |= after
        created = self._created(lands_on, before, after)
        probe = Probe(
            key=f"probe-{len(self._probes) + 1}",
            kind=kind[0],
            path=kind[1],
            form=form,
            typed=typed,
            refusals=refusals,
            reply=self._capture.keep(reply),
            landing=landing and self._capture.keep(landing),
            lands_on=lands_on,
            before=self._kept(before.items()),
            after=self._kept(after.items()),
            created=self._kept(created.items()),
            searched=self._kept(self._searches(typed)),
            subject=subject,
        )
        probe = self._with_deleting_links(probe, opening)
        self._capture.note(probe)
        self._capture.forget(Unsettled, kind[0])
        self._adopt(probe)
        return probe

    def _with_deleting_links(self, probe: Probe, kinds: Collection[str]) -> Probe:
        """Add the new record's deleting links. Open those of `kinds`, and add the pages that ask first."""
        created, links = dict(probe.created), self._deleting_links(self._creation(probe))
        for link in links:
            with suppress(Blocked):
                if _kind_of(link) in kinds:
                    self._current = {}
                    self._reader.note_sent("GET", link)
                    reply = self._reader.source.act(link)
                    if _asks_first(link, reply):
                        created[link] = self._capture.keep(reply)
                        self._reader.gather(link, reply)
        return probe.model_copy(update={"created": created, "deleting_links": tuple(links)})

    def _creation(self, probe: Probe) -> Creation:
        before = {address: self._capture.whole(kept) for address, kept in probe.before.items()}
        self._known |= {*before, *(to for a, reply in before.items() for to in _links_of(a, reply))}
        pages = ((a, tree_of(reply)) for a, reply in before.items() if reply.is_page)
        self._offered |= {target_of(form) for a, root in pages for form in forms_in(root, a)}
        changed = {address: probe.after[address] for address in _changed_by(probe)}
        after = {address: self._capture.whole(kept) for address, kept in {**changed, **probe.created}.items()}
        # What was typed over a record's own text created nothing.
        is_new = only_adds(probe.form) or not (is_edit(probe.form) or self._is_own(probe.form))
        markers = markers_in(" ".join(probe.typed.values())) if is_new else set()
        return Creation(probe.form, markers, self._known, after, probe.lands_on)

    def _deleting_links(self, creation: Creation) -> list[str]:
        effects = ((link, self._reader.source.links.effect(link)) for link in dict.fromkeys(creation.links()))
        return [link for link, e in effects if e and (e.kind == "destroys" or is_removing(path_of(link)))]

    def _adopt(self, probe: Probe) -> None:
        """Take note of the forms and links of the record that it created."""
        creation, links = self._creation(probe), probe.deleting_links
        self._own |= {form.model_dump_json(): probe for form in creation.forms(self._offered, links)}
        self._asking |= {_kind_of(link) for link in links if link in probe.created}
        for link in links:
            self._deleting.setdefault((probe.kind, _kind_of(link)), probe)
        self._known |= probe.created.keys()
        self._probes.append(probe)

    def _subject_of(self, form: Form) -> str:
        """The page of the record that an id in the form names, as a product's is for "/basket/add/12/"."""
        said = [
            *path_of(form.action).split("/"),
            *(str(form.sends.get(e.name)) for e in form.fields if e.type == "hidden"),
        ]
        for number in (each for each in said if each.isdecimal() and each != "1"):
            nearby = (form.page, *self._links.get(form.page, ()))
            named = [
                a for a in nearby if a in self._links and a != form.action and re.search(rf"\D{number}/?$", a)
            ]
            if named:
                return named[0]
        return ""

    def _near(self, form: Form, subject: str) -> list[str]:
        creator = self._own.get(form.model_dump_json())
        around = [*creator.created, *_changed_by(creator)] if creator else []
        holders = [a for a in self._links if form.page.startswith(a) or form.page in self._links[a][:400]]
        linked = [a for a in self._links.get(form.page, ()) if a in self._links]
        first = (self._reader.source.home, form.page, subject, *([creator.lands_on] if creator else ()))
        others = (*_spread(around, _NEAR), *_spread(holders, _NEAR // 2), *_spread(linked, _NEAR))
        return list(filter(None, (*first, *others)))

    def _far(self, earlier: list[Probe]) -> list[str]:
        # A marker sorts last, so a list's last page is watched too.
        lists = [a for e in self._capture.notes(ListCapture) if e.base for a in (e.key, e.base.pages[-1])]
        changed = [a for each in earlier[:1] for a in _changed_by(each) if a in self._known]
        return [*lists, *changed[:_FAR], *_spread(self._links, _FAR, 1), *_spread(self._data, _NEAR)]

    def _page_behind(self, location: str, landing: HttpReply | None) -> str:
        """A message often rides in the query."""
        if not landing or location in self._known or "?" not in location:
            return location * bool(landing)
        plain = self._reader.fresh(path_of(location))
        one, other = (
            set(texts_of(tree_of(each))) if each and each.is_page else set() for each in (landing, plain)
        )
        return path_of(location) if len(one & other) > 0.7 * len(one | other) else location

    def _created(
        self, lands_on: str, before: dict[str, HttpReply], after: dict[str, HttpReply]
    ) -> dict[str, HttpReply]:
        self._known |= {to for a, reply in before.items() for to in _links_of(a, reply)}
        waiting = [lands_on] * (lands_on not in before)
        waiting += [link for a, reply in after.items() if reply != before[a] for link in _links_of(a, reply)]
        created: dict[str, HttpReply] = {}
        kinds: Counter[str] = Counter()
        for address in waiting:
            is_read = address in created or address in before
            is_new = not is_read and (address == lands_on or address not in self._known)
            kind, source = shape_of(address) + "?" * ("?" in address), self._reader.source
            has_room = len(created) < _CREATED and kinds[kind] < 2
            if not (is_new and has_room and source.is_in_scope(address)) or source.links.effect(address):
                continue
            if reply := self._reader.fresh(address):
                kinds[kind] += 1
                created[address] = reply
                self._reader.gather(address, reply)
                waiting += _links_of(address, reply)
        return created

    def _searches(self, typed: dict[str, str]) -> Iterator[tuple[str, HttpReply]]:
        words = [min(markers_in(each)) for each in typed.values() if markers_in(each)]
        for queried in self._capture.notes(ListCapture) if words else ():
            if queried.search and (
                reply := self._reader.fresh(with_values(queried.asking, {queried.search: words[0]}))
            ):
                yield queried.key, reply

    def _kept(self, replies: Iterable[tuple[str, HttpReply]]) -> dict[str, StoredReply]:
        return {address: self._capture.keep(reply) for address, reply in replies}


def _rank(form: Form) -> tuple[bool, bool, bool]:
    return is_destructive(form), not only_adds(form), is_edit(form)


def _changed_by(probe: Probe) -> list[str]:
    return [address for address, kept in probe.after.items() if kept != probe.before[address]]


def _links_of(address: str, reply: HttpReply) -> list[str]:
    return [to for to, _ in anchors_in(tree_of(reply), address)] if reply.is_page else []


def _kind_of(link: str) -> str:
    return re.sub(r"(?<==)\d+", "#", shape_of(link) + link.removeprefix(path_of(link)))


def _asks_first(link: str, reply: HttpReply) -> bool:
    """A page that has deleted at once may show the other records' forms, but none for its own address."""
    forms = forms_in(tree_of(reply), link) if reply.is_page else ()
    return any(each.method == "POST" and path_of(each.action) == path_of(link) for each in forms)


def _spread(addresses: Iterable[str], count: int, of_a_kind: int = 3) -> list[str]:
    """Kinds of page take turns."""
    kinds: dict[str, list[str]] = defaultdict(list)
    for address in dict.fromkeys(addresses):
        kinds[shape_of(address) + "?" * ("?" in address)].append(address)
    return [each[turn] for turn in range(of_a_kind) for each in kinds.values() if turn < len(each)][:count]
