"""Packed recollections, and the search among them, against the plain way of doing each."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter
from support.site import sample_store

from foreclick.world_models.memory.entries import MemoryEntries, MemoryEntry
from foreclick.world_models.memory.recall import TRAITS, Recall
from foreclick.world_models.train.memory import _remember


@pytest.fixture(scope="module")
def noticed(tmp_path_factory):
    with sample_store(tmp_path_factory.mktemp("store"), count=30) as store:
        recollections, signatures = zip(*(_remember(store, edge) for edge in store.edges()), strict=True)
    return list(recollections), np.array(signatures)


@pytest.mark.parametrize("count", [0, 1, 5])
@pytest.mark.parametrize("text", ["Größe", '},{"state":"x"', "{", "\\"])
def test_packed_recollections_are_one_json_list_whatever_their_text(noticed, count, text):
    plain = [replace(each, cue=replace(each.cue, text=text, name=text)) for each in noticed[0][:count]]
    packed = MemoryEntries.joined(map(MemoryEntries.of, (plain[:2], [], plain[2:])))
    assert packed.packed.tobytes() == TypeAdapter(list[MemoryEntry]).dump_json(plain)
    assert list(packed) == plain


@pytest.mark.parametrize("text", [b"", b"[1]", b'[{"state":"x"}]'])
def test_other_bytes_are_refused_when_loaded(noticed, text):
    with pytest.raises(ValueError, match=r"(?i)memory ?entr"):
        Recall.from_arrays({"recollections": np.frombuffer(text, np.uint8), "signatures": noticed[1]})


@pytest.mark.parametrize("hidden_share", [0, 0.5, 1])
def test_neighbours_are_the_most_alike_by_the_traits_weights_and_the_earlier_among_equals(
    noticed, hidden_share
):
    recollections, signatures = noticed
    recall = Recall(MemoryEntries.of(recollections), signatures)
    weights = np.array([trait.weight / trait.width for trait in TRAITS.values() for _ in range(trait.width)])
    hidden = np.random.default_rng(0).random(len(signatures)) < hidden_share
    for asked, sought in zip(recollections, signatures, strict=True):
        likeness = -(((signatures != sought) & (sought != 0)) @ weights)
        known = [
            (each, likeness[at])
            for at, each in enumerate(recollections)
            if each.cue.family == asked.cue.family and not hidden[at]
        ]
        found = recall.neighbours(asked.cue, sought, hidden if hidden_share else None)
        assert [each[:2] for each in found] == sorted(known, key=lambda each: -each[1])[:12]
