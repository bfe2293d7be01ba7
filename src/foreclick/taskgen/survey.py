"""From the explorer's paths to errands: what each kind of page that it reached offers to do."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise, zip_longest
from random import Random

from foreclick.agents.linear.pages import outline, url_outline
from foreclick.agents.linear.progress import SEARCHING, is_a_search
from foreclick.core.elements import for_another_visit
from foreclick.core.grammar import make_action
from foreclick.core.tree import Tree
from foreclick.core.types import Observation, Step
from foreclick.exploration.frontier import StepPath
from foreclick.taskgen.scripts import Errand, facts_in, retyped

_LONGEST_ROUTE, _LARGEST_FORM, _INSTANCES = 4, 6, 40
_FEWEST_RECORDS, _MOST_AT_ONCE = 4, 3
_FACTS_OF_A_KIND, _SEARCHES_TRIED = 6, 2


class Survey:
    def __init__(self, paths: Iterable[StepPath]) -> None:
        self._visits: list[tuple[StepPath, Observation]] = []
        self._typed: dict[str, str] = {}
        addresses: dict[tuple[str, str], set[str]] = defaultdict(set)
        for path in filter(_is_sound, paths):
            for at, step in enumerate(path):
                if len(route := _shortened(path[:at])) <= _LONGEST_ROUTE:
                    self._visits.append((route, step.observation))
                if step.action and step.action.text and (field := step.observation.target_of(step.action)):
                    self._typed[field.name] = step.action.text
                for node in step.observation.parsed.nodes:
                    if (
                        node.role == "link"
                        and "*" in (kind := _kind_of(node.url))
                        and 2 < len(node.name) < 90
                    ):
                        addresses[kind, node.name].add(node.url)
        self._visits.sort(key=lambda visit: len(visit[0]))
        self._records: dict[str, list[str]] = defaultdict(list)
        for (kind, name), urls in addresses.items():
            # A name that leads to many records, such as "Edit", is not one's own.
            self._records[kind] += [name] * (
                len(urls) == 1 and not re.search(r'[?#"]', min(urls)) and '"' not in name
            )

    def errands(self, chance: Random) -> Iterator[list[Errand]]:
        """Each with the ways to try it. Kinds take turns, and the shortest forms come first."""
        kinds: dict[str, tuple[str, Errand]] = {}
        opened: dict[str, set[str]] = defaultdict(set)
        for route, seen in self._visits:
            for place, errand in self._errands_at(route, seen):
                kinds.setdefault(errand.kind, (place, errand))
                opened[place].update(errand.records)
        # A link may lead to a page that a mirror lacks, so records that were opened are the safer choice.
        usable = {
            place: sorted(names) if len(names) >= _FEWEST_RECORDS else self._records[place]
            for place, names in opened.items()
        }
        ordered = sorted(kinds.values(), key=lambda each: (not each[1].typed, len(each[1].deeds)))
        instances = (self._instances(errand, usable[place], chance) for place, errand in ordered)
        return filter(None, chain.from_iterable(zip_longest(*instances)))

    def _errands_at(self, route: StepPath, seen: Observation) -> Iterator[tuple[str, Errand]]:
        """Each with the kind of the record that it is about, if any."""
        pages = [*(step.observation.parsed for step in route), seen.parsed]
        opened = [
            (at + 1, name) for at, step in enumerate(route) if (name := self._opens(step, pages[at + 1]))
        ]
        start, name = opened[-1] if opened else (0, "")
        place = _kind_of(pages[start].address) if name else ""
        noun = " ".join(re.findall(r"[^\W\d]+", place)[-1:])
        here = Errand(route[:start], (name,) if name else (), route[start:], noun=noun)
        is_elsewhere = "*" in (kind := _kind_of(seen.parsed.address)) and kind != place
        stays = any(one.page == other.page for one, other in pairwise(pages[start:][-2:]))
        if here.deeds and (is_elsewhere or stays or here.typed or (name and len(here.deeds) > 1)):
            return
        for form in self._forms(seen):
            if name or len(form) > 1:
                yield place, replace(here, deeds=[*here.deeds, *form])
        if name and not here.deeds:
            yield place, here
            yield from (
                (place, replace(here, fact=e)) for e in list(dict(facts_in(seen.parsed)))[:_FACTS_OF_A_KIND]
            )
            yield from ((place, replace(here, deeds=[step])) for step in self._repeated_links(seen))

    def _opens(self, step: Step, tree: Tree) -> str:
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

    def _instances(self, errand: Errand, names: list[str], chance: Random) -> Iterator[list[Errand]]:
        searched = [replace(errand, route=each, searches=True) for each in self._searches() if errand.records]
        yield [*searched, errand]
        for number in range(_INSTANCES if searched or errand.typed else 0):
            count = 1 + number % _MOST_AT_ONCE if errand.deeds and not errand.typed else 1
            records = tuple(chance.sample(names, count)) if searched else errand.records
            deeds = [self._varied(step, chance) for step in errand.deeds]
            yield [replace(each, records=records, deeds=deeds) for each in searched or [errand]]

    def _varied(self, step: Step, chance: Random) -> Step:
        """With another choice, or with one of the site's own names, which its fields tend to accept."""
        action, tree = step.action, step.observation.parsed
        if not (action and action.text) or re.search(r"[@\d]", action.text):
            return step
        names = max(self._records.values(), key=lambda names: sum(" " in e for e in names), default=[])
        texts = _options(tree, tree.find(action.target) or 0) if action.name == "select_option" else names
        return retyped(step, chance.choice(texts or [action.text]))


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


def _shortened(route: StepPath) -> StepPath:
    """Without the steps that led to a control which an earlier page has too."""
    if len(route) < 2 or not (action := route[-1].action):
        return route
    for at, step in enumerate(route[:-1]):
        if action.target and (
            same := for_another_visit(action, route[-1].observation.parsed, step.observation.parsed)
        ):
            return (*_shortened(route[:at]), replace(step, action=same))
    return (*_shortened(route[:-1]), route[-1])
