"""A viewer as a user starts it, and a store in which every text is markup."""

import subprocess
import sys
from contextlib import contextmanager

from foreclick import Change, Changes, parse_action
from foreclick.core.types import (
    Candidate,
    Cost,
    Decision,
    Observation,
    Prediction,
    Ranking,
    Step,
    Trajectory,
)
from foreclick.store import StoreFolder

MARKUP = '</title></script></pre>"><img src=x onerror=alert(1)><b class=injected>{{7*7}}'


@contextmanager
def serving(store, *flags):
    command = [sys.executable, "-m", "foreclick", "view", store, "--port", "0", "--no-open", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield url
        finally:
            process.terminate()
            _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors, errors
    assert process.returncode == 0


def marked_up(element):
    """Two of these, for the elements 1 and 2, make a decision point."""

    def page(title):
        lines = [
            f"RootWebArea {f'{title} {MARKUP}'!r}, url={f'http://odd.test/{title}{MARKUP}'!r}",
            f"\t[1] link {MARKUP!r}, url='javascript:alert(1)'",
            f"\t[2] textbox {MARKUP!r} value={MARKUP!r}",
            f"\t[3] heading {f'{title} {MARKUP}'!r}",
        ]
        row = Change(table=MARKUP, before={MARKUP: "old"}, after={MARKUP: MARKUP})
        changes = Changes.of([row, Change(table="", file=MARKUP, before=None, after={"text": MARKUP})])
        return Observation("\n".join(lines), error=MARKUP * (title != "start"), changes=changes)

    actions = [parse_action("click('1')"), parse_action(f"fill('2', {MARKUP!r})")]
    candidates = tuple(Candidate(each, MARKUP, Prediction(MARKUP)) for each in actions)
    ranking = Ranking((element == 1, element == 2), (MARKUP,))
    decision = Decision(candidates, element - 1, ranking, {"policy": Cost(1234, 56, 0.5, 2.0)}, MARKUP)
    steps = (
        Step(0, page("start"), actions[element - 1], MARKUP, decision),
        Step(1, page(f"end{element}"), None),
    )
    return Trajectory(f"{element} {MARKUP}", MARKUP, f"Oddity {MARKUP}", steps, 0.0)


def page_of(title, *lines):
    body = "".join(f"\n\t[{at}] {line}" for at, line in enumerate(lines, 1))
    return Observation(f"RootWebArea {title!r}, url='http://shop.test/{title.lower()}'{body}")


HOME = page_of("Home", "link 'Cart'", "link 'Help'", "link 'Sandals'")


def path(goal, *moves, name="", reward=None):
    """`moves` are pages and actions in turn."""
    pairs = zip(moves[::2], [*map(parse_action, moves[1::2]), None], strict=False)
    steps = tuple(Step(at, seen, action) for at, (seen, action) in enumerate(pairs))
    return Trajectory(name, "shop", goal, steps, reward)


def stored(folder, *trajectories):
    with StoreFolder(folder, create=True) as store:
        store.add(trajectories)
    return folder
