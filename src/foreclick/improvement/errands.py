"""What the explorer did on one record, as something that can be done on any other of its kind."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, groupby, pairwise, zip_longest
from random import Random

from foreclick.agents.small.pages import layout_of, outline, url_outline
from foreclick.core.actions import Action
from foreclick.core.elements import for_another_visit, with_other_ids
from foreclick.core.grammar import make_action
from foreclick.core.tree import FIELD_ROLES, Node, Tree
from foreclick.core.types import Context, Step

Path = Sequence[Step]

_LONGEST, _RETYPINGS = 10, 30
_FEWEST_RECORDS, _FACTS_OF_A_KIND, _SEARCHES_TRIED = 4, 6, 3
_SETTING = ("fill", "select_option")
_SEARCHING = re.compile(r"search|find|query|such|cherch|busca", re.IGNORECASE)


@dataclass(frozen=True)
class Errand:
    """Follow `route`. If it ends in a field, search there for `subject`, and open that. Then do `deeds`."""

    route: Path
    subject: str = ""
    deeds: Path = ()
    fact: str = ""  # The label of what is answered.
    field: tuple[Tree, str] | None = None

    @property
    def kind(self) -> str:
        return " ".join((*(f"{e.action and e.action.name} {_called(e)}" for e in self.deeds), self.fact))

    @property
    def typed(self) -> list[str]:
        return [step.action.text for step in self.deeds if step.action and step.action.name in _SETTING]

    @property
    def goal(self) -> str:
        if self.fact:
            return f'What is the {self.fact} of "{self.subject}"?'
        if not self.deeds:
            return f'Open the page "{self.subject}".'
        deeds = ", ".join(filter(None, map(_told, self.deeds)))
        return f'For "{self.subject}", {deeds}.' if self.subject else f"{deeds[:1].upper()}{deeds[1:]}."

    async def act(self, context: Context) -> Action:
        """It gives up where a page lacks what it needs."""
        tree, done = context.observation.parsed, len(context.history)
        steps: list[Action | None] = [_again(step, tree) for step in self.route]
        if self.field:
            typing = make_action("fill", self.field[1], self.subject, press_enter=True)
            steps += [for_another_visit(typing, self.field[0], tree), _opening(self.subject, tree)]
        steps += [_again(step, tree) for step in self.deeds]
        answer = dict(facts_in(tree)).get(self.fact)
        steps.append(make_action("stop", answer or "") if answer or not self.fact else None)
        return steps[done] or make_action("report_infeasible", "It is not there.")


class Survey:
    """A site, as far as the explorer's paths show it."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = sorted(filter(_is_sound, paths), key=len)
        self._names: dict[str, dict[str, None]] = defaultdict(dict)
        self._fields: dict[tuple[str, str], tuple[Path, tuple[Tree, str]]] = {}
        for path in self._paths:
            for at, step in enumerate(path):
                self._note(path[:at], step.observation.parsed)

    def errands(self, chance: Random) -> Iterator[list[Errand]]:
        """Each with the ways to try it. Kinds take turns, and those that type most come first."""
        kinds: dict[tuple[str, str], Errand] = {}
        for path in self._paths:
            for place, errand in self._errands_in(path):
                kinds.setdefault((place, errand.kind), errand)
        ordered = sorted(kinds.items(), key=lambda each: -len(each[1].typed))
        instances = (self._instances(place, errand, chance) for (place, _), errand in ordered)
        return filter(None, chain.from_iterable(zip_longest(*instances)))

    def _note(self, route: Path, tree: Tree) -> None:
        for line, node in enumerate(tree.nodes):
            if node.role == "link" and "*" in (kind := _kind_of(node.url)) and 2 < len(node.name) < 90:
                self._names[kind].setdefault(node.name)
            is_a_search = node.role == "searchbox" or (
                node.role in FIELD_ROLES and _SEARCHING.search(node.name)
            )
            if is_a_search and (identifier := tree.ids[line]):
                key = node.name, _kind_of(tree.address) if route else ""
                if key not in self._fields:
                    self._fields[key] = _shortened(route), (tree, identifier)

    def _errands_in(self, path: Path) -> Iterator[tuple[str, Errand]]:
        """Each with the kind of the record that it is about, if any."""
        anchors = [at for at in range(1, len(path)) if self._subject_at(path, at)]
        at = anchors[-1] if anchors else 0
        place = _kind_of(path[at].observation.parsed.address) if anchors else ""
        errand = (
            Errand(path[:at], self._subject_at(path, at), path[at:-1])
            if anchors
            else Errand((), "", _shortened(path[:-1]))
        )
        if any(one == other for one, other in pairwise(map(_told, errand.deeds))):
            return
        if not errand.deeds:
            yield place, errand
            labels = list(dict(facts_in(path[-1].observation.parsed)))[:_FACTS_OF_A_KIND]
            yield from ((place, replace(errand, fact=label)) for label in labels)
        elif _is_one_submission(errand.deeds) and (errand.typed or anchors):
            yield place, errand

    def _subject_at(self, path: Path, at: int) -> str:
        """The name of the link that led here, if it is one of many and the page bears that name."""
        link, tree = _target(path[at - 1]), path[at].observation.parsed
        if not (
            link and link.role == "link" and len(self._names.get(_kind_of(link.url), ())) >= _FEWEST_RECORDS
        ):
            return ""
        titles = (tree.title, *(node.name for node in tree.nodes if node.role == "heading"))
        return link.name if len(link.name) > 2 and any(link.name in each for each in titles) else ""

    def _instances(self, place: str, errand: Errand, chance: Random) -> Iterator[list[Errand]]:
        fields = sorted(self._fields.values(), key=lambda each: len(each[0]))[:_SEARCHES_TRIED]
        searched = [replace(errand, route=route, field=field) for route, field in fields if errand.subject]
        yield [*searched, errand]
        subjects = [each for each in self._names.get(place, ()) if each != errand.subject and searched]
        if not errand.subject and self._names:
            subjects = [""] * _RETYPINGS
        for subject in chance.sample(subjects, len(subjects)):
            deeds = [self._retyped(each, chance) for each in errand.deeds]
            yield [replace(each, subject=subject, deeds=deeds) for each in searched or [errand]]

    def _retyped(self, step: Step, chance: Random) -> Step:
        """With another choice, or with one of the site's own names, which its fields tend to accept."""
        action, tree = step.action, step.observation.parsed
        if not action or (line := tree.find(action.target)) is None or action.name not in _SETTING:
            return step
        if action.name == "select_option":
            options = (tree.nodes[each] for each in tree.descendants(line))
            labels = [each.name for each in options if each.role == "option" and each.name[:1].isalnum()]
            return replace(
                step, action=make_action(action.name, action.target, chance.choice(labels or [action.text]))
            )
        if re.search(r"[@\d]", action.text):
            return step
        pool = max(self._names.values(), key=lambda names: sum(" " in each for each in names))
        name = chance.choice(list(pool)).replace('"', "")
        return replace(
            step, action=make_action("fill", action.target, name, press_enter=bool(action.get("press_enter")))
        )


def facts_in(tree: Tree) -> Iterator[tuple[str, str]]:
    """Short texts that follow a term, a row's header or a colon."""
    named = [node for node in tree.nodes[1:] if node.name.strip()]
    for label, value in pairwise(next(twins) for _, twins in groupby(named, lambda node: node.name)):
        is_a_label = label.role in ("term", "rowheader") or label.name.endswith(":")
        if (
            is_a_label
            and len(label.name) < 30
            and len(value.name) < 60
            and (words := outline(label.name).strip())
        ):
            yield words, value.name


def _kind_of(url: str) -> str:
    """Up to its first id."""
    path = url_outline(url).partition("?")[0]
    return "".join(path.partition("*")[:2])


def _is_sound(path: Path) -> bool:
    is_whole = [step.number for step in path] == list(range(len(path))) and path[-1].action is None
    has_failed = any(step.observation.error or step.observation.blocked for step in path)
    return is_whole and 1 < len(path) <= _LONGEST and not has_failed


def _shortened(route: Path) -> Path:
    """The explorer may have used, on some far page, a control that the first page has too."""
    for at, step in reversed(list(enumerate(route))):
        is_on_the_way = not any(each.action and each.action.name in _SETTING for each in route[:at])
        if (
            is_on_the_way
            and step.action
            and step.action.target
            and for_another_visit(step.action, step.observation.parsed, route[0].observation.parsed)
        ):
            return route[at:]
    return route


def _target(step: Step) -> Node | None:
    return step.observation.target_of(step.action) if step.action else None


def _is_one_submission(deeds: Path) -> bool:
    """Fields are set only just before the last deed, which sends them."""
    after_typing = list(dropwhile(lambda each: not (each.action and each.action.name in _SETTING), deeds))
    pages = {each.observation.parsed.page for each in after_typing}
    return _submits(deeds[-1]) and len(pages) < 2 and not any(map(_submits, after_typing[:-1]))


def _submits(step: Step) -> bool:
    is_a_key = step.action and (step.action.name == "press" or step.action.get("press_enter"))
    return bool(is_a_key or ((target := _target(step)) and target.role == "button"))


def _called(step: Step) -> str:
    """In lower case and without numbers, so that a goal's only names are its values."""
    tree = step.observation.parsed
    line = tree.find(step.action.target) if step.action else None
    name = "" if line is None else tree.nodes[line].name or layout_of(tree).labels[line]
    return " ".join(re.findall(r"[^\W\d]+", name.lower())[:5])


def _told(step: Step) -> str:
    if step.action and step.action.name in _SETTING:
        return f'set {_called(step) or "the field"} to "{step.action.text}"'
    return "submit" if step.action and step.action.name == "press" else _called(step)


def _again(step: Step, tree: Tree) -> Action | None:
    """On the same element or, in another record's page, on the first that is called the same."""
    if not step.action:
        return None
    if same := for_another_visit(step.action, step.observation.parsed, tree):
        return same
    old = _target(step)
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
        if e and node.role == "link" and node.name == name
    )
    return make_action("click", link) if (link := next(links, None)) else None
