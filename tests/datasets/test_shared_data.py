"""One file of the real Go-Browse, where a copy lies beside the repository."""

from pathlib import Path

import pytest
from pyarrow import parquet

from foreclick.core.changes import KINDS
from foreclick.core.types import Split
from foreclick.datasets.graph import decision_points
from foreclick.datasets.importers import import_go_browse
from foreclick.datasets.questions import questions
from foreclick.datasets.splits import split_edges
from foreclick.store import StoreCounts, StoreFolder

FILE = Path(__file__).parents[2] / "../shared/data/go-browse/map.parquet"


@pytest.mark.skipif(not FILE.exists(), reason="no copy of Go-Browse in ../shared/data/go-browse")
def test_real_rows_all_import_and_merge_into_pairs_of_every_kind(tmp_path):
    following = parquet.read_table(FILE, columns=["next_step_idx"])[0].to_pylist()
    report = import_go_browse(FILE, tmp_path)
    assert (report.total, report.damaged) == (StoreCounts(following.count(-1), len(following)), [])

    with StoreFolder(tmp_path) as store:
        edges = store.edges()
        assert {edge.site for edge in edges} == {"map"}
        assert len(edges) > 0.9 * (len(following) - following.count(-1))
        assert len(decision_points(edges)) > 100
        held_out = decision_points(split_edges(edges, Split())["test"])
        assert {question.kind for question in questions(store, held_out)} == set(KINDS)
