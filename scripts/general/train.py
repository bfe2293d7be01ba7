"""Train the `general` world model from the stores in a folder, and write it into the package.

The raters must learn how far the network can be trusted on a site that it never saw. So they are shown, for
each app, the answers of a network that was fitted without that app.
"""

import argparse
import csv
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fit_network import Lesson, fit_network, word_meanings

from foreclick.arena.catalogue import SITES
from foreclick.core.arrays import write_arrays
from foreclick.core.changes import effect_of
from foreclick.core.grammar import make_action
from foreclick.core.progress import progress
from foreclick.core.tree import Node
from foreclick.core.types import Context, Observation
from foreclick.datasets.graph import branches
from foreclick.store import StoreFolder
from foreclick.world_models.general import FILE, Weights, without_effect
from foreclick.world_models.general.cues import Cue
from foreclick.world_models.general.guesses import Guesses
from foreclick.world_models.general.network import FLAGS, OUTCOMES, Embedding, read
from foreclick.world_models.general.situation import ActionSituation, label_words
from foreclick.world_models.memory.entries import deployment_of
from foreclick.world_models.memory.learning import learn, recall_of
from foreclick.world_models.memory.recall import Neighbour
from foreclick.world_models.memory.support import Support
from foreclick.world_models.train.memory import forgetful, with_repeats
from foreclick.world_models.train.rehearsal import Examples, TrainingCase, cases, fit_rater

HELD_OUT = ("redmine", "helpdesk", "postfixadmin", "mediawiki")
CONTROLS = Path(__file__).with_name("controls.tsv")
FOLDS, TREES, REHEARSED_OF_A_STORE, USES_IN_FULL = 4, 160, 650, 10
WRITES, IRREVERSIBLE = FLAGS
WEIGHT_OF_A_CONTROL = 1.5


class Sample(NamedTuple):
    """`neighbours` is None for one that only the network learns from. `alike` counts its control's uses."""

    app: str
    case: TrainingCase
    situation: ActionSituation
    neighbours: list[Neighbour] | None
    alike: int


def samples_of(folder: Path, left_out: set[str], chance: random.Random) -> Iterator[Sample]:
    with StoreFolder(folder) as store:
        edges = [edge for edge in store.edges() if app_of(edge.site) not in left_out]
        remembered = sorted(
            (branch.edge for branch in branches(edges)), key=lambda edge: (edge.site, edge.page)
        )
        learnt = []
        for edge in progress(remembered, f"Reading {folder.name}"):
            each = store.transition(edge)
            learnt.append(
                learn(each, edge.site, edge.state, effect_of(each.before.parsed, each.after.parsed))
            )
        print(f"{folder.name}: {len(remembered):,} distinct transitions", flush=True)
        uses = Counter(use_of(entry.cue) for entry, _ in learnt)
        look_up = forgetful(recall_of(learnt), remembered, chance)
        for case in cases(store, with_repeats(remembered, edges, chance), remembered, chance):
            context, action, found = case.transition.context, case.transition.action, None
            if without_effect(context, action):
                continue
            if chance.random() < REHEARSED_OF_A_STORE / len(remembered):
                share = chance.choice([1, 1, 0.3])  # A user's memory is often small.
                found = [each for each in look_up(case) if chance.random() < share]
            situation = ActionSituation(context, action)
            yield Sample(app_of(case.edge.site), case, situation, found, uses[use_of(situation.cue)] or 1)


def use_of(cue: Cue) -> tuple[str, str]:
    return cue.family, cue.name


def app_of(site: str) -> str:
    return SITES[site][0] if site in SITES else site


def labelled_controls(file: Path) -> Iterator[tuple[str, str, Node, str]]:
    """Yield the label, the kind of site, the element and the page's title of each row."""
    with file.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
            yield row["label"], row["site"], Node(row["role"], row["name"], url=row["link"]), row["title"]


def alone(element: Node, title: str | None) -> str:
    """A tree with only this element, whose id is 1."""
    element = element._replace(url=element.url and f"https://site.example/{element.url.lstrip('/')}")
    return f"[1] {element}" if title is None else f"RootWebArea {title!r}\n\t[1] {element}"


def lessons_of_controls(meanings: Embedding) -> Iterator[Lesson]:
    """The corpus has no bank and no airline, so a model wrote and labelled controls of such sites."""
    for label, site, element, title in labelled_controls(CONTROLS):
        labels = np.full(len(OUTCOMES), np.nan, np.float32)
        labels[FLAGS] = label != "reads", label == "irreversible"
        for tree in (alone(element, title), alone(element._replace(url=""), None)):
            situation = ActionSituation(Context("", (), Observation(tree)), make_action("click", "1"))
            yield from (Lesson(site, each, labels, WEIGHT_OF_A_CONTROL) for each in read(situation, meanings))


def lessons_of_sample(sample: Sample, meanings: Embedding, weight: float) -> list[Lesson]:
    labels = np.array([sample.case.holds(fact) for fact in OUTCOMES], np.float32)
    # Of a word that is on the page already, there is nothing to learn.
    labels[
        [fact.kind == "shows" and sample.situation.page.count(fact.text[1:-1]) > 0 for fact in OUTCOMES]
    ] = np.nan
    changes = sample.case.transition.after.changes
    if changes and sample.situation.rule.kind in ("reads", "doubt") and sample.situation.destination:
        # Some apps note each visit, which says nothing of what links do elsewhere.
        labels[[fact.kind in ("flag", "data") for fact in OUTCOMES]] = np.nan
    if labels[WRITES] == 1 and sample.situation.rule.kind == "commits":  # The data cannot show that.
        labels[IRREVERSIBLE] = 1
    flags = np.where(np.isin(np.arange(len(labels)), FLAGS), labels, np.nan).astype(np.float32)
    readings = zip(read(sample.situation, meanings), (labels, flags), strict=True)
    return [Lesson(sample.app, reading, known, weight) for reading, known in readings]


def train(data: Path, left_out: set[str]) -> Weights:
    chance = random.Random(0)
    stores = sorted(each.parent for each in data.glob("*/store.sqlite"))
    samples = [each for store in stores for each in samples_of(store, left_out, chance)]
    sizes = Counter(each.app for each in samples)
    print(f"{len(samples):,} samples: {dict(sizes)}")
    # It is variety that teaches. So a small app counts for more than its share, and a much used control less.
    weights = [
        min(len(samples) / len(sizes) / sizes[each.app], 4) ** 0.5 * min(USES_IN_FULL / each.alike, 1) ** 0.5
        for each in samples
    ]

    names = [(each.app, each.situation.cue.name) for each in samples]
    said = Counter(word for _, word in {(app, word) for app, name in names for word in label_words(name)})
    common = [word for word, apps in said.items() if apps > 2 and word.isascii()]
    written = [word for _, _, element, _ in labelled_controls(CONTROLS) for word in label_words(element.name)]
    meanings = word_meanings([*common, *written], data / "words.npz")
    controls = list(lessons_of_controls(meanings))
    lessons = [
        lessons_of_sample(each, meanings, weight) for each, weight in zip(samples, weights, strict=True)
    ]

    fold_of = {app: rank % FOLDS for rank, (app, _) in enumerate(sizes.most_common())}
    networks = [
        fit_network(
            [*controls, *(e for pair in lessons for e in pair if fold_of[e.source] != fold)], meanings
        )
        for fold in progress(range(FOLDS + 1), "Fitting networks")
    ]
    general, recalled = [], []
    for sample, (whole, element) in zip(progress(samples, "Rehearsing"), lessons, strict=True):
        if sample.neighbours is None:
            continue
        chances = networks[fold_of[sample.app]].chances((whole.reading, element.reading))
        guesses, case = Guesses(sample.situation, chances), sample.case
        if sample.neighbours:
            support = Support(guesses, sample.neighbours, deployment_of(case.transition.before))
            recalled.append(Examples(support.rows(), case.labels(support.facts, guesses.obvious)))
        labels = (
            recalled[-1].labels[: len(guesses.facts)]
            if sample.neighbours
            else case.labels(guesses.facts, guesses.obvious)
        )
        general.append(Examples(guesses.rows(guesses.facts), labels))
    return Weights(networks[-1], fit_rater(general, TREES, 0), fit_rater(recalled, TREES, 0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of stores")
    parser.add_argument(
        "--without", nargs="*", default=[], metavar="APP", help="more apps to leave out, for tuning"
    )
    asked = parser.parse_args()
    write_arrays(FILE, train(asked.data, {*HELD_OUT, *asked.without}).as_arrays())
    print(f"Wrote {FILE}, of {FILE.stat().st_size / 1e6:.1f} MB.")
