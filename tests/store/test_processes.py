"""The store under real `foreclick import` processes."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

from support.site import sample_trajectories, write_lines

from foreclick.core.errors import ForeclickError
from foreclick.datasets.importers import import_jsonl
from foreclick.store import StoreCounts, StoreFolder


def start_import(source, store, **pipes):
    command = [sys.executable, "-m", "foreclick", "import", "jsonl", source, "--store", store, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, **pipes)


def contents(folder):
    with StoreFolder(folder) as store:
        return sorted(store.trajectories(), key=lambda trajectory: trajectory.name)


def wait_for_trajectories(folder):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(ForeclickError):  # The store may not be made yet.
            if written := contents(folder):
                return written
        time.sleep(0.01)
    raise TimeoutError


def test_several_writers_make_one_store_and_add_each_trajectory_once(tmp_path):
    walks = sample_trajectories(250)
    files = [
        write_lines(tmp_path / f"{start}.jsonl", walks[start : start + 100]) for start in (0, 50, 100, 150)
    ]
    writers = [start_import(file, tmp_path / "shared") for file in files]
    reports = [json.loads(writer.communicate(timeout=120)[0]) for writer in writers]

    assert sum(report["trajectories"] for report in reports) == 250
    import_jsonl(write_lines(tmp_path / "all.jsonl", walks), tmp_path / "alone")
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")


def test_a_kill_loses_nothing_written_and_a_rerun_completes_the_import(tmp_path):
    file = write_lines(tmp_path / "walks.jsonl", sample_trajectories(300))
    # The pipe stays open, so the import cannot end before the kill.
    with start_import("/dev/stdin", tmp_path / "killed", stdin=subprocess.PIPE) as writer:
        try:
            writer.stdin.write(file.read_bytes())
            writer.stdin.flush()
            written = wait_for_trajectories(tmp_path / "killed")
        finally:
            writer.kill()
    assert writer.returncode == -signal.SIGKILL

    import_jsonl(file, tmp_path / "alone")
    whole, survivors = contents(tmp_path / "alone"), contents(tmp_path / "killed")
    assert set(written) <= set(survivors) < set(whole)

    rerun = import_jsonl(file, tmp_path / "killed")
    assert (rerun.trajectories, rerun.total) == (300 - len(survivors), StoreCounts(300, 1800))
    assert contents(tmp_path / "killed") == whole
