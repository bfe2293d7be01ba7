"""Training the default world model: remember every branch, then learn from the reward what to say."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from foreclick.core.arrays import read_arrays, write_arrays
from foreclick.core.changes import new_phrases
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.text import clip, digest
from foreclick.core.types import Split
from foreclick.datasets.graph import branches, effect_along
from foreclick.datasets.privacy import MaskedStore, Privacy
from foreclick.datasets.splits import places
from foreclick.store import Edge, StoreFolder
from foreclick.world_models.card import WorldCard
from foreclick.world_models.memory import MASKING, Memory
from foreclick.world_models.memory.cues import TEXT_CHARS, extract_cue
from foreclick.world_models.memory.placeholders import UNKNOWN_PHRASES, PlaceholderFinder, Placeholders
from foreclick.world_models.memory.recall import (
    SIGNATURE_WIDTH,
    MemoryEntries,
    MemoryEntry,
    Recall,
    RememberedOutcome,
    Signature,
    signature,
)
from foreclick.world_models.train.forests import fit_forests

_PHRASES_REMEMBERED = 12
_BRANCHES_A_CHECKPOINT = 1000


def train_memory(store: StoreFolder, edges: list[Edge], out: Path, split: Split, privacy: Privacy) -> None:
    """Train a memory model into `out`. It holds none of the values that `privacy` knows."""
    remembered = sorted((branch.edge for branch in branches(edges)), key=_page_order)
    checkpoints, finder = out / "remembering.partial", PlaceholderFinder(privacy.scan)
    with MaskedStore(store.folder, privacy, keeps_personal=True) as source:
        recall = _remember_all(source, remembered, checkpoints, finder)
        forests = fit_forests(source, edges, recall, remembered, split.seed, finder=finder)
    Memory(recall, *forests, MASKING).save(out, split, places(edges, "page", "site"))
    shutil.rmtree(checkpoints)


def fit_memories(
    store: StoreFolder, parts: Sequence[list[Edge]], seed: int, most_points: int
) -> Iterator[Memory]:
    """Fit one model on each list of edges, reading shared edges once. They are not masked: never save one."""
    remembered = [[branch.edge for branch in branches(edges)] for edges in parts]
    distinct = sorted({edge for edges in remembered for edge in edges}, key=_page_order)
    noticed = {edge: _remember(store, edge) for edge in progress(distinct, "Remembering actions")}
    for edges, kept in zip(parts, remembered, strict=True):
        entries = MemoryEntries.of(noticed[edge][0] for edge in kept)
        recall = Recall(entries, np.array([noticed[edge][1] for edge in kept]))
        yield Memory(recall, *fit_forests(store, edges, recall, kept, seed, most_points))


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
    entries, signatures = zip(*(_remember(store, edge, finder) for edge in edges), strict=True)
    recall = Recall(MemoryEntries.of(entries), np.array(signatures))
    write_arrays(checkpoint, recall.as_arrays())
    return recall


def _remember(
    store: StoreFolder, edge: Edge, finder: PlaceholderFinder | None = None
) -> tuple[MemoryEntry, Signature]:
    transition = store.transition(edge)
    before, after = transition.before.parsed, transition.after.parsed
    action, effect = transition.action, effect_along(edge, before, after)
    if finder:
        page = Placeholders(finder, action, before)
        action, before, after = page.action, page.tree, page.mask_tree(after)
    new = () if effect == "stays" else new_phrases(before, after)
    phrases = tuple(each for each in new if each not in UNKNOWN_PHRASES)[:_PHRASES_REMEMBERED]
    outcome = RememberedOutcome(effect, clip(after.title, TEXT_CHARS), after.address[:TEXT_CHARS], phrases)
    cue = extract_cue(transition.context, action, before)
    return MemoryEntry(edge.state, cue, outcome), signature(cue, before)
