"""Real Ray nodes on loopback. It is one test, since a cluster takes seconds to start."""

import json
import sys
from dataclasses import replace

import pytest
from support.site import sample_store

import foreclick
from foreclick.cluster.connection import on_loopback
from foreclick.store import StoreFolder

# The first worker that meets this goal dies with it.
POLICY = """
import os, pathlib

class Mortal:
    async def act(self, context):
        if context.goal == "Die." and not (mark := pathlib.Path({mark!r})).exists():
            mark.touch()
            os._exit(1)
        return "stop('copy')" if "foreclick-worker-" in __file__ else "stop('original')"
"""


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    with on_loopback() as ray:
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=1, object_store_memory=10**8)
        ray.init(cluster.address, log_to_driver=False)
        yield cluster.address
        ray.shutdown()
        cluster.shutdown()


def contents(folder):
    with StoreFolder(folder) as store:
        return sorted(
            (each.name, each.reward, [(e.observation.parsed.key, str(e.action)) for e in each.steps])
            for each in store.trajectories()
        )


def test_a_cluster_gives_what_one_process_does_and_outlives_a_worker(nodes, tmp_path, caplog):
    (tmp_path / "mortal.py").write_text(POLICY.format(mark=str(tmp_path / "died")))
    checks = [{"kind": "exact", "value": "copy"}]
    rows = [
        {"id": goal, "goal": goal, "start": "map", "checks": checks} for goal in ("A.", "Die.", "B.", "C.")
    ]
    (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    foreclick.run("tasks.jsonl", "lost", policy="mortal:Mortal", cluster=nodes, concurrency=1)
    assert "A worker was lost" in caplog.text
    assert [reward for _, reward, _ in contents("lost")] == [1, 1, 1, 1]

    stores = {"here": None, "there": nodes}
    walked = [foreclick.explore("map", e, budget=8, walks=2, cluster=stores[e]) for e in stores]
    assert walked[0] == replace(walked[1], store="here")
    assert contents("here") == contents("there") != []

    sample_store(tmp_path / "sample", count=60).close()
    foreclick.train_world("sample", "memory")
    one, other = (
        foreclick.bench_match("sample", "memory", judges=["lexical"], cluster=e) for e in stores.values()
    )
    assert one == other
