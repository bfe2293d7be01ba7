import json
from dataclasses import asdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.site import sample_store

from foreclick.core.elements import ElementKey
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.outputs import RECORD
from foreclick.core.text import digest
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.datasets import export
from foreclick.datasets.export import DATA_FILE, export_parquet
from foreclick.store import StoreFolder

ANN, BOB = "ann@example.com", "bob@example.com"


def step(number, text="Hello", action="click('1')", first_id=1):
    tree = f"RootWebArea 'Account'\n\t[{first_id}] link {text!r}"
    return Step(number, Observation(tree), action and recorded_action(action))


def store_of(folder, *steps, name="walk", site="shop", goal="Look"):
    with StoreFolder(folder, create=True) as store:
        store.add([Trajectory(name, site, goal, steps)])
    return folder


def exported(store, out, **options):
    return pq.read_table(export_parquet(store, out, **options).file).to_pylist()


def files_in(folder):
    return sorted(
        path.relative_to(folder) for path in folder.rglob("*") if path.name != RECORD and path.is_file()
    )


@pytest.fixture
def store(tmp_path):
    return store_of(tmp_path / "store", step(0, ANN), step(1, BOB), step(2, ANN, None, first_id=9))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_rows_are_the_steps_and_keys_are_the_graph(tmp_path, out, monkeypatch):
    monkeypatch.setattr(export, "_GROUP_CHARS", 20_000)
    with sample_store(tmp_path / "store", 20) as store:
        report = export_parquet(store.folder, out)
        steps = [(each.name, one) for each in store.trajectories() for one in each.steps]
        edges = sorted((edge.state, edge.outcome) for edge in store.edges())
    rows = pq.read_table(report.file).to_pylist()
    assert [(row["name"], row["step"], row["axtree"], row["action"]) for row in rows] == [
        (name, one.number, one.observation.tree, one.action and str(one.action)) for name, one in steps
    ]
    assert sorted((row["state"], row["next_state"]) for row in rows if row["next_state"]) == edges
    assert (report.trajectories, report.steps, rows[-1]["trajectory"]) == (20, 120, 19)
    metadata = pq.read_metadata(report.file)
    assert metadata.num_row_groups > 1
    assert metadata.metadata[b"foreclick.export.version"] == b"2"


def test_no_transition_spans_a_gap_or_follows_an_answer(tmp_path, out):
    steps = step(0), step(2, action="stop('done')"), step(3, action="nonsense"), step(4), step(5)
    rows = exported(store_of(tmp_path / "store", *steps), out)
    assert [row["next_state"] is not None for row in rows] == [False, False, False, True, False]


@pytest.mark.parametrize("mask", [False, True])
def test_an_action_has_its_elements_key_and_a_step_its_wait(tmp_path, out, mask):
    tree = f"RootWebArea 'Team'\n\t[1] list 'Staff'\n\t\t[2] link {ANN!r}\n\t\t[3] link {ANN!r}"
    seen = Observation(tree, settled="capped: timers")
    actions = map(recorded_action, ["click('3')", "click('99')", "go_back()"])
    steps = (Step(number, seen, action) for number, action in enumerate(actions))
    first, *others = exported(store_of(tmp_path / "store", *steps), out, mask=mask)
    name = "[email-1]" if mask else ANN
    assert first["element"] == {
        "role": "link",
        "name": name,
        "url": "",
        "scope": ["list Staff"],
        "position": 1,
    }
    key = ElementKey(**first["element"] | {"scope": ("list Staff",)})
    assert key.find(Observation(first["axtree"]).parsed) == "3"
    assert [row["element"] for row in others] == [None, None]
    assert first["settled"] == "capped: timers"


def test_load_dataset_opens_the_latest_export_among_other_files(store, out, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    cache = str(tmp_path / "cache")
    out.mkdir()
    (out / "test.csv").write_text("my,notes\n")
    for mask in (False, True):
        rows = exported(store, out, mask=mask)
        whole = datasets.load_dataset(str(out), cache_dir=cache)
        by_file = datasets.load_dataset("parquet", data_files=str(out / DATA_FILE), cache_dir=cache)
        assert list(whole) == ["train"]
        assert whole["train"].to_list() == by_file["train"].to_list() == rows
    assert (out / "test.csv").read_text() == "my,notes\n"


def test_the_scan_runs_without_masking(store, out):
    report = export_parquet(store, out, mask=False)
    assert json.loads(json.dumps(asdict(report)))["findings"][0] == {
        "kind": "email",
        "occurrences": 3,
        "distinct": 2,
        "places": [
            {"trajectory": 0, "step": 0, "column": "axtree", "hint": "a…@….com"},
            {"trajectory": 0, "step": 1, "column": "axtree", "hint": "b…@….com"},
        ],
    }
    assert ANN in pq.read_table(report.file)["axtree"][0].as_py()


def test_every_text_column_is_masked(tmp_path, out):
    seen = Observation(f"link {ANN!r}", f"http://shop.test/?q={ANN}", f"No {ANN}")
    only = Step(0, seen, recorded_action(f"stop('{ANN}')"), ANN)
    [row] = exported(store_of(tmp_path / "store", only, name=ANN, site=ANN, goal=ANN), out, mask=True)
    columns = [column for column, cell in row.items() if "[email-1]" in str(cell)]
    assert columns == ["name", "site", "goal", "url", "axtree", "action", "thought", "error"]
    assert ANN not in str(row)


def test_masking_keeps_equal_states_equal_and_others_apart(store, out):
    ann, bob, ann_again = exported(store, out, mask=True)
    assert ann["state"] == ann_again["state"] == bob["next_state"] != bob["state"]


def test_nothing_in_a_masked_export_can_confirm_a_guess(tmp_path, out):
    def export_with(address):
        store = store_of(tmp_path / address, step(0, address), step(1), name=digest(address))
        export_parquet(store, out, mask=True)
        return (out / DATA_FILE).read_bytes()

    assert export_with(ANN) == export_with(BOB)


def test_an_interrupted_export_leaves_the_earlier_one(store, out, monkeypatch):
    def interrupted(rows):
        yield [next(rows)]
        raise KeyboardInterrupt

    earlier = exported(store, out)
    monkeypatch.setattr(export, "_row_groups", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export_parquet(store, out, mask=True)
    assert files_in(out) == [DATA_FILE]
    assert pq.read_table(out / DATA_FILE).to_pylist() == earlier


def test_what_a_killed_export_left_is_removed(store, out):
    (out / "data").mkdir(parents=True)
    (out / "data" / f".{DATA_FILE.name}.1.partial").write_text(ANN)
    export_parquet(store, out, mask=True)
    assert files_in(out) == [DATA_FILE]


@pytest.mark.parametrize(
    "write", [lambda file: file.write_text("mine"), lambda file: pq.write_table(pa.table({"a": [1]}), file)]
)
def test_someone_elses_file_is_not_replaced(store, out, write):
    (out / "data").mkdir(parents=True)
    write(out / DATA_FILE)
    theirs = (out / DATA_FILE).read_bytes()
    with pytest.raises(ForeclickError, match="not an output of `foreclick export`"):
        export_parquet(store, out)
    assert (out / DATA_FILE).read_bytes() == theirs


def test_a_file_in_place_of_the_folder_is_explained(store, out):
    out.write_text("mine")
    with pytest.raises(ForeclickError, match="is not a folder"):
        export_parquet(store, out)


def test_an_empty_store_is_explained_and_nothing_is_written(tmp_path, out):
    StoreFolder(tmp_path / "store", create=True).close()
    with pytest.raises(ForeclickError, match="no steps to export"):
        export_parquet(tmp_path / "store", out)
    assert not out.exists()
