"""Time and memory of building pairs and of `train world`, on stores of 10^4, 10^5 and 10^6 transitions.

Each store is made of copies of Go-Browse, written straight into the store's tables:

- A copy's trees are the real ones with the copy's number before the title, so it merges with no other copy.
  States, outcomes and decision points therefore grow in step with the store, and repeat as often as they do
  in the real data. The other lines stay as they are: every query has more near neighbours, as on a site that
  is visited more, and the sites and their paths do not grow in number.
- Each site's commonest first state is a hub, which all copies share. Beside every sixth trajectory, one more
  goes from the hub straight to where that one ended, by a `goto` of its own. So a hub's actions and outcomes
  grow in step with the store as well.
- The last copy takes the same share of each site's trajectories, and stops at the exact size.

"Pairs" builds every pair of the whole store, with its trees, and judges none. Each job is a fresh process.
"""

import argparse
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from contextlib import closing
from itertools import pairwise
from math import log
from pathlib import Path
from statistics import median, quantiles

import foreclick
from foreclick.core.elements import move_key
from foreclick.core.grammar import recorded_action
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.tree import heading_of, parse_tree
from foreclick.datasets.graph import require_decision_points
from foreclick.datasets.questions import questions
from foreclick.datasets.splits import split_edges
from foreclick.store import StoreFolder
from foreclick.store.schema import FILE_NAME

SHORTCUT_EVERY = 6
QUERIES = 300


class Copier:
    """Parses each real tree once, since a copy differs from it only in the first line."""

    def __init__(self, source: Path) -> None:
        with closing(sqlite3.connect(source / FILE_NAME)) as db:
            rows = db.execute("SELECT id, state, page, url, tree FROM observations").fetchall()
            self.headings = {key: row for key, *row in db.execute("SELECT * FROM trajectories")}
            self.steps = defaultdict(list)
            for key, *row in db.execute("SELECT * FROM steps ORDER BY trajectory, number"):
                self.steps[key].append(row)
        self.trees = {key: (*keys, zlib.decompress(blob).decode()) for key, *keys, blob in rows}
        self.bodies = {}
        by_site = defaultdict(list)
        for key, (_, site, *_) in self.headings.items():
            by_site[site].append(key)
        share = {key: at / len(keys) for keys in by_site.values() for at, key in enumerate(keys)}
        self.order = sorted(share, key=share.get)
        self.hubs = {
            site: Counter(self.steps[key][0][1] for key in keys).most_common(1)[0][0]
            for site, keys in by_site.items()
        }
        self.hub_states = {self.trees[key][0] for key in self.hubs.values()}

    def write(self, folder: Path, size: int) -> None:
        StoreFolder(folder, create=True).close()
        stored = {}
        with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("PRAGMA cache_size = -200000")
            for key, (copy, heading, steps) in enumerate(progress(self.walks(size), "Copying walks"), 1):
                db.execute("INSERT INTO trajectories VALUES (?, ?, ?, ?, ?)", (key, *heading))
                for number, seen, *rest in steps:
                    which = seen, None if self.trees[seen][0] in self.hub_states else copy
                    if which not in stored:
                        row = self.observation(*which)
                        insert = "INSERT INTO observations VALUES (NULL, ?, ?, ?, ?, ?)"
                        stored[which] = db.execute(insert, row).lastrowid
                    row = key, number, stored[which], *rest
                    db.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def walks(self, size: int):
        for copy in range(size):
            for heading, steps in self.walks_of(copy):
                for at in range(1, len(steps)):
                    number, _, _, _, move, *_ = steps[at - 1]
                    size -= move is not None and steps[at][0] == number + 1
                    if not size:
                        yield copy, heading, steps[: at + 1]
                        return
                yield copy, heading, steps

    def walks_of(self, copy: int):
        for at, key in enumerate(self.order):
            name, site, goal, reward = self.headings[key]
            yield (f"{name} {copy}", site, f"{goal} ({copy})", reward), self.steps[key]
            if at % SHORTCUT_EVERY == 0:
                end = self.steps[key][-1][1]
                action = recorded_action(f"goto('http://{site}/to/{copy}/{key}')")
                first = 0, self.hubs[site], "", str(action), move_key(parse_tree(""), action), "", ""
                yield (f"to {key} {copy}", site, "", None), [first, (1, end, "", None, None, "", "")]

    def observation(self, key: int, copy: int | None) -> tuple:
        state, page, url, text = self.trees[key]
        if copy is not None:
            if key not in self.bodies:
                tree = parse_tree(text, url)
                self.bodies[key] = str(tree.depths), "".join(f"{node}\n" for node in tree.nodes[1:])
            depths, body = self.bodies[key]
            text = re.sub(r"^(RootWebArea .)", rf"\g<1>{copy}: ", text)
            heading = heading_of(text, url)
            state, page = digest(depths, f"{heading.root}\n{body}"), heading.page
            assert key % 200 or state == parse_tree(text, url).key, "The state's key is made another way now."
        return digest(text, url), state, page, url, zlib.compress(text.encode(), 3)


def make_stores(data: str, work: str, *sizes: str) -> dict:
    if not Path(work, "real").exists():
        foreclick.import_go_browse(data, Path(work, "real"))
    copier = Copier(Path(work, "real"))
    for size in sizes:
        shutil.rmtree(Path(work, "unfinished"), ignore_errors=True)
        copier.write(Path(work, "unfinished"), int(size))
        Path(work, "unfinished").rename(Path(work, f"store-{size}"))
    return {}


def build_pairs(folder: str) -> dict:
    """What `bench match` does before it judges, but for every part of the split."""
    with StoreFolder(folder) as store:
        edges = store.edges()
        points = require_decision_points(store, edges)
        split_edges(edges, foreclick.Split())
        points.sort(key=lambda point: digest(0, "order", point.origin.state))
        sizes = [len(pair.transition.after.tree) for pair in questions(store, progress(points, "Pairing"))]
    return {
        "transitions": len(edges),
        "states": len({edge.state for edge in edges}),
        "outcomes": len({edge.outcome for edge in edges}),
        "decision points": len(points),
        "actions at the largest hub": max(len(point.branches) for point in points),
        "pairs": len(sizes),
        "characters a tree": sum(sizes) // len(sizes),
    }


def time_predict(folder: str, real: str) -> dict:
    """The real data's own steps, which but for the hubs' are in no copy. Parsing the tree is included."""
    began = time.process_time()
    model = foreclick.load_world_model(folder)
    loading, times = time.process_time() - began, []
    with StoreFolder(real) as store:
        edges = store.edges()
        for step in map(store.transition, edges[:: len(edges) // QUERIES]):
            history = [str(each) for each in step.context.history]
            began = time.process_time()
            foreclick.predict(model, step.before.tree, str(step.action), history=history)
            times.append((time.process_time() - began) * 1000)
    return {
        "actions remembered": len(model.recall.recollections),
        "processor s to load": round(loading, 1),
        "median processor ms a query": round(median(times), 1),
        "99th percentile": round(quantiles(times, n=100)[-1], 1),
    }


JOBS = {job.__name__: job for job in (make_stores, build_pairs, time_predict)}


def measure(label: str, *arguments: object) -> float:
    """A child's peak memory is at least its parent's, so this process holds no data."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    wall, processor = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"  {label:8}{wall:7.1f} s, {processor:7.1f} s of processor, {usage.ru_maxrss / 1024:5.0f} MB")
    print(f"          {json.dumps(json.loads(output))}", flush=True)
    return processor


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


def ratios(costs: list[float]) -> str:
    return " and ".join(f"{more / less:.1f}" for less, more in pairwise(costs)) or "-"


def main(data: Path, work: Path, sizes: list[int]) -> None:
    if missing := [size for size in sizes if not (work / f"store-{size}").exists()]:
        measure("making", __file__, "make_stores", data, work, *missing)
    times = {}
    for size in sizes:
        store, model = work / f"store-{size}", work / f"model-{size}"
        print(f"{size:,} transitions, {bytes_in(store) / size:,.0f} bytes each")
        times[size] = (
            measure("pairs", __file__, "build_pairs", store),
            measure("train", "-m", "foreclick", "train", "world", store, "--out", model, "--json"),
        )
        measure("predict", __file__, "time_predict", model, work / "real")
        print(f"  The model's folder holds {bytes_in(model) / 2**20:.1f} MB")
    for name, costs in (
        ("n log n", [size * log(size) for size in sizes]),
        ("pairs", [times[size][0] for size in sizes]),
        ("train", [times[size][1] for size in sizes]),
    ):
        added = [more - less for less, more in pairwise(costs)]  # Fixed costs would flatter the plain ratio.
        print(f"{name:8} grows by {ratios(costs)}; what each size adds to the last, by {ratios(added)}")


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in JOBS:
        print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
        sys.exit()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of Go-Browse's Parquet files")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**4, 10**5, 10**6])
    parser.add_argument("--keep", type=Path, help="keep the stores (4 GB) here, and use those that are here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.data, arguments.keep or Path(scratch), sorted(arguments.sizes))
