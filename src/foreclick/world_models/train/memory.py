"""Training `memory`: remember every branch, then learn how far to trust what is recalled."""

import random
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from foreclick.core.arrays import read_arrays, write_arrays
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.types import Split
from foreclick.datasets.graph import branches, effect_along
from foreclick.datasets.privacy import MaskedStore, Privacy
from foreclick.datasets.splits import places
from foreclick.store import Edge, StoreFolder
from foreclick.world_models.card import WorldCard
from foreclick.world_models.general import guess, without_effect
from foreclick.world_models.general.forest import Rater
from foreclick.world_models.memory import MASKING, Memory
from foreclick.world_models.memory.entries import MemoryEntries, deployment_of
from foreclick.world_models.memory.learning import Learnt, learn, recall_of
from foreclick.world_models.memory.placeholders import PlaceholderFinder
from foreclick.world_models.memory.recall import SIGNATURE_WIDTH, Neighbour, Recall
from foreclick.world_models.memory.support import Support
from foreclick.world_models.train.rehearsal import Examples, TrainingCase, cases, fit_rater

_LEAST_REHEARSED, _MOST_REHEARSED = 500, 3000
_FORGETTING = {"state": 0.5, "page": 0.5}
_SHARE_OF_REPEATS = 0.15
_TREES = 80
_BRANCHES_A_CHECKPOINT = 1000


def train_memory(store: StoreFolder, edges: list[Edge], out: Path, split: Split, privacy: Privacy) -> None:
    """Train a memory model into `out`. It holds none of the values that `privacy` knows."""
    remembered = sorted((branch.edge for branch in branches(edges)), key=_page_order)
    checkpoints, finder = out / "remembering.partial", PlaceholderFinder(privacy.scan)
    with MaskedStore(store.folder, privacy, keeps_personal=True) as source:
        recall = _remember_all(source, remembered, checkpoints, finder)
        rater = _fit_own_rater(source, edges, recall, remembered, split.seed, finder=finder)
    Memory(recall, rater, MASKING).save(out, split, places(edges, "page", "site"))
    shutil.rmtree(checkpoints)


def fit_memories(
    store: StoreFolder, parts: Sequence[list[Edge]], seed: int, most_rehearsed: int
) -> Iterator[Memory]:
    """Fit one model on each list of edges, reading shared edges once. They are not masked: never save one."""
    remembered = [[branch.edge for branch in branches(edges)] for edges in parts]
    distinct = sorted({edge for edges in remembered for edge in edges}, key=_page_order)
    noticed = {edge: _remember(store, edge) for edge in progress(distinct, "Remembering actions")}
    for edges, kept in zip(parts, remembered, strict=True):
        recall = recall_of([noticed[edge] for edge in kept])
        yield Memory(recall, _fit_own_rater(store, edges, recall, kept, seed, most_rehearsed))


def _page_order(edge: Edge) -> tuple[str, str]:
    """States of one page share their lines and their outcomes, so together they parse faster."""
    return edge.site, edge.page


def _remember_all(
    store: StoreFolder, edges: list[Edge], checkpoints: Path, finder: PlaceholderFinder
) -> Recall:
    """Each batch is saved under a digest of its content, so a second run picks up where the first stopped."""
    signatures = np.empty((len(edges), SIGNATURE_WIDTH), np.uint32)

    def remember_from(start: int) -> MemoryEntries:
        batch = edges[start : start + _BRANCHES_A_CHECKPOINT]
        name = digest(WorldCard.newest_version(), MASKING, *batch)
        part = _remember_batch(store, batch, checkpoints / f"{name}.npz", finder)
        signatures[start : start + len(batch)] = part.signatures
        return part.recollections

    starts = progress(range(0, len(edges), _BRANCHES_A_CHECKPOINT), "Remembering, thousands of actions")
    return Recall(MemoryEntries.joined(map(remember_from, starts)), signatures)


def _remember_batch(
    store: StoreFolder, edges: list[Edge], checkpoint: Path, finder: PlaceholderFinder
) -> Recall:
    with suppress(ForeclickError):  # It is not there yet, or a power cut damaged it.
        return read_arrays(checkpoint, Recall.from_arrays)
    recall = recall_of([_remember(store, edge, finder) for edge in edges])
    write_arrays(checkpoint, recall.as_arrays())
    return recall


def _remember(store: StoreFolder, edge: Edge, finder: PlaceholderFinder | None = None) -> Learnt:
    transition = store.transition(edge)
    effect = effect_along(edge, transition.before.parsed, transition.after.parsed)
    return learn(transition, digest(edge.site)[:8], edge.state, effect, finder)


def _fit_own_rater(
    store: StoreFolder,
    edges: list[Edge],
    recall: Recall,
    remembered: list[Edge],
    seed: int,
    most: int = _MOST_REHEARSED,
    finder: PlaceholderFinder | None = None,
) -> Rater | None:
    if len(remembered) < _LEAST_REHEARSED:
        return None
    chance = random.Random(seed)
    chosen = with_repeats(chance.sample(remembered, min(len(remembered), most)), edges, chance)
    rehearsed = cases(store, progress(chosen, "Rehearsing actions"), remembered, chance)
    look_up, examples = forgetful(recall, remembered, chance, finder), []
    for case in rehearsed:
        context, action = case.transition.context, case.transition.action
        if not without_effect(context, action) and (neighbours := look_up(case)):
            support = Support(guess(context, action), neighbours, deployment_of(context.observation))
            examples.append(Examples(support.rows(), case.labels(support.facts, support.guesses.obvious)))
    return fit_rater(examples, _TREES, seed)


def with_repeats(chosen: list[Edge], edges: list[Edge], chance: random.Random) -> list[Edge]:
    """Add other records of some of the chosen actions, which show how far an action repeats itself."""
    moves = {(edge.state, edge.move): edge for edge in chosen}
    others = {key: edge for edge in sorted(edges) if moves.get(key := (edge.state, edge.move), edge) != edge}
    repeats = chance.sample(list(others.values()), min(len(others), int(_SHARE_OF_REPEATS * len(chosen))))
    return sorted((*chosen, *repeats), key=_page_order)


def forgetful(
    recall: Recall, remembered: list[Edge], chance: random.Random, finder: PlaceholderFinder | None = None
) -> Callable[[TrainingCase], list[Neighbour]]:
    """Return a look-up that forgets a remembered case's state or page. `remembered` has each entry's edge."""
    keys = {scope: np.array([hash(getattr(edge, scope)) for edge in remembered]) for scope in _FORGETTING}
    own = set(remembered)

    def look_up(case: TrainingCase) -> list[Neighbour]:
        [scope] = chance.choices(list(_FORGETTING), list(_FORGETTING.values()))
        forgotten = (keys[scope] == hash(getattr(case.edge, scope))) & (case.edge in own)
        return recall.look_up(case.transition.context, case.transition.action, finder, forgotten)

    return look_up
