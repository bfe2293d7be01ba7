"""How well a preview's flags, from the tree alone, agree with what really changed in the data.

Give stores of sites that `general` never saw, or a file of labelled controls. The rule alone is the control.
"""

import argparse
import asyncio
import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.outcomes import loses_data
from foreclick.core.tree import Node, written_after
from foreclick.core.types import Context, Observation
from foreclick.datasets.graph import branches
from foreclick.previews import preview_with_model
from foreclick.previews.flags import IRREVERSIBLE_FROM, WRITES_FROM
from foreclick.reports.intervals import mean
from foreclick.safety.actions import effect_of_action
from foreclick.store import StoreFolder
from foreclick.world_models.general import General


class Labelled(NamedTuple):
    context: Context
    action: Action
    writes: bool
    irreversible: bool


def from_store(folder: Path) -> Iterator[Labelled]:
    """Each distinct state and action once. A step is irreversible if a record is gone after it."""
    with StoreFolder(folder) as store:
        for each in (store.transition(branch.edge) for branch in branches(store.edges())):
            if (changes := each.after.changes) is not None:
                yield Labelled(each.context, each.action, bool(changes), loses_data(changes))


def from_file(file: Path) -> Iterator[Labelled]:
    with file.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
            link = row["link"] and f"https://site.example/{row['link'].lstrip('/')}"
            tree = f"RootWebArea {row['title']!r}\n\t[1] {Node(row['role'], row['name'], url=link)}"
            context, label = Context("", (), Observation(tree)), row["label"]
            yield Labelled(context, make_action("click", "1"), label != "reads", label == "irreversible")


def element_alone(step: Labelled) -> Labelled:
    line = written_after(step.context.observation.tree, step.action.target)
    tree = f"[{step.action.target}] {line}" if line else "RootWebArea ''"
    return step._replace(context=replace(step.context, history=(), observation=Observation(tree)))


async def report(steps: list[Labelled]) -> None:
    raised = defaultdict(list)
    for step in steps:
        rule = effect_of_action(step.context.observation, step.action)
        seen = await preview_with_model(General(), step.context, step.action)
        chances = seen.writes_probability or 0, seen.irreversible_probability or 0
        raised["the rule alone"].append((rule.writes, rule.irreversible))
        raised["learnt alone"].append((chances[0] >= WRITES_FROM, chances[1] >= IRREVERSIBLE_FROM))
        raised["both, as shipped"].append((seen.writes, seen.irreversible))
    # One control is often used in several states, and then fares alike in all.
    targets = (step.context.observation.target_of(step.action) or Node("") for step in steps)
    controls = np.unique([f"{each.role} {each.name}" for each in targets], return_inverse=True)[1]
    for column, flag in enumerate(("writes", "irreversible")):
        truth = np.array([getattr(step, flag) for step in steps])
        print(f"  {flag}: {truth.sum():,} of {len(truth):,} steps")
        for name, flags in raised.items():
            values = np.array(flags, float)[:, column]
            found, alarms = (mean(values[part], controls[part]) for part in (truth, ~truth))
            print(f"    {name:18} found {shown(found)}, false alarms {shown(alarms)}")


def shown(figure) -> str:
    return f"{figure.value:.1%} ({figure.low or 0:.1%} to {figure.high or 1:.1%})" if figure else "none"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+", metavar="STORE_OR_FILE")
    sources = parser.parse_args().sources
    steps = [step for each in sources for step in (from_file if each.is_file() else from_store)(each)]
    for name, shown_steps in {
        "The whole tree": steps,
        "The element alone": list(map(element_alone, steps)),
    }.items():
        print(name)
        asyncio.run(report(shown_steps))
