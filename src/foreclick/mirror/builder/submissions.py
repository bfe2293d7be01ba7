"""A probe, with the pages that it changed read and compared."""

from collections.abc import Iterator
from functools import cached_property

from foreclick.mirror.builder.differences import PageDifference, differences
from foreclick.mirror.evidence import Capture, Probe, StoredReply
from foreclick.sites.mirrors.controls import controls_of, values_in
from foreclick.sites.mirrors.documents import Element, tree_of


class Submission:
    def __init__(self, probe: Probe, evidence: Capture) -> None:
        self.probe, self.form, self._evidence = probe, probe.form, evidence
        self._trees: dict[str, Element] = {}

    def tree(self, kept: StoredReply) -> Element:
        if kept.digest not in self._trees:
            self._trees[kept.digest] = tree_of(self._evidence.whole(kept))
        return self._trees[kept.digest]

    def is_readable(self, kept: StoredReply | None) -> bool:
        return bool(kept and kept.status == 200 and self._evidence.whole(kept).is_document)

    @cached_property
    def changes(self) -> dict[str, list[PageDifference]]:
        """By the address of each page that was watched."""
        pairs = ((address, self.probe.before[address], now) for address, now in self.probe.after.items())
        return {
            address: list(differences(self.tree(was), self.tree(now))) if was != now else []
            for address, was, now in pairs
            if self.is_readable(was) and self.is_readable(now)
        }

    @cached_property
    def created(self) -> dict[str, StoredReply]:
        return {address: kept for address, kept in self.probe.created.items() if self.is_readable(kept)}

    @property
    def gone(self) -> list[str]:
        before, after = self.probe.before, self.probe.after
        return [each for each in after if before[each].status == 200 and after[each].status in (404, 410)]

    @cached_property
    def subject(self) -> str:
        """The page of the record that the form is about: the one that it names, or that it lies under."""
        pages = [
            each for each, kept in self.probe.before.items() if kept.status == 200 and "html" in kept.type
        ]
        above = (each for each in pages if each != self.form.action and self.form.action.startswith(each))
        return self.probe.subject if self.probe.subject in pages else max(above, key=len, default="")

    def held_in(self, form: Element) -> list[str]:
        """The fields that it shows as they were sent. A box that was not ticked counts too."""
        held, sent = values_in(form), {**self.form.sends, **self.probe.typed}
        present = {each.get("name") for each in controls_of(form)}
        names = (each.name for each in self.form.fields if each.type != "hidden" and each.name in present)
        return [name for name in names if held.get(name) == sent.get(name)]

    def news(self) -> Iterator[Element]:
        """All that it brought into being."""
        for found in self.changes.values():
            yield from (each.new for each in found if each.kind in ("insert", "replace"))
        replies = [*self.created.values(), self.probe.reply]
        yield from (self.tree(each) for each in replies if self.is_readable(each))
