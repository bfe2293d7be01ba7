"""What the pages that the explorer reached offer to do, as patterns that each give a goal and a script."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, pairwise, zip_longest
from random import Random

from foreclick.agents.linear.pages import layout_of, outline, url_outline
from foreclick.agents.linear.transfer.progress import SEARCHING, is_a_search
from foreclick.core.actions import Action
from foreclick.core.elements import for_another_visit, with_other_ids
from foreclick.core.grammar import make_action
from foreclick.core.tree import Tree
from foreclick.core.types import Observation, Step
from foreclick.exploration.frontier import StepPath
from foreclick.taskgen.scripts import TaskScript, take_action

_LONGEST_ROUTE, _LARGEST_FORM, _INSTANCES = 4, 6, 40
_FEWEST_RECORDS, _MOST_AT_ONCE = 4, 3
_FACTS_OF_A_KIND, _SEARCHES_TRIED = 6, 2
# Several, so that an agent has to heed a goal's words, and cannot go by their places.
_WITH_RECORDS = (
    "{verb}{values} in {records}",
    "in {records}, {verb}{values}",
    "go to {records} and {verb}{values}",
)
_VALUES = ('the {label} "{text}"', '{label} "{text}"', '"{text}" as the {label}', '"{text}" in the {label}')


@dataclass(frozen=True)
class TaskPattern:
    """Something to do on a site: follow `route`, and then take `steps`, or read a `fact`.

    If it `searches`, the route ends in a search, and all of it is done for each of the `records`.
    """

    route: Sequence[Step]
    records: tuple[str, ...] = ()
    steps: Sequence[Step] = ()
    fact: str = ""  # The label of what is answered.
    noun: str = ""  # What the site calls such a record.
    searches: bool = False

    @property
    def kind(self) -> str:
        return " ".join((self.noun, *map(_label_of, self.steps), self.fact))

    @property
    def typed(self) -> list[str]:
        return [step.action.text for step in self.steps if step.action and step.action.text]

    @property
    def goal(self) -> str:
        chance = Random(repr((self.kind, self.records, self.typed)))
        noun = chance.choice(("", f"the {self.noun} " if self.noun else ""))
        records = noun + _join_words([f'"{each}"' for each in self.records])
        if self.fact:
            return f"What is the {self.fact} of {records}?"
        if not self.steps:
            return f"Open {records}."
        values = [
            chance.choice(_VALUES).format(label=_label_of(step) or "text", text=step.action.text)
            for step in self.steps
            if step.action and step.action.text
        ]
        chance.shuffle(values)
        clicks = [_label_of(step) for step in self.steps if step.action and not step.action.text]
        frame = chance.choice(_WITH_RECORDS) if self.records else "{verb}{values}"
        goal = frame.format(
            verb=clicks[-2:][0], values=f" with {_join_words(values)}" if values else "", records=records
        )
        return f"{goal[:1].upper()}{goal[1:]}."

    @property
    def script(self) -> TaskScript:
        finders: list[Callable[[Tree], Action | None]] = []
        for record in self.records or ("",):
            route = [*self.route[:-1], _retype(self.route[-1], record)] if self.searches else self.route
            finders += (partial(_repeat, step) for step in route)
            finders += [partial(_open_record, record)] * self.searches
            finders += (partial(_repeat, step) for step in self.steps)
        return TaskScript(list(map(take_action, finders)), self._answer)

    def _answer(self, tree: Tree) -> str | None:
        return dict(_facts_in(tree)).get(self.fact) if self.fact else ""


class Survey:
    """Finds a site's records, searches and forms in the explorer's paths."""

    def __init__(self, paths: Iterable[StepPath]) -> None:
        self._visits: list[tuple[StepPath, Observation]] = []
        self._typed: dict[str, str] = {}
        addresses: dict[tuple[str, str], set[str]] = defaultdict(set)
        for path in filter(_is_sound, paths):
            for at, step in enumerate(path):
                if len(route := _shorten(path[:at])) <= _LONGEST_ROUTE:
                    self._visits.append((route, step.observation))
                if step.action and step.action.text and (field := step.observation.target_of(step.action)):
                    self._typed[field.name] = step.action.text
                for node in step.observation.parsed.nodes:
                    is_named_link = node.role == "link" and 2 < len(node.name) < 90
                    if is_named_link and "*" in (kind := _kind_of(node.url)):
                        addresses[kind, node.name].add(node.url)
        self._visits.sort(key=lambda visit: len(visit[0]))
        self._records: dict[str, list[str]] = defaultdict(list)
        for (kind, name), urls in addresses.items():
            # A name that leads to many records, such as "Edit", is not one's own.
            self._records[kind] += [name] * (
                len(urls) == 1 and not re.search(r'[?#"]', min(urls)) and '"' not in name
            )

    def patterns(self, chance: Random) -> Iterator[list[TaskPattern]]:
        """Yield the variants of each task, to be tried in order. Kinds take turns, shortest forms first."""
        kinds: dict[str, tuple[str, TaskPattern]] = {}
        opened: dict[str, set[str]] = defaultdict(set)
        for route, seen in self._visits:
            for place, pattern in self._patterns_at(route, seen):
                kinds.setdefault(pattern.kind, (place, pattern))
                opened[place].update(pattern.records)
        # A link may lead to a page that a mirror lacks, so records that were opened are the safer choice.
        usable = {
            place: sorted(names) if len(names) >= _FEWEST_RECORDS else self._records[place]
            for place, names in opened.items()
        }
        ordered = sorted(kinds.values(), key=lambda each: (not each[1].typed, len(each[1].steps)))
        instances = (self._instances(pattern, usable[place], chance) for place, pattern in ordered)
        return filter(None, chain.from_iterable(zip_longest(*instances)))

    def _patterns_at(self, route: StepPath, seen: Observation) -> Iterator[tuple[str, TaskPattern]]:
        """Each with the kind of the record that it is about, if any."""
        pages = [*(step.observation.parsed for step in route), seen.parsed]
        names = map(self._record_opened_by, route, pages[1:])
        opened = [(at, name) for at, name in enumerate(names, 1) if name]
        start, name = opened[-1] if opened else (0, "")
        place = _kind_of(pages[start].address) if name else ""
        noun = " ".join(re.findall(r"[^\W\d]+", place)[-1:])
        here = TaskPattern(route[:start], (name,) if name else (), route[start:], noun=noun)
        is_elsewhere = "*" in (kind := _kind_of(seen.parsed.address)) and kind != place
        stays = any(one.page == other.page for one, other in pairwise(pages[start:][-2:]))
        if here.steps and (is_elsewhere or stays or here.typed or (name and len(here.steps) > 1)):
            return
        for form in self._forms(seen):
            if name or len(form) > 1:
                yield place, replace(here, steps=[*here.steps, *form])
        if name and not here.steps:
            yield place, here
            yield from (
                (place, replace(here, fact=e)) for e in list(dict(_facts_in(seen.parsed)))[:_FACTS_OF_A_KIND]
            )
            yield from ((place, replace(here, steps=[step])) for step in self._repeated_links(seen))

    def _record_opened_by(self, step: Step, tree: Tree) -> str:
        """The name of a link, if it is one of many records' and the page that it led to bears it."""
        link = step.observation.target_of(step.action) if step.action else None
        names = self._records.get(_kind_of(link.url), []) if link else []
        if not link or len(names) < _FEWEST_RECORDS or link.name not in names:
            return ""
        titles = (tree.title, *(node.name for node in tree.nodes if node.role == "heading"))
        return link.name if any(link.name in each for each in titles) else ""

    def _forms(self, seen: Observation) -> Iterator[list[Step]]:
        """Each button, after the empty fields and the choices that lead up to it."""
        tree, fields = seen.parsed, list[Step]()
        for line, (identifier, node) in enumerate(zip(tree.ids, tree.nodes, strict=True)):
            if not identifier or is_a_search(node):
                continue
            if node.role == "button":
                if node.name and not SEARCHING.search(node.name) and len(fields) <= _LARGEST_FORM:
                    yield [*fields, Step(0, seen, make_action("click", identifier))]
                fields = []
            elif node.role == "combobox" and (options := _options(tree, line)):
                fields.append(Step(0, seen, make_action("select_option", identifier, options[-1])))
            elif node.role in ("textbox", "spinbutton") and not node.value:
                fields.append(
                    Step(0, seen, make_action("fill", identifier, self._typed.get(node.name, "Note")))
                )

    def _repeated_links(self, seen: Observation) -> Iterator[Step]:
        """A link that stands beside each item, with another address each time, may act on that item."""
        alike: dict[str, dict[str, str]] = defaultdict(dict)
        for identifier, node in zip(seen.parsed.ids, seen.parsed.nodes, strict=True):
            if identifier and node.role == "link" and not re.search("[?#]", node.url):
                alike[outline(node.name)].setdefault(node.url, identifier)
        for name, links in alike.items():
            if 0 < len(name.split()) < 3 and len(links) > 2:
                yield Step(0, seen, make_action("click", next(iter(links.values()))))

    def _searches(self) -> list[StepPath]:
        found: dict[str, StepPath] = {}
        for route, seen in self._visits:
            for identifier, node in zip(seen.parsed.ids, seen.parsed.nodes, strict=True):
                if identifier and is_a_search(node) and node.name not in found:
                    search = make_action("fill", identifier, "", press_enter=True)
                    found[node.name] = (*route, Step(0, seen, search))
        return list(found.values())[:_SEARCHES_TRIED]

    def _instances(
        self, pattern: TaskPattern, names: list[str], chance: Random
    ) -> Iterator[list[TaskPattern]]:
        searched = [
            replace(pattern, route=each, searches=True) for each in self._searches() if pattern.records
        ]
        yield [*searched, pattern]
        for number in range(_INSTANCES if searched or pattern.typed else 0):
            count = 1 + number % _MOST_AT_ONCE if pattern.steps and not pattern.typed else 1
            records = tuple(chance.sample(names, count)) if searched else pattern.records
            steps = [self._vary(step, chance) for step in pattern.steps]
            yield [replace(each, records=records, steps=steps) for each in searched or [pattern]]

    def _vary(self, step: Step, chance: Random) -> Step:
        """With another choice, or with one of the site's own names, which its fields tend to accept."""
        action, tree = step.action, step.observation.parsed
        if not (action and action.text) or re.search(r"[@\d]", action.text):
            return step
        names = max(self._records.values(), key=lambda names: sum(" " in e for e in names), default=[])
        texts = _options(tree, tree.find(action.target) or 0) if action.name == "select_option" else names
        return _retype(step, chance.choice(texts or [action.text]))


def _options(tree: Tree, line: int) -> list[str]:
    options = (tree.nodes[each] for each in tree.descendants(line))
    return [
        e.name for e in options if e.role == "option" and e.name[:1].isalnum() and "selected" not in e.states
    ]


def _kind_of(url: str) -> str:
    """Up to its first id."""
    path = url_outline(url).partition("?")[0]
    return "".join(path.partition("*")[:2])


def _is_sound(path: StepPath) -> bool:
    is_whole = [step.number for step in path] == list(range(len(path)))
    return is_whole and not any(step.observation.error or step.observation.blocked for step in path)


def _shorten(route: StepPath) -> StepPath:
    """Leave out the steps that led to a control which an earlier page has too."""
    if len(route) < 2 or not (action := route[-1].action):
        return route
    for at, step in enumerate(route[:-1]):
        if action.target and (
            same := for_another_visit(action, route[-1].observation.parsed, step.observation.parsed)
        ):
            return (*_shorten(route[:at]), replace(step, action=same))
    return (*_shorten(route[:-1]), route[-1])


def _facts_in(tree: Tree) -> Iterator[tuple[str, str]]:
    """Yield each label and the short text after it. A label is a term, a row's header, or ends in a colon."""
    named = [node for node in tree.nodes[1:] if node.name.strip()]
    for label, value in pairwise(next(twins) for _, twins in groupby(named, lambda node: node.name)):
        is_a_label = label.role in ("term", "rowheader") or label.name.endswith(":")
        is_short = len(label.name) < 30 and len(value.name) < 60
        if is_a_label and is_short and (words := outline(label.name).strip()):
            yield words, value.name


def _retype(step: Step, text: str) -> Step:
    assert step.action
    entered = {"press_enter": True} if step.action.get("press_enter") else {}
    return Step(0, step.observation, make_action(step.action.name, step.action.target, text, **entered))


def _repeat(step: Step, tree: Tree) -> Action | None:
    """Return a step's action for the same element or, in another record's page, for its namesake."""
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


def _open_record(name: str, tree: Tree) -> Action | None:
    links = (e for e, n in zip(tree.ids, tree.nodes, strict=True) if e and (n.role, n.name) == ("link", name))
    return make_action("click", link) if (link := next(links, None)) else None


def _label_of(step: Step) -> str:
    """Name a step's control in lower case and without numbers, so that a goal's only names are its values."""
    tree = step.observation.parsed
    line = tree.find(step.action.target) if step.action else None
    name = "" if line is None else tree.nodes[line].name or layout_of(tree).labels[line]
    return " ".join(re.findall(r"[^\W\d]+", name.lower())[:5])


def _join_words(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
