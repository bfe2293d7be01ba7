import collections
import dataclasses
import datetime
import gzip
import pickle
import random
import sys
import tracemalloc

import numpy as np
import pytest

from foreclick.datasets.importers import pickles
from foreclick.datasets.importers.pickles import StandIn, fields_of, read_pickle, scalar_of
from foreclick.datasets.rows import Damage

PLAIN = {
    "text": ["", "café \ud83d", "x" * 300],
    "numbers": [0, -1, 300, 70_000, 1 << 70, 0.5, True, False, None],
    "tuples": [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)],
    "many": {str(number): [number] for number in range(1500)},
}


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "file.pkl.gz").write_bytes(gzip.compress(content, 1))
        return read_pickle(tmp_path / "file.pkl.gz")

    return run


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_plain_data_comes_back_as_it_was_and_shared_data_stays_shared(read, protocol):
    first, second = read(pickle.dumps([PLAIN, PLAIN], protocol))
    assert first == PLAIN
    assert first is second


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_objects_of_any_class_keep_their_fields(read, protocol):
    others = [datetime.datetime.now(), np.zeros((2, 2)), collections.deque([1]), {1}, frozenset({2}), b"x"]
    saved = [Damage("f", "p", "x"), collections.OrderedDict(a=1), StandIn("with slots"), *others]
    record, ordered, slotted, *_ = read(pickle.dumps(saved, protocol))
    assert (record.name, fields_of(record)) == (
        "foreclick.datasets.rows.Damage",
        dataclasses.asdict(saved[0]),
    )
    assert fields_of(ordered) == {"a": 1}
    assert fields_of(slotted)["name"] == "with slots"


@pytest.mark.parametrize("value", [np.float64(0.25), np.float32(2), np.int64(-3), np.True_, np.str_("é")])
def test_a_numpy_scalar_gives_its_value(read, value):
    found = scalar_of(read(pickle.dumps(value)))
    assert (found, type(found)) == (value.item(), type(value.item()))


def test_nothing_is_called_or_imported(read, tmp_path, monkeypatch):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "called"), "w")

    (tmp_path / "own_agent.py").write_text("class Notes: ...")
    monkeypatch.syspath_prepend(tmp_path)
    assert read(pickle.dumps(Writes())).name.endswith("io.open")
    assert read(b"\x80\x02cown_agent\nNotes\n)R.").name == "own_agent.Notes"
    assert not (tmp_path / "called").exists()
    assert "own_agent" not in sys.modules


def test_a_key_that_would_take_for_ever_to_hash_is_dropped(read):
    doubling = b"q\x00h\x00\x86" * 200
    assert read(b"\x80\x04})" + doubling + b"Ns.") == {}


def test_sizes_that_a_file_only_claims_reserve_no_memory(read, monkeypatch):
    monkeypatch.setattr(pickles, "MAX_PICKLE_BYTES", 1000)
    tracemalloc.start()
    try:
        assert read(b"\x80\x04Nr\xff\xff\xff\x7f.") is None
        with pytest.raises(ValueError, match="not a whole pickle"):
            read(b"\x80\x04\x8e" + (1 << 40).to_bytes(8, "little") + b".")
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()


def test_what_a_file_expands_to_is_limited(read, monkeypatch):
    monkeypatch.setattr(pickles, "MAX_PICKLE_BYTES", 1 << 20)
    monkeypatch.setattr(pickles, "MAX_INSTRUCTIONS", 1000)
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read(pickle.dumps(bytes(2 << 20)))
    with pytest.raises(ValueError, match="limit of 1,000 pickle instructions"):
        read(pickle.dumps([None] * 2000))


def test_a_damaged_pickle_raises_only_value_errors(read):
    whole = pickle.dumps([PLAIN["tuples"], Damage("f", "p", "x"), {"a": np.float64(1), "b": {1}}])
    chance, refused = random.Random(0), 0
    for _ in range(500):
        content = bytearray(whole)
        content[chance.randrange(1, len(content))] = chance.randrange(256)
        try:
            read(bytes(content))
        except ValueError:
            refused += 1
    assert refused > 100
