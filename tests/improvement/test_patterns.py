"""Task patterns, on a small site that they were not written for."""

import asyncio
from random import Random
from types import SimpleNamespace

from foreclick import Context, Observation, parse_action
from foreclick.core.types import Step
from foreclick.taskgen.scripts import Solver
from foreclick.taskgen.survey import Survey

BOOKS = ("Red Rain", "Salt Roads", "Old Maps", "Thin Ice")
SEARCH = "\n\t[1] searchbox 'Catalogue'"


def page(title, path, body=""):
    return Observation(f"RootWebArea {title!r}, url='http://library.test{path}'{SEARCH}{body}")


def shelf(books):
    links = (f"\n\t[{10 + BOOKS.index(e)}] link {e!r}, url='/book/{BOOKS.index(e)}'" for e in books)
    return page("Shelf", "/", "".join(links))


def book(name):
    body = "\n\t[20] button 'Reserve'\n\t[21] textbox 'Review'\n\t[22] button 'Send'"
    facts = "\n\t[23] term 'Year'\n\t[24] definition '1984'\n\t[25] term 'Pages'\n\t[26] definition '312'"
    return page(name, f"/book/{BOOKS.index(name)}", body + facts)


def played(choose, goal):
    steps, seen = [], shelf(BOOKS[:1])
    while not steps or steps[-1].action.target:
        action = asyncio.run(choose(Context(goal, tuple(e.action for e in steps), seen, tuple(steps))))
        steps.append(Step(len(steps), seen, action))
        if action.target == "1":
            seen = shelf([each for each in BOOKS if each == action.text])
        elif (target := seen.target_of(action)) and target.role == "link":
            seen = book(target.name)
    return [each.action.text or each.action.target for each in steps]


def test_a_pattern_is_what_a_page_offers_and_runs_on_other_records():
    paths = [
        (Step(0, shelf(BOOKS), parse_action(f"click('{10 + at}')")), Step(1, book(name), None))
        for at, name in enumerate(BOOKS)
    ]
    patterns = [variants[0] for variants in Survey(paths).patterns(Random(0))]
    assert {each.kind.strip() for each in patterns} == {
        *("book", "book reserve", "book review send", "book year", "book pages")
    }
    twice = next(each for each in patterns if len(each.records) == 2)
    assert all(f'"{name}"' in twice.goal for name in twice.records)
    steps = [(name, str(10 + BOOKS.index(name)), "20") for name in twice.records]
    solver = Solver(twice.script, episode := SimpleNamespace())

    async def solve(context):
        episode.context = context
        return await solver.act(context)

    assert played(solve, twice.goal) == [*steps[0], *steps[1], None]
