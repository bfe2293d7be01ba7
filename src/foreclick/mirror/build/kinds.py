"""The submissions of one form, and the values in each that a mirror will know."""

import re
from collections.abc import Iterator, Mapping, Sequence

from foreclick.mirror.build.differences import Submission
from foreclick.mirror.build.slots import Slots, SlotValue, spellings_of, spots_in
from foreclick.mirror.capture.ownership import hidden_values, ids_in
from foreclick.mirror.lists import xpath_of
from foreclick.mirror.markers import MARKER, markers_in
from foreclick.sites.mirror.addresses import (
    ORIGIN,
    SECRET_NAME,
    pairs_of,
    path_of,
    route_pairs,
    shape_of,
    without_asides,
)
from foreclick.sites.mirror.documents import Element, children, own_chunks, text_of, walk
from foreclick.sites.mirror.rules import names_in, slot
from foreclick.sites.mirror.writes import path_values, read_at

_MOST_READS = 8


class FormKind:
    """Submissions of one form. Its `subject` is the pattern of the page that an id in the request names."""

    def __init__(
        self, path: str, ids: Mapping[Submission, Mapping[str, str]], inherited: Sequence[SlotValue] = ()
    ) -> None:
        self.path, self.submissions, self._ids = path, list(ids), ids
        if (first := self.submissions[0]).record:
            self.subject = self.pattern_of(first, first.subject)
            self.reads = self._reads_of_record(first) if first.subject else {}
        else:
            patterns = {self._subject_pattern(each) for each in self.submissions}
            self.subject = patterns.pop() if len(patterns) == 1 else ""
            self.reads = self._reads() if self.subject else {}
        known = {each: [*self._known(each), *inherited] for each in self.submissions}
        spots = {each: spots_in(each.news()) for each in self.submissions if self.peers(each)}
        self.slots = {
            each: Slots(
                known[each],
                fixed={spot for peer in self.peers(each) for spot in spots[peer]},
                unvaried={value for peer in self.peers(each) for value in known[peer]},
            )
            for each in self.submissions
        }

    def peers(self, submission: Submission) -> list[Submission]:
        return [each for each in self.submissions if each is not submission]

    def _known(self, submission: Submission) -> Iterator[SlotValue]:
        form, typed = submission.form, submission.probe.typed
        keys = list(self._keys(submission))
        yield from (each._replace(stands="in addresses") for each in keys if not each.word)
        for field in (each for each in form.fields if each.type != "hidden"):
            was, is_long = str(form.sends.get(field.name, "")), field.type == "textarea"
            value = typed.get(field.name, was * bool(markers_in(was) or field.options))
            if not field.options:
                yield from spellings_of(field.name, value, is_long)
                yield from spellings_of(f"old.{field.name}", was) if markers_in(was) and was != value else ()
                continue
            stands = "anywhere" if field.name in typed else "alone"
            if len(label := field.options.get(value, "")) > 2 and value:
                yield SlotValue(slot(f"label.{field.name}"), label, stands=stands)  # type: ignore[arg-type]
            if submission.record and value != was and len(old := field.options.get(was, "")) > 2:
                yield SlotValue(slot(f"old.label.{field.name}"), old, stands="alone")
            if (
                len(value) > 4 and not value.isdecimal() and field.type != "checkbox"
            ):  # A domain, or the like.
                yield SlotValue(slot(field.name), value, stands="in addresses")
                yield from [SlotValue(slot(field.name), value)] * (value == label)
        for name, value in hidden_values(form):
            if value.startswith(("/", ORIGIN)) and not (submission.record or submission.probe.is_creation):
                yield SlotValue(slot(name), value.removeprefix(ORIGIN), stands="in addresses")
        for name, id in self._ids[submission].items():
            word = name.removeprefix("new.") if id.isdecimal() else ""
            yield SlotValue(slot(name), id, word, is_certain=True)
        yield from self._named(submission)
        if self.subject and submission.subject:
            root = submission.tree(submission.probe.before[submission.subject])
            for name, text in ((name, read_at(root, xpath)) for name, xpath in self.reads.items()):
                spelled = spellings_of(name, text) if markers_in(text) else [SlotValue(slot(name), text)]
                yield from (each._replace(is_certain=False) for each in spelled)
            if not (submission.record or form.action.startswith(submission.subject)):
                yield SlotValue(slot("page.subject"), submission.subject)
        yield from keys

    def key_of(self, submission: Submission) -> str:
        """Return the slot for the id or name by which a request names its record."""
        record, form = submission.probe.record, submission.form
        if not (record and record.key) or (not submission.record and not submission.is_named):
            return ""
        # Another number, such as a minute, may equal the id by chance.
        places = (
            *path_values(form.action).items(),
            *pairs_of(without_asides(form.action)),
            *sorted(hidden_values(form), key=lambda e: not e[0].lower().endswith("id")),
        )
        around = (*path_values(form.page).items(), *pairs_of(form.page))
        for name, value in (*places, *((f"page.{name}", value) for name, value in around)):
            if value == record.key or markers_in(value) == markers_in(record.key) != set():
                return slot(name)
            if "path." in name and [each.value for each in ids_in(f"/{value}")] == [record.key]:
                return slot(name, "number")
        return ""

    def pattern_of(self, submission: Submission, address: str) -> str:
        """Return one of its record's addresses for any such record. A slug beside the id is left open."""
        known = (*self._keys(submission), *self._parents(submission))
        pattern = Slots(known, (), ()).address(address)
        return re.sub(
            rf"{MARKER.pattern}(?:(?:[_+-]|%20){MARKER.pattern})*", "*", pattern, flags=re.IGNORECASE
        )

    def _keys(self, submission: Submission) -> Iterator[SlotValue]:
        record = submission.probe.record
        if not (record and (key := self.key_of(submission))):
            return
        name = min(names_in(key))
        if markers_in(record.key):
            values = path_values(submission.form.action) | dict(
                (*pairs_of(submission.form.action), *hidden_values(submission.form))
            )
            spelled = spellings_of(name, values.get(name, record.key))
            yield from (each._replace(is_certain=not submission.record) for each in spelled)
        elif record.key.isdecimal():
            own = (id for each in (*record.addresses, submission.form.action) for id in ids_in(each))
            words = (
                id.query_key or id.role.rstrip("/").rpartition("/")[2] or "/"
                for id in own
                if id.value == record.key
            )
            yield from (SlotValue(key, record.key, word) for word in dict.fromkeys((*words, "#", name)))
        else:
            yield SlotValue(key, record.key)

    def _parents(self, submission: Submission) -> Iterator[SlotValue]:
        """What the request's address says of where the record lies."""
        action, record = submission.form.action, submission.probe.record
        parts, key = path_of(action).split("/"), record.key if record else ""
        for at in (at for at, part in enumerate(self.path.split("/")) if "*" in part):
            if not (markers_in(parts[at]) or key in (each.value for each in ids_in(f"/{parts[at]}"))):
                word = (parts[at - 1] or "/") if parts[at].isdecimal() else ""
                yield SlotValue(slot(f"path.{at}"), parts[at], word, stands="in addresses")
        for name, value in set(pairs_of(without_asides(action))) - set(route_pairs(action)):
            if len(value) > 2 and value != key and not (markers_in(value) or value.isdecimal()):
                yield SlotValue(slot(name), value, stands="in addresses")

    def _named(self, submission: Submission) -> Iterator[SlotValue]:
        """The ids by which the request names a record."""
        if submission.probe.record:
            yield from self._parents(submission)
            return
        parts = path_of(submission.form.action).split("/")
        for at in (at for at, part in enumerate(self.path.split("/")) if "*" in part):
            word = (parts[at - 1] or "/") if parts[at].isdecimal() else ""
            yield SlotValue(slot(f"path.{at}"), parts[at], word)
            if numbered := re.fullmatch(r"([A-Za-z]+)(\d+)", parts[at]):
                yield SlotValue(slot(f"path.{at}", "number"), numbered[2], numbered[1])
        for name in (each.name for each in submission.form.fields if each.type == "hidden"):
            values = {str(each.form.sends.get(name)) for each in self.submissions}
            if len(values) > 1 and all(map(str.isdecimal, values)) and not _is_bookkeeping(name):
                yield SlotValue(slot(name), str(submission.form.sends[name]), name)

    def _subject_pattern(self, submission: Submission) -> str:
        address = submission.subject
        if submission.form.action.startswith(address):
            parts = self.path.split("/")[: address.rstrip("/").count("/") + 1]
            pattern = "/".join(slot(f"path.{at}") if "*" in each else each for at, each in enumerate(parts))
            ending = "/" if address.endswith("/") else ""
            return pattern + ending if names_in(pattern) else ""
        for known in self._named(submission):
            if known.word and (end := re.search(rf"([^/]*?)([_-]?)(?<!\d){known.text}(/?)$", address)):
                slug = "*" if end[1] else ""
                return f"{shape_of(address[: end.start()])}{slug}{end[2]}{known.slot}{end[3]}"
        return ""

    def _reads_of_record(self, submission: Submission) -> dict[str, str]:
        """Where its page shows its texts: those that the form replaces, and those that the form lacks."""
        probe, reads = submission.probe, {}
        root, sends = submission.tree(probe.before[submission.subject]), submission.form.sends
        olds = {f"old.{name}": str(sends.get(name, "")) for name in probe.typed}
        held = markers_in(
            " ".join(str(sends.get(e.name, "")) for e in submission.form.fields if e.type != "hidden")
        )
        texts = (
            each
            for each in (probe.record.values.values() if probe.record else ())
            if not markers_in(each) & held
        )
        for name, text in (olds | {f"read.{at + 1}": each for at, each in enumerate(texts)}).items():
            if len(text) > 3 and (xpath := _path_to(root, " ".join(text.split()))):
                reads[name] = xpath
        return reads

    def _reads(self) -> dict[str, str]:
        """Places on the subject's page whose text differs between records, and was copied each time."""
        pages = [(each.tree(each.probe.before[each.subject]), _all_said(each)) for each in self.submissions]
        found: dict[tuple[str, ...], str] = {}
        for xpath in _paths_to(pages[0][0], pages[0][1]):
            texts = tuple(read_at(root, xpath) for root, _ in pages)
            is_copied = all(
                len(text) > 3 and text in said for text, (_, said) in zip(texts, pages, strict=True)
            )
            is_its_name = xpath.endswith(("h1", "h1[1]")) and len({e.subject for e in self.submissions}) == 1
            if is_copied and (len(set(texts)) > 1 or is_its_name):
                found.setdefault(texts, xpath)
        return {f"read.{at + 1}": xpath for at, xpath in enumerate(list(found.values())[:_MOST_READS])}


def _is_bookkeeping(name: str) -> bool:
    return bool(SECRET_NAME.search(name) or re.search(r"\d|total|count|forms", name, re.IGNORECASE))


def _all_said(submission: Submission) -> str:
    """A message may name what has been deleted."""
    landing = submission.probe.landing
    elements = [*submission.news(), *([submission.tree(landing)] if landing and submission.gone else ())]
    return "\n".join(text for each in elements for text in (text_of(each), *each.xpath(".//img/@src")))


def _path_to(root: Element, text: str) -> str:
    """A field has the text as it was typed, and a heading is the least likely to move."""
    for field in root.iter("textarea", "input"):
        if (
            " ".join((field.get("value") or field.text or "").split()) == text
            and field.get("type") != "hidden"
        ):
            return xpath_of(field) + ("/@value" if field.tag == "input" else "")
    holders = [e for e in walk(root) if (own := own_chunks(e)) and " ".join(own[0].text.split()) == text]
    holders.sort(
        key=lambda each: (
            not each.xpath("ancestor-or-self::*[self::h1 or self::h2 or self::h3]"),
            each.tag == "title",
        )
    )
    return next((xpath_of(each) + "/text()" * bool(children(each)) for each in holders), "")


def _paths_to(root: Element, said: str) -> Sequence[str]:
    """Headings come first, as they are the least likely to move."""
    leaves = [e for e in walk(root) if not children(e) and (text_of(e) or e.get("src", "\0")) in said]
    leaves.sort(key=lambda each: each.tag != "h1")
    return [xpath_of(each) + "/@src" * (each.tag == "img") for each in leaves]
