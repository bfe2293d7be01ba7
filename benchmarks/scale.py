"""Time and memory of import, train, bench and predict, on Go-Browse and on several times as much.

Each copy of the data gets its own goals and page titles, so its states merge with no other copy's. Its
elements and addresses stay the same, which is the hard case for recall: every query has more near neighbours.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import pyarrow as pa
import pyarrow.parquet as pq

FORECLICK = [sys.executable, "-m", "foreclick"]
QUERIES = 1000


def write_copy(source: Path, target: Path, copy: int) -> None:
    file = pq.ParquetFile(source)
    with pq.ParquetWriter(target, file.schema_arrow) as writer:
        for batch in file.iter_batches(1000):
            rows = batch.to_pylist()
            for step in (row["step_data"] for row in rows):
                step["goal"] += f" ({copy})"
                step["axtree_txt"] = re.sub(r"^(RootWebArea .)", rf"\g<1>{copy}: ", step["axtree_txt"])
            writer.write_table(pa.Table.from_pylist(rows, file.schema_arrow))


def measure(folder: Path, *arguments: object) -> tuple[float, float]:
    began = time.perf_counter()
    process = subprocess.Popen([*FORECLICK, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    wall, processor = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(
        f"  {arguments[0]:7}{wall:7.1f} s, {processor:7.1f} s of processor, {usage.ru_maxrss / 1024:5.0f} MB",
        flush=True,
    )
    return wall, processor


def main_job(data: Path, folder: Path) -> list[float]:
    folder.mkdir()
    times = [
        measure(folder, "import", "go-browse", data, "--store", "S"),
        measure(folder, "train", "world", "S", "--out", "M"),
        measure(folder, "bench", "match", "S", "--world-model", "M"),
    ]
    return [sum(each) for each in zip(*times, strict=True)]


def time_predict(files: list[Path], model: Path) -> None:
    """One query at a time through the pipe, as an agent would send them. The first includes loading."""
    steps = [
        step
        for file in files
        for step in pq.read_table(file, columns=["step_data"])[0][: QUERIES // len(files) * 5 : 5].to_pylist()
    ]
    times = []
    with subprocess.Popen(
        [*FORECLICK, "predict", model], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for step in steps:
            query = {
                "goal": step["goal"],
                "history": [],
                "axtree": step["axtree_txt"],
                "action": step["action"],
            }
            began = time.perf_counter()
            print(json.dumps(query), file=process.stdin, flush=True)
            process.stdout.readline()
            times.append((time.perf_counter() - began) * 1000)
    times = times[1:]
    middle, high = median(times), quantiles(times, n=100)[-1]
    print(f"  predict: median {middle:.1f} ms, 99th percentile {high:.1f} ms, most {max(times):.1f} ms")


def main(data: Path, times: int) -> None:
    files = sorted(data.glob("*.parquet"))
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        print("The data once")
        once = main_job(data, work / "once")
        time_predict(files, work / "once" / "M")
        if times > 1:
            for copy in range(times):
                (work / "data" / str(copy)).mkdir(parents=True)
                for file in files:
                    write_copy(file, work / "data" / str(copy) / file.name, copy)
            print(f"The data {times} times")
            more = main_job(work / "data", work / "more")
            time_predict(files, work / "more" / "M")
            print(f"That is {more[0] / once[0]:.1f} times the time ({more[1] / once[1]:.1f} of processor)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of Go-Browse's Parquet files")
    parser.add_argument("--times", type=int, default=10)
    arguments = parser.parse_args()
    main(arguments.data.resolve(), arguments.times)
