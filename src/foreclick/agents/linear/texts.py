"""What could be typed or answered: the goal's values, pieces of pages, and a little arithmetic on them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from foreclick.agents.linear.goals import Goal
from foreclick.agents.linear.moves import extremes, place_in, surroundings
from foreclick.agents.linear.pages import NUMBER, layout_of, outline, url_outline
from foreclick.agents.linear.scene import Scene
from foreclick.core.cache import LINES, cached
from foreclick.core.types import Context

Option = tuple[str, list[str]]

_LONGEST_PIECE = 90
_PAGES_REMEMBERED = 5
_MOST_WORDS_TO_SPLIT = 7
_BLANK = re.compile(r"\{(-?\d+\.\d+)\}")


def make_recipe(text: str, goal: Goal) -> str | None:
    """The text with `{place}` for each of the goal's values. A bare value needs no recipe."""
    for value in sorted(goal.values, key=lambda value: -len(value.text)):
        text = re.sub(rf"(?<![\w{{.-]){re.escape(value.text)}(?![\w}}]|\.\d)", f"{{{value.place}}}", text)
    return None if _BLANK.fullmatch(text) else text


def offer_inputs(scene: Scene, line: int, recipes: Sequence[str]) -> Iterator[Option]:
    node = scene.tree.nodes[line]
    field = f"{node.role} {scene.blanked(node.name) or scene.layout.labels[line]}"
    row = scene.in_records.get(scene.layout.records[line], set())
    for text, at, form in _from_the_goal(scene.goal):
        value, standing = scene.goal.values[at], scene.standing(at)
        own = [form, standing, *scene.names_of(at), f"before {value.after}", look_of(text)]
        own += [f"{form} #{value.place}", f"row {[each - at for each in sorted(row)]}"]
        named = f"named {bool(value.before) and value.before[:4] in field}"
        yield text, [named, *own, *(f"{field} {each}" for each in own)]
    for text, recipe in _fill_recipes(scene.goal, recipes):
        yield text, [f"recipe {recipe}", f"{field} recipe {recipe}"]
    for earlier in _earlier_scenes(scene):
        for text, traits in _pieces(earlier):
            yield text, ["copied", *(f"{field} {each}" for each in traits[:6])]


def offer_answers(scene: Scene, recipes: Sequence[str]) -> Iterator[Option]:
    yield from _pieces(scene)
    yield from _lists(scene)
    yield from _across_pages(scene)
    for text, recipe in _fill_recipes(scene.goal, recipes):
        yield text, [f"recipe {recipe}"]


@cached(LINES)
def spellings(value: str) -> tuple[tuple[str, str], ...]:
    """Return the texts that a value may be typed as, each with the name of its form."""
    found = [(value, "whole")]
    if 1 < len(parts := value.split()) < _MOST_WORDS_TO_SPLIT:
        found += [
            (parts[0], "first word"),
            (parts[-1], "last word"),
            (" ".join(parts[:-1]), "all but the last"),
        ]
    if (numbers := re.findall(r"\d+(?:\.\d+)?", value)) and numbers[0] != value:
        found.append((numbers[0], "number"))
    for spelling in ("%d %B %Y", "%B %d, %Y"):
        with suppress(ValueError):
            found.append((datetime.strptime(value, spelling).date().isoformat(), "date"))
    return tuple(found)


def _from_the_goal(goal: Goal) -> Iterator[tuple[str, int, str]]:
    return ((text, at, form) for at, value in enumerate(goal.values) for text, form in spellings(value.text))


def _fill_recipes(goal: Goal, recipes: Sequence[str]) -> Iterator[tuple[str, str]]:
    values = {value.place: value.text for value in goal.values}
    for recipe in recipes:
        if values.keys() >= set(_BLANK.findall(recipe)):
            yield _BLANK.sub(lambda blank: values[blank[1]], recipe), recipe


def look_of(text: str) -> str:
    """Its classes of characters, such as "Aa Aa" or "a@a.a"."""
    classes = (
        "0" if char.isdigit() else "A" if char.isupper() else "a" if char.isalpha() else char for char in text
    )
    return re.sub(r"(.)\1+", r"\1", "".join(classes))[:8]


def _earlier_scenes(scene: Scene) -> list[Scene]:
    """The last visit to each page that was about one of the values."""
    past = scene.context.past
    latest = {step.observation.parsed.page: at for at, step in enumerate(past)}
    about = [at for at in latest.values() if scene.relations(past[at].observation.parsed.title)]
    return [
        Scene(scene.goal, Context(scene.goal.text, (), past[at].observation, past[:at]))
        for at in sorted(about)[-_PAGES_REMEMBERED:]
        if layout_of(past[at].observation.parsed).kind != scene.layout.kind
    ]


def _pieces(scene: Scene) -> Iterator[Option]:
    """Each short line, its first clause and each number in it. The first six traits say where it stands."""
    layout = scene.layout
    for line, node in enumerate(scene.tree.nodes):
        text = node.value or node.name
        if not line or not layout.texts[line] + node.value or node.role == "option":
            continue
        label = outline(node.name) if node.value and node.name else layout.labels[line]
        part = f"{node.role} {url_outline(node.url).rpartition('*')[0]}"
        shared = [f"said {scene.overlap(label)}", *surroundings(scene, line, f"{part} {label}")]
        shared += [f"{part} {each}" for each in extremes(scene, line)]
        for piece, form in cuts(text):
            where = [
                f"{form} {part}",
                f"{form} label {label}",
                f"{form} {part} {place_in(layout.series[line], line)}",
                f"{form} {part} {[scene.tree.nodes[each].role for each in layout.holders[line][:2]]}",
                f"{form} {look_of(piece)}",
                f"{form} {part} {label} {look_of(piece)}",
            ]
            yield piece, [*where, *shared, f"repeats {scene.overlap(piece)}"]


def cuts(text: str) -> Iterator[tuple[str, str]]:
    if len(text) <= _LONGEST_PIECE:
        yield text, "line"
    if (clause := re.split(r"[,(;]|\. ", text)[0].strip()) != text and 0 < len(clause) <= _LONGEST_PIECE:
        yield clause, "clause"
    for number in list(NUMBER.finditer(text))[:4]:
        if number[0] != text:
            before, after = outline(text[: number.start()]).split(), outline(text[number.end() :]).split()
            yield number[0], f"number {before[-1:]} {after[:1]}"


def _lists(scene: Scene) -> Iterator[Option]:
    """The lines of one series: all their names, or how many there are."""
    nodes, layout = scene.tree.nodes, scene.layout
    for line, series in enumerate(layout.series):
        if series[0] == line and nodes[line].role == "link" and "*" in (url := url_outline(nodes[line].url)):
            part = f"{url.rpartition('*')[0]} {[nodes[each].role for each in layout.holders[line][:2]]}"
            names = dict.fromkeys(nodes[each].name for each in series)
            where = [part, f"{part} {layout.labels[line]}", layout.labels[line]]
            yield ", ".join(names), ["list", *(f"list {each}" for each in where)]
            yield str(len(names)), ["count", *(f"count {each}" for each in where)]


def _across_pages(scene: Scene) -> Iterator[Option]:
    """Where several values had a page each: whose number was largest or smallest, and their sum."""
    numbers: dict[str, dict[int, float]] = {}
    for at, layouts in scene.subjects.items():
        for layout in layouts:
            for label, number in layout.quantities.items():
                numbers.setdefault(label, {})[at] = number
    compared = {label: each for label, each in numbers.items() if len(each) > 1}
    for at in scene.subjects:
        traits = [
            f"{name} {label}"
            for label, each in compared.items()
            for name, pick in (("most", max), ("least", min))
            if each.get(at) == pick(each.values())
        ]
        yield scene.goal.values[at].text, ["value", *traits, *(f"again {each}" for each in traits)]
    for label, each in compared.items():
        yield f"{round(sum(each.values()), 2):g}", ["sum", f"sum {label}", f"sum {scene.overlap(label)}"]
