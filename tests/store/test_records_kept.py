"""What was committed or given is read whole, or refused with a reason."""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from foreclick import import_jsonl, merge, verify_store
from foreclick.store import StoreFolder

# Root may write anywhere, so the reader gives that up once it has imported its code.
READER = """
import os, sys
from foreclick.store.merge import merge
from foreclick.store.verify import verify_store
verify_store(sys.argv[3])
if os.getuid() == 0:
    os.setuid(65534)
report = verify_store(sys.argv[1])
print(report.trajectories, report.problems, merge([sys.argv[1]], sys.argv[2]).added)
"""


def step(title, action=None, **fields):
    return {"axtree": f"RootWebArea '{title}'\n\t[1] link 'Next'", "action": action, **fields}


def run(*steps, **fields):
    return {"id": "run", "goal": "Go on", "steps": steps or [step("A", "click('1')"), step("B")], **fields}


def put(store, *runs):
    (file := store.with_suffix(".jsonl")).write_text("\n".join(map(json.dumps, runs)))
    return import_jsonl(file, store)


def stored(folder):
    with StoreFolder(folder) as store:
        return list(store.trajectories()), len(store.edges())


SHORT = run(step("A", "click('1')"), step("B"), reward=0)
LONG = run(step("A", "click('1')"), step("B", "click('1')", thought="On"), step("C"), reward=1)


@pytest.mark.parametrize("left_out", ["*-shm", "nothing"])
def test_a_read_only_copy_is_read_with_its_log(tmp_path, left_out):
    put(source := tmp_path / "store", *(run(id=each) for each in range(2)))
    with tempfile.TemporaryDirectory() as shared, closing(sqlite3.connect(source / "store.sqlite")) as holder:
        holder.execute("SELECT count(*) FROM steps").fetchall()
        put(source, *(run(id=each) for each in range(2, 32)))
        # Another process copies it: closing one of its files here would drop the holder's locks.
        subprocess.run(["cp", "-r", source, copy := Path(shared, "copy")], check=True)
        for file in copy.glob(left_out):
            file.unlink()
        assert (copy / "store.sqlite-wal").stat().st_size
        for path in (*copy.iterdir(), copy):
            path.chmod(0o555)
        Path(shared).chmod(0o777)
        before = {file.name: file.read_bytes() for file in copy.iterdir()}
        command = [sys.executable, "-c", READER, copy, Path(shared, "merged"), source]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.stdout.strip() == "32 [] 32", done.stderr
        assert {file.name: file.read_bytes() for file in copy.iterdir()} == before


@pytest.mark.parametrize(
    ("first", "second", "kept", "corrected"),
    [(0, 1, 1, 1), (1, 0, 0, 1), (None, 1, 1, 0), (1, None, 1, 0), (1, 1, 1, 0)],
)
def test_a_reward_is_corrected_and_counted(tmp_path, first, second, kept, corrected):
    put(store := tmp_path / "store", run(reward=first))
    report = put(store, run(reward=second))
    assert (report.trajectories, report.steps, report.corrected) == (0, 0, corrected)
    assert [each.reward for each in stored(store)[0]] == [kept]


def test_a_thought_is_corrected_too(tmp_path):
    put(store := tmp_path / "store", run(step("A", "click('1')", thought="Typo")))
    assert put(store, run(step("A", "click('1')", thought="Right"))).corrected == 1
    assert stored(store)[0][0].steps[0].thought == "Right"


@pytest.mark.parametrize("versions", [(SHORT, LONG), (LONG, SHORT), (SHORT, LONG, SHORT, LONG)])
def test_a_run_that_has_gone_on_is_one_trajectory_in_any_order_of_import_or_merge(tmp_path, versions):
    put(tmp_path / "alone", LONG)
    for number, version in enumerate(versions):
        put(tmp_path / "imported", version)
        put(tmp_path / f"part{number}", version)
        merge([tmp_path / f"part{number}"], tmp_path / "merged")
    assert stored(tmp_path / "imported") == stored(tmp_path / "merged") == stored(tmp_path / "alone")
    assert stored(tmp_path / "imported")[1] == 2
    assert not verify_store(tmp_path / "imported").problems


def test_a_new_visit_joins_a_state_that_has_an_earlier_releases_key(tmp_path):
    def visit(number):
        link = f"[{number}] link 'In', url='/in?to=https%3A%2F%2Fa.test'"
        tree = f"RootWebArea 'A', url='https://a.test/'\n\t{link}"
        return run({"axtree": tree, "action": f"click('{number}')"}, step("B"), id=number)

    def states(folder):
        with StoreFolder(folder) as store:
            return {edge.state for edge in store.edges()}

    earlier = "0c9bd05c8e5476207a9fab06"
    put(old := tmp_path / "old", visit(1))
    with closing(sqlite3.connect(old / "store.sqlite")) as db, db:
        db.execute("UPDATE observations SET state = ? WHERE id = 1", [earlier])
    put(old, visit(2))
    put(new := tmp_path / "new", visit(1), visit(2))
    assert states(old) == {earlier}
    assert len(states(new) - {earlier}) == 1


def test_runs_of_one_id_that_go_different_ways_stay_apart(tmp_path):
    other = run(step("A", "click('1')"), step("B", "go_back()"), step("A"))
    assert put(tmp_path / "store", SHORT, LONG, other).total.trajectories == 2


def test_a_merge_keeps_the_targets_reward_and_says_so(tmp_path, caplog):
    put(tmp_path / "old", run(reward=0))
    put(tmp_path / "new", run(reward=1))
    merge([tmp_path / "old"], tmp_path / "new")
    assert stored(tmp_path / "new")[0][0].reward == 1
    assert "'run' has another reward" in caplog.text
