"""The fields and buttons of a page, by form. Each is summed up once, however many controls it has."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from foreclick.agents.linear.transfer.progress import Progress, stems
from foreclick.core.tree import Node

MOST_VALUES = 12


@dataclass
class FormLines:
    """The lines of one form's controls, in order. `totals` are the measures that all of them share."""

    fields: list[int] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)
    buttons: list[int] = field(default_factory=list)
    totals: list[int] = field(default_factory=list)


def is_required(node: Node) -> bool:
    return "required" in dict(node.properties) or node.name.endswith("*")


def between(lines: Sequence[int], after: int, before: int) -> int:
    """Count the sorted `lines` that lie strictly between two others."""
    return max(bisect_left(lines, before) - bisect_right(lines, after), 0)


class PageForms:
    """Controls outside any form count as one form."""

    def __init__(self, progress: Progress, fields: Sequence[int], buttons: Sequence[int]) -> None:
        self._progress, self._fields = progress, fields
        self._nodes, self._layout = progress.scene.tree.nodes, progress.scene.layout
        self.pending = [at for at, use in enumerate(progress.uses[:MOST_VALUES]) if not use.is_used]
        self._forms: dict[int, FormLines] = defaultdict(FormLines)
        for line in fields:
            self._holder(line).fields.append(line)
            self._holder(line).empty += [line] * (not self._nodes[line].value)
        for line in buttons:
            self._holder(line).buttons.append(line)

    def of(self, line: int) -> FormLines:
        """Return the form that holds a line."""
        form, progress = self._holder(line), self._progress
        form.totals = form.totals or [
            sum(bool(progress.scene.relations(self._nodes[each].value)) for each in form.fields),
            sum(is_required(self._nodes[each]) for each in form.empty),
            sum(any(self.agreement(each, at) for each in form.fields) for at in self.pending),
            sum(progress.fit(self.label(each))[2] > 0 for each in form.fields),
        ]
        return form

    def label(self, line: int) -> str:
        return self._nodes[line].name or self._layout.labels[line]

    def agreement(self, line: int, at: int) -> int:
        """Count the words of a field's label that the goal has near a value."""
        use = self._progress.uses[at]
        near = {*use.lead[-3:], *use.tail, *use.sorts}
        return sum(stem in near for stem in stems(self.label(line)))

    def best_other_agreement(self, line: int, at: int) -> int:
        """Return how well the best of the page's other fields suits a value."""
        return next((fit for fit, other in self._two_best[at] if other != line), 0)

    @cached_property
    def _two_best(self) -> list[list[tuple[int, int]]]:
        values = range(len(self._progress.uses))
        return [sorted(((self.agreement(e, at), e) for e in self._fields), reverse=True)[:2] for at in values]

    def _holder(self, line: int) -> FormLines:
        holders = (
            e for e in self._layout.holders[line] if self._nodes[e].role in ("form", "search", "dialog")
        )
        return self._forms[next(holders, 0)]
