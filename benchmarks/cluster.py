"""What Ray costs, and what survives the loss of a node: `run arena --policy reference`, in fresh processes.

    python benchmarks/cluster.py WORK alone local lose-a-node [--limit N]

`lose-a-node` starts two Ray nodes on loopback, and kills every process of the second when half is stored.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

import foreclick
from foreclick.cluster.connection import on_loopback
from foreclick.store import StoreFolder
from foreclick.suites import load_suite


def start(store: Path, limit: int | None, *flags: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "foreclick", "run", "arena", "--policy", "reference", *flags]
    command += ["--store", str(store), *(["--limit", str(limit)] if limit else [])]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def watch(run: subprocess.Popen[bytes]) -> None:
    """The command's own process writes the store, so its time bounds the size of a cluster."""
    command, seconds, peak = psutil.Process(run.pid), 0.0, 0
    while run.poll() is None:
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            seconds = sum(command.cpu_times()[:2])
            peak = max(peak, sum(e.memory_full_info().pss for e in [command, *command.children(True)]))
            run.wait(5)
    print(f"The command's own process took {seconds:.0f} s. All of them peaked at {peak / 1e9:.1f} GB.")


def stored(store: Path) -> int:
    with suppress(foreclick.ForeclickError), StoreFolder(store) as opened:
        return opened.counts().trajectories
    return 0


def lose_a_node(store: Path, limit: int | None, total: int) -> None:
    with on_loopback():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        _, doomed = (cluster.add_node(num_cpus=1, object_store_memory=2**28) for _ in range(2))
        try:
            run = start(store, limit, "--cluster", cluster.address)
            while stored(store) < total // 2 and run.poll() is None:
                time.sleep(0.5)
            raylet = psutil.Process(doomed.all_processes["raylet"][0].process.pid)
            victims = [raylet, *raylet.children(recursive=True)]
            for process in victims:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            print(f"Killed a node's {len(victims)} processes, with {stored(store)} episodes stored.")
            print(f"The command's status: {run.wait()}.")
        finally:
            cluster.shutdown()


def endings(store: Path) -> dict[str, tuple[float | None, int]]:
    with StoreFolder(store) as opened:
        return {
            e.task: (opened.heading(e.trajectory).reward, len(opened.outline(e.trajectory)))
            for e in opened.counted()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("ways", nargs="+", choices=["alone", "local", "lose-a-node"])
    parser.add_argument("--limit", type=int)
    given = parser.parse_args()
    suite = load_suite("arena")  # This also builds the sites, which no run should pay for.
    wanted = {task.id for task in suite.choose(None, (), given.limit, 0)}
    first = None
    for number, way in enumerate(given.ways):
        store, began = given.work / f"{number}-{way}", time.monotonic()
        if store.exists():
            sys.exit(f"{store} exists. Choose a new folder.")
        if way == "lose-a-node":
            lose_a_node(store, given.limit, len(wanted))
        else:
            watch(start(store, given.limit, *(["--cluster", "local"] if way == "local" else [])))
        seconds, ended = time.monotonic() - began, endings(store)
        first = first or ended
        with StoreFolder(store) as opened:
            void, transitions = opened.void_episodes(), len(opened.edges())
            times = Counter(each.task.id for each in opened.episode_headings() if each.trajectory not in void)
        once, passed = sum(times[e] == 1 for e in wanted), sum(e[0] == 1 for e in ended.values())
        alike, size = (
            sum(ended[e] == first.get(e) for e in ended),
            sum(e.stat().st_size for e in store.iterdir()),
        )
        print(
            f"{way}: {seconds:.0f} s on {os.cpu_count()} cores. Of {len(wanted)} tasks, {once} are stored "
            f"once, {passed} passed, and {alike} have the first run's result and length. "
            f"{transitions:,} transitions in {size / 1e6:.1f} MB. "
            f"Problems: {len(foreclick.verify_store(store).problems)}.",
            flush=True,
        )


if __name__ == "__main__":
    main()
