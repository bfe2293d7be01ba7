"""What a mirror will know at a write, and what each of those values was in the submissions that were seen."""

import re
from collections.abc import Iterator, Mapping, Sequence

from foreclick.mirror.builder.slots import Known, Slots, spots_in, typed_as
from foreclick.mirror.builder.submissions import Submission
from foreclick.mirror.lists import xpath_of
from foreclick.sites.mirrors.addresses import SECRET_NAME, path_of, shape_of
from foreclick.sites.mirrors.documents import Element, children, shown, text_of
from foreclick.sites.mirrors.site import read
from foreclick.sites.mirrors.templates import names_in, slot

_MOST_READS = 8


class Kind:
    """Submissions of one form. Its `subject` is the pattern of the page that an id in the request names."""

    def __init__(self, path: str, ids: Mapping[Submission, Mapping[str, str]]) -> None:
        self.path, self.submissions, self._ids = path, list(ids), ids
        patterns = {self._subject_pattern(each) for each in self.submissions}
        self.subject = patterns.pop() if len(patterns) == 1 else ""
        self.reads = self._reads() if self.subject else {}
        known = {each: list(self._known(each)) for each in self.submissions}
        spots = {each: spots_in(each.news()) for each in self.submissions}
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

    def _known(self, submission: Submission) -> Iterator[Known]:
        form, typed = submission.form, submission.probe.typed
        for field in form.fields:
            value = typed.get(field.name, "")
            if not field.options:
                yield from typed_as(field.name, value)
            elif len(label := field.options.get(value, "")) > 2 and value:
                yield Known(slot(f"label.{field.name}"), label)
        for name, id in self._ids[submission].items():
            word = name.removeprefix("new.") if id.isdecimal() else ""
            yield Known(slot(name), id, word, is_certain=True)
        yield from self._named(submission)
        if self.subject:
            root = submission.tree(submission.probe.before[submission.subject])
            yield from (Known(slot(name), read(root, xpath)) for name, xpath in self.reads.items())
            if not form.action.startswith(submission.subject):
                yield Known(slot("page.subject"), submission.subject)

    def _named(self, submission: Submission) -> Iterator[Known]:
        """The ids by which the request names a record."""
        parts = path_of(submission.form.action).split("/")
        for at in (at for at, part in enumerate(self.path.split("/")) if "*" in part):
            word = (parts[at - 1] or "/") if parts[at].isdecimal() else ""
            yield Known(slot(f"path.{at}"), parts[at], word)
            if numbered := re.fullmatch(r"([A-Za-z]+)(\d+)", parts[at]):
                yield Known(slot(f"path.{at}", "number"), numbered[2], numbered[1])
        for name in (each.name for each in submission.form.fields if each.type == "hidden"):
            values = {str(each.form.sends.get(name)) for each in self.submissions}
            if len(values) > 1 and all(map(str.isdecimal, values)) and not _is_bookkeeping(name):
                yield Known(slot(name), str(submission.form.sends[name]), name)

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

    def _reads(self) -> dict[str, str]:
        """Places on the subject's page whose text differs between records, and was copied each time."""
        pages = [(each.tree(each.probe.before[each.subject]), _all_said(each)) for each in self.submissions]
        found: dict[tuple[str, ...], str] = {}
        for xpath in _places(pages[0][0], pages[0][1]):
            texts = tuple(read(root, xpath) for root, _ in pages)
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


def _places(root: Element, said: str) -> Sequence[str]:
    """Headings come first, as they are the least likely to move."""
    leaves = [
        each
        for each in shown(root)
        if not children(each) and (text_of(each) or each.get("src", "\0")) in said
    ]
    leaves.sort(key=lambda each: each.tag != "h1")
    return [xpath_of(each) + "/@src" * (each.tag == "img") for each in leaves]
