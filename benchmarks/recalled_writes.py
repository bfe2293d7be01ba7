"""How well a world model says which tables a step changes, on steps that it was not trained on.

Usage: python benchmarks/recalled_writes.py STORE MODEL [--show]

STORE holds episodes from a site that forks, such as those of `foreclick run arena --policy reference`, and
MODEL was trained on an exploration of that site. The first two steps of each template and control are used.
Intervals resample the templates. The control is `general`, which has seen no table of the site.
"""

import argparse
import asyncio
import re
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

import foreclick
from foreclick.core.data_changes import VERBS
from foreclick.core.types import Context
from foreclick.reports.intervals import mean
from foreclick.reports.tables import percent
from foreclick.store import StoreFolder

CLAUSE = re.compile(
    r"In the site's data it (adds|updates|deletes) (?:[\d,]+ )?(?:rows? of (\S+?)|files?)(?: \(|\.$)"
)
MEASURES = ("names a true change", "names all", "names all and no other", "names a false one")
EACH = 2


def template_in(name):
    """An episode is named as in "run/reference/0/cms.view-live.2/cf5efad8"."""
    return name.split("/")[-2].rpartition(".")[0]


def probes(store):
    """Yield the clicks and key presses, each with its site and template."""
    seen = Counter()
    for trajectory in store.trajectories():
        template, steps = template_in(trajectory.name), trajectory.steps
        for at, (step, following) in enumerate(pairwise(steps)):
            after = following.observation
            if (
                not step.action
                or after.changes is None
                or not (target := step.observation.target_of(step.action))
            ):
                continue
            seen[kind := (template, target.role, target.name.partition(" ")[0], bool(after.changes))] += 1
            if seen[kind] <= EACH and (after.changes or target.role == "button"):
                context = Context("", tuple(each.action for each in steps[:at]), step.observation)
                yield trajectory.site, template, context, step.action, after.changes


async def measure(model, cases, show):
    rows = defaultdict(list)
    for site, template, context, action, changes in cases:
        prediction = await model.predict(context, action)
        said = {(e[1], e[2] or "") for claim in prediction.claims if (e := CLAUSE.match(claim.text))}
        true = {(VERBS[each.kind], each.table) for each in changes.counts}
        marks = bool(said & true), said >= true, said == true, bool(said - true)
        for group in (site, "all") if true else ("buttons that change nothing",):
            rows[group].append((template, marks if true else (np.nan, np.nan, np.nan, marks[-1])))
        if show and said != true:
            name = context.observation.target_of(action).name
            print(f"{template} {name!r}: missed {sorted(true - said)}, wrong {sorted(said - true)}")
    for group, found in sorted(rows.items()):
        clusters = np.unique([template for template, _ in found], return_inverse=True)[1]
        cells = (percent(mean(e, clusters), 0) for e in np.array([marks for _, marks in found], float).T)
        print(f"{group:28}{len(found):5}" + "".join(f"{f'{e.text} ({e.interval})':>24}" for e in cells))


async def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("store")
    parser.add_argument("model")
    parser.add_argument("--show", action="store_true", help="Print each step that the model got wrong.")
    given = parser.parse_args()
    with StoreFolder(given.store) as store:
        cases = list(probes(store))
    for name in (given.model, "general"):
        print(f"\n{name[-27:]:28}steps" + "".join(f"{each:>24}" for each in MEASURES))
        await measure(foreclick.load_world_model(name), cases, given.show and name != "general")


if __name__ == "__main__":
    asyncio.run(main())
