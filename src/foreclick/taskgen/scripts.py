"""Something to do on a site, as a script that holds for any of its records, and as a goal."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from random import Random

from foreclick.agents.linear.pages import layout_of, outline
from foreclick.core.actions import Action
from foreclick.core.elements import for_another_visit, with_other_ids
from foreclick.core.grammar import make_action
from foreclick.core.tree import Tree
from foreclick.core.types import Context, Step

# Several, so that an agent has to heed a goal's words, and cannot go by their places.
_WITH_RECORDS = (
    "{deed}{values} in {records}",
    "in {records}, {deed}{values}",
    "go to {records} and {deed}{values}",
)
_VALUES = ('the {label} "{text}"', '{label} "{text}"', '"{text}" as the {label}', '"{text}" in the {label}')


@dataclass(frozen=True)
class Errand:
    """Follow `route`, and do `deeds`. If the route ends in a search, do so for each of the `records`."""

    route: Sequence[Step]
    records: tuple[str, ...] = ()
    deeds: Sequence[Step] = ()
    fact: str = ""  # The label of what is answered.
    noun: str = ""  # What the site calls such a record.
    searches: bool = False

    @property
    def kind(self) -> str:
        return " ".join((self.noun, *map(_called, self.deeds), self.fact))

    @property
    def typed(self) -> list[str]:
        return [step.action.text for step in self.deeds if step.action and step.action.text]

    @property
    def length(self) -> int:
        return len(list(self._script()))

    @property
    def goal(self) -> str:
        chance = Random(repr((self.kind, self.records, self.typed)))
        noun = chance.choice(("", f"the {self.noun} " if self.noun else ""))
        records = noun + _listed([f'"{each}"' for each in self.records])
        if self.fact:
            return f"What is the {self.fact} of {records}?"
        if not self.deeds:
            return f"Open {records}."
        values = [
            chance.choice(_VALUES).format(label=_called(step) or "text", text=step.action.text)
            for step in self.deeds
            if step.action and step.action.text
        ]
        chance.shuffle(values)
        clicks = [_called(step) for step in self.deeds if step.action and not step.action.text]
        frame = chance.choice(_WITH_RECORDS) if self.records else "{deed}{values}"
        goal = frame.format(
            deed=clicks[-2:][0], values=f" with {_listed(values)}" if values else "", records=records
        )
        return f"{goal[:1].upper()}{goal[1:]}."

    async def act(self, context: Context) -> Action:
        """It gives up where a page lacks what it needs."""
        action = list(self._script())[len(context.history)](context.observation.parsed)
        return action or make_action("report_infeasible", "It is not there.")

    def _script(self) -> Iterator[Callable[[Tree], Action | None]]:
        for record in self.records or ("",):
            route = [*self.route[:-1], retyped(self.route[-1], record)] if self.searches else self.route
            yield from (partial(again, step) for step in route)
            yield from [partial(_opening, record)] * self.searches
            yield from (partial(again, step) for step in self.deeds)
        yield self._ending

    def _ending(self, tree: Tree) -> Action | None:
        answer = dict(facts_in(tree)).get(self.fact)
        return make_action("stop", answer or "") if answer or not self.fact else None


def facts_in(tree: Tree) -> Iterator[tuple[str, str]]:
    """Short texts that follow a term, a row's header or a colon."""
    named = [node for node in tree.nodes[1:] if node.name.strip()]
    for label, value in pairwise(next(twins) for _, twins in groupby(named, lambda node: node.name)):
        is_a_label = label.role in ("term", "rowheader") or label.name.endswith(":")
        is_short = len(label.name) < 30 and len(value.name) < 60
        if is_a_label and is_short and (words := outline(label.name).strip()):
            yield words, value.name


def retyped(step: Step, text: str) -> Step:
    assert step.action
    entered = {"press_enter": True} if step.action.get("press_enter") else {}
    return Step(0, step.observation, make_action(step.action.name, step.action.target, text, **entered))


def again(step: Step, tree: Tree) -> Action | None:
    """On the same element or, in another record's page, on the first that is called the same."""
    if not step.action:
        return None
    if same := for_another_visit(step.action, step.observation.parsed, tree):
        return same
    old = step.observation.target_of(step.action)
    alike = (
        identifier
        for identifier, node in zip(tree.ids, tree.nodes, strict=True)
        if identifier and old and (node.role, outline(node.name)) == (old.role, outline(old.name))
    )
    twin = next(alike, None)
    return with_other_ids(step.action, lambda _: twin)


def _opening(name: str, tree: Tree) -> Action | None:
    links = (
        e
        for e, node in zip(tree.ids, tree.nodes, strict=True)
        if e and (node.role, node.name) == ("link", name)
    )
    return make_action("click", link) if (link := next(links, None)) else None


def _called(step: Step) -> str:
    """In lower case and without numbers, so that a goal's only names are its values."""
    tree = step.observation.parsed
    line = tree.find(step.action.target) if step.action else None
    name = "" if line is None else tree.nodes[line].name or layout_of(tree).labels[line]
    return " ".join(re.findall(r"[^\W\d]+", name.lower())[:5])


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
