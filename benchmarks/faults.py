"""Faults at random moments in `foreclick run`, which is started again whenever it ends. Linux only.

    python benchmarks/faults.py WORK [--faults 100]

The agent is `llm`, behind a scripted endpoint that knows the reference's actions. So a stored episode that
failed can only be a fault scored as the agent's. A record is acknowledged once another process has read it.
For a full disk, the command or all its processes may write to no file for four seconds. Only that,
and a kill of the command itself, may end a run early.
"""

import argparse
import ctypes
import json
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

import foreclick
from foreclick.core.text import digest
from foreclick.store import StoreFolder

TASKS = ("map.*", "wiki.*", "dev.*")  # Their sites start soonest.
KINDS = ("browser", "renderer", "site", "worker", "main", "store disk", "all disks", "hang", "429")
SETTINGS = (
    '[models.policy]\nmodel = "scripted"\nbase_url = "{}"\ncache = false\ntimeout_seconds = 2\nretries = 1\n'
)
EVERY_WRITER = "foreclick|chrom|^ray::Worker"
FAULT_SECONDS, STALL_SECONDS, SET_CHILD_SUBREAPER = 2, 240, 36


class Endpoint(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, scripts: dict[str, list[str]]) -> None:
        super().__init__(("127.0.0.1", 0), Replying)
        self.scripts, self.fault, self.spoiled = scripts, "", 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *given: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # Its callers get killed.
            super().handle_error(*given)


class Replying(BaseHTTPRequestHandler):
    server: Endpoint

    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][1]["content"]
        if fault := self.server.fault:
            self.server.spoiled += 1
            time.sleep(10 * (fault == "hang"))
            self.reply(429, {"error": {"message": "Too many requests."}})
            return
        script = self.server.scripts[re.search("<goal>(.*?)</goal>", prompt, re.S)[1]]
        done = re.search("<done>\n(.*?)</done>", prompt, re.S)
        action = script[min(done[1].count("\n") if done else 0, len(script) - 1)]
        self.reply(200, {"choices": [{"message": {"content": f"Action: {action}"}, "finish_reason": "stop"}]})

    def reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(content := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        pass


class Run:
    """Each seed is the same tasks anew, so that there is always work."""

    def __init__(self, work: Path) -> None:
        self.work, self.seed, self.starts, self.tracebacks = work, 0, 0, 0
        self.process: subprocess.Popen[str] | None = None
        self.on_ray, self.may_fail, self.fell = False, False, 0

    def start(self, on_ray: bool) -> None:
        self.fell += bool(self.process and self.process.wait() and not self.may_fail)
        self.may_fail = False
        command = [sys.executable, "-m", "foreclick", "run", "tasks.jsonl", "--store", "store"]
        command += ["--seed", str(self.seed), *["--cluster", "local"] * on_ray]
        self.process = subprocess.Popen(
            command, cwd=self.work, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        self.on_ray, self.starts = on_ray, self.starts + 1
        threading.Thread(target=self.listen, args=[self.process], daemon=True).start()

    def listen(self, process: subprocess.Popen[str]) -> None:
        for line in process.stderr:
            self.tracebacks += line.startswith("Traceback")
            with (self.work / "log.txt").open("a") as log:
                log.write(line)

    @property
    def is_over(self) -> bool:
        return self.process is None or self.process.poll() is not None


def descendants(word: str = "") -> list[psutil.Process]:
    """Orphans too, since this process adopts them. So only what it started is ever signalled."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE and re.search(word, " ".join(process.cmdline())):
                found.append(process)
    return found


def limit_files(size: int, whose: str) -> None:
    for process in descendants(whose):
        with suppress(psutil.Error):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


def inject(kind: str, run: Run, endpoint: Endpoint, chance: random.Random) -> bool:
    """Whether it met anything."""
    if kind in ("hang", "429"):
        before, endpoint.fault = endpoint.spoiled, kind
        time.sleep(FAULT_SECONDS * (3 if kind == "hang" else 1))
        endpoint.fault = ""
        return endpoint.spoiled > before
    if "disk" in kind:
        limit_files(0, "-m foreclick run" if kind == "store disk" else EVERY_WRITER)
        with suppress(subprocess.TimeoutExpired):
            run.process.wait(2 * FAULT_SECONDS)
        limit_files(psutil.RLIM_INFINITY, EVERY_WRITER)
        return bool(run.process.poll())
    words = {
        "browser": "^(?!/bin/sh)(?!.*--type=).*--remote-debugging-pipe",
        "renderer": "--type=renderer",
        "site": r"foreclick\.sites\.host serve",
        "worker": "^ray::Worker",
        "main": "-m foreclick run",
    }
    with suppress(IndexError, psutil.Error):
        chance.choice(descendants(words[kind])).kill()
        return True
    return False


def records(store: Path, known: dict[int, str] | None = None) -> dict[int, str]:
    """A digest of each episode, without those that are `known`."""
    with suppress(foreclick.ForeclickError), StoreFolder(store) as opened:
        new = (each for each in opened.headings() if each not in (known or ()))
        return {each: digest(opened.heading(each), opened.outline(each), opened.grade(each)) for each in new}
    return {}


def prepare(work: Path, limit: int) -> tuple[Endpoint, int]:
    """The tasks are those that the scripted agent passes when nothing goes wrong."""
    foreclick.run("arena", work / "reference", policy="reference", only=TASKS, limit=limit)
    with StoreFolder(work / "reference") as opened:
        paths = [(each.task, opened.steps(each.trajectory)) for each in opened.episode_headings()]
    endpoint = Endpoint({task.goal: [str(step.action) for step in steps] for task, steps in paths})
    address = f"http://127.0.0.1:{endpoint.server_port}/v1"
    (work / "foreclick.toml").write_text(SETTINGS.format(address))
    foreclick.run(
        [task for task, _ in paths], work / "calm", policy="llm", model="scripted", base_url=address
    )
    with StoreFolder(work / "calm") as opened:
        tasks = [each.task for each in opened.episode_headings() if opened.heading(each.trajectory).reward]
    (work / "tasks.jsonl").write_text("\n".join(task.model_dump_json(exclude_none=True) for task in tasks))
    return endpoint, len(tasks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--tasks", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    work, chance = given.work.resolve(), random.Random(given.seed)
    work.mkdir(parents=True)
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    endpoint, tasks = prepare(work, given.tasks)
    run, store, acknowledged, injected = Run(work), work / "store", dict[int, str](), Counter[str]()
    plan = [KINDS[at % len(KINDS)] for at in range(given.faults)]
    chance.shuffle(plan)

    def await_a_record(on_ray: bool) -> None:
        deadline = time.monotonic() + STALL_SECONDS
        while not (news := records(store, acknowledged)) or run.is_over:
            acknowledged.update(news)
            if run.is_over:
                run.seed = len(acknowledged) // tasks
                run.start(on_ray)
            if time.monotonic() > deadline:
                run.process.kill()
                sys.exit(f"Nothing was stored for {STALL_SECONDS} s. See {work / 'log.txt'}.")
            time.sleep(0.2)
        acknowledged.update(news)

    while plan:
        await_a_record(on_ray="worker" in plan[:4])
        time.sleep(chance.random())
        acknowledged.update(records(store, acknowledged))
        kind = next((each for each in plan if run.on_ray or each != "worker"), "worker")
        run.may_fail |= kind == "main" or "disk" in kind
        if not run.is_over and inject(kind, run, endpoint, chance):
            plan.remove(kind)
            injected[kind] += 1
            print(f"{injected.total()}: {kind}, with {len(acknowledged)} episodes stored", file=sys.stderr)
    run.process.wait()
    run.start(on_ray=False)
    run.process.wait()
    time.sleep(5)

    final, report, left = records(store), foreclick.verify_store(store), descendants()
    with StoreFolder(store) as opened:
        void = opened.void_episodes()
        times = Counter((e.seed, e.task.id) for e in opened.episode_headings() if e.trajectory not in void)
        failed = [each.name for each in opened.headings().values() if each.reward == 0]
    faults = {
        "acknowledged records lost or changed": sum(final.get(e) != acknowledged[e] for e in acknowledged),
        "episodes doubled": times.total() - len(times),
        "episodes missing": (run.seed + 1) * tasks - len(times),
        "faults scored as the agent's": len(failed),
        "problems found by verify": len(report.problems),
        "processes left": len(left),
        "runs ended by a fault that they should outlive": run.fell,
        "tracebacks": run.tracebacks,
    }
    print(f"Faults: {injected.total()}, {dict(injected)}.")
    print(f"Starts: {run.starts}. Episodes: {len(final)}, of {tasks} tasks.")
    print(*(f"{count} {name}" for name, count in faults.items()), *failed, *left, sep="\n")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
