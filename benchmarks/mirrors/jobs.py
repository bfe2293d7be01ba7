"""Mirror each held-out app of the corpus, stop it, and play ten everyday jobs on its mirror.

The apps that the builder was tuned on have jobs too, and are used only if they are named.
The jobs are first played on the app itself, as a control. What is finished is kept in WORK, and the same
command goes on from there. A mirror that was interrupted is made again, so that its time is that of one run.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import held_out
import psutil
import tuned_on
from playing import play
from playwright.sync_api import Browser, sync_playwright
from scipy.stats import binomtest

import foreclick
from foreclick.browser.cdp.chromium import find_chromium

JOBS = held_out.JOBS | tuned_on.JOBS
SAMPLE_SECONDS = 1
COLUMNS = "App|Source|Mirror|Old values|New values|Own figure|Minutes|Python MB|Chromium MB|Together MB"


class Results(dict):
    """One app's results. `source` and `mirror` map each job to its failing step, or to "" if it passed."""

    def __init__(self, work: Path, name: str) -> None:
        self.name, self.folder, self.file = name, work / name, work / f"{name}.json"
        super().__init__(json.loads(self.file.read_text()) if self.file.exists() else {})

    def keep(self, **parts: dict) -> None:
        self.update(parts)
        (partial := self.file.with_suffix(".partial")).write_text(json.dumps(self, indent=1))
        partial.replace(self.file)


@contextmanager
def chromium() -> Iterator[Browser]:
    """It is never open during mirroring, when it would share memory with the Chromium that is measured."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@contextmanager
def served(place: Path) -> Iterator[str]:
    """The address of an app or a mirror, in a fresh state."""
    with foreclick.Arena() as arena:
        yield arena.url(str(place))


def play_on_source(results: Results, app: Path, given_url: str | None) -> None:
    with nullcontext(given_url) if given_url else served(app / "site.toml") as url, chromium() as browser:
        endings = {job.name: play(browser, job, url, app / "login.json") for job in JOBS[results.name]}
    results.keep(source={name: ending.failure for name, ending in endings.items()})


def make_mirror(results: Results, app: Path) -> None:
    if (log := results.file.with_suffix(".log")).exists():
        shutil.rmtree(results.folder, ignore_errors=True)
    elif results.folder.exists():
        sys.exit(f"{results.folder} is not from this benchmark. Give another folder as WORK.")
    output = results.file.with_suffix(".report.json")
    flags = [
        "--out",
        results.folder,
        "--authorized",
        "--allow-writes",
        "--login",
        app / "login.json",
        "--json",
    ]
    with served(app / "site.toml") as url, output.open("w") as stdout, log.open("w") as stderr:
        print(f"{results.name}: mirroring, with progress in {log}", file=sys.stderr)
        began, command = time.monotonic(), [sys.executable, "-m", "foreclick", "mirror", url, *flags]
        with psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr) as process:
            megabytes = peak_memory(process)
        cost = {"minutes": (time.monotonic() - began) / 60, "megabytes": megabytes}
    try:
        report = json.loads(output.read_text())
    except ValueError:
        ending = " ".join(log.read_text()[-300:].split())
        results.keep(cost=cost, error={"status": process.returncode, "message": ending})
    else:
        results.keep(cost=cost, error={}, own=report.get("jobs") or {}, mirror={})


def peak_memory(process: psutil.Popen) -> list[float]:
    """Wait for the process. Return the peak PSS in MB of Python, of Chromium, and of both at one time."""
    peaks = [0.0] * 3
    while process.poll() is None:
        python = browser = 0.0
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                size = member.memory_full_info().pss / 1e6
                if "chrom" in member.name():
                    browser += size
                else:
                    python += size
        peaks = list(map(max, peaks, (python, browser, python + browser)))
        time.sleep(SAMPLE_SECONDS)
    return peaks


def play_on_mirror(results: Results) -> None:
    with chromium() as browser:
        for job in (each for each in JOBS[results.name] if each.name not in results["mirror"]):
            with served(results.folder) as url:
                ending = play(browser, job, url)
            if ending.failure:
                results.file.with_name(f"{results.name} - {job.name}.png").write_bytes(ending.screenshot)
            results.keep(mirror=results["mirror"] | {job.name: ending.failure})
            print(f"{results.name}: {job.name}: {'failed' if ending.failure else 'passed'}", file=sys.stderr)


def passes_on_source(results: Results) -> bool:
    return all(outcomes([results], "source") or [False])


def outcomes(apps: list[Results], side: str, is_new: bool | None = None) -> list[bool]:
    """Whether each job passed. If mirroring gave an error, the user can do none of them."""
    return [
        side in app and not app[side][job.name]
        for app in apps
        if side in app or (side == "mirror" and app.get("error"))
        for job in JOBS[app.name]
        if is_new in (None, job.is_new)
    ]


def row(label: str, apps: list[Results]) -> list[str]:
    """Jobs and minutes are summed over the apps, and memory is the highest."""
    kinds = ("source", None), ("mirror", None), ("mirror", False), ("mirror", True)
    counts = [(sum(passed := outcomes(apps, *kind)), len(passed)) for kind in kinds]
    counts.append(tuple(sum(app.get("own", {}).get(key, 0) for app in apps) for key in ("passed", "tried")))
    cells = [label, *(f"{passed} of {tried}" if tried else "" for passed, tried in counts)]
    if not (costs := [app["cost"] for app in apps if "cost" in app]):
        return cells + [""] * 4
    memory = (f"{max(peaks):.0f}" for peaks in zip(*(cost["megabytes"] for cost in costs), strict=True))
    return [*cells, f"{sum(cost['minutes'] for cost in costs):.1f}", *memory]


def show(apps: list[Results]) -> None:
    table = [COLUMNS.split("|"), *(row(app.name, [app]) for app in apps), row("All", apps)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())
    if passed := outcomes(apps, "mirror"):
        low, high = binomtest(sum(passed), len(passed)).proportion_ci(method="wilson")
        print(f"\n{sum(passed)} of {len(passed)} jobs pass on the mirrors ({low:.0%} to {high:.0%}).")
    for app in apps:
        if error := app.get("error"):
            print(f"{app.name}: mirroring ended with status {error['status']}: {error['message']}")
        for side in ("source", "mirror"):
            for job, failure in app.get(side, {}).items():
                if failure:
                    print(f"{app.name}: {job!r} fails on the {side}, at {failure}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="where corpus/install.py put the apps")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(held_out.JOBS)}")
    parser.add_argument("--source-only", action="store_true", help="play the control, and mirror nothing")
    parser.add_argument("--url", help="play the control here, on a fresh copy that you have started")
    arguments = parser.parse_args()
    names = arguments.names or list(held_out.JOBS)
    corpus, work = arguments.corpus.resolve(), arguments.work.resolve()
    for name in names:
        if name not in JOBS:
            parser.error(f"{name} has no jobs. Choose from {', '.join(JOBS)}.")
        if not (corpus / name / "login.json").exists():
            parser.error(f"{name} is not installed. Run: python corpus/install.py --into {corpus} {name}")
    if arguments.url and len(names) > 1:
        parser.error("--url needs one NAME.")
    work.mkdir(parents=True, exist_ok=True)
    apps = [Results(work, name) for name in names]
    for results in apps:
        if not passes_on_source(results):
            print(f"{results.name}: playing the jobs on the source", file=sys.stderr)
            play_on_source(results, corpus / results.name, arguments.url)
        if arguments.source_only or not passes_on_source(results):
            continue
        if "mirror" not in results:
            make_mirror(results, corpus / results.name)
        if "mirror" in results:
            play_on_mirror(results)
    show(apps)
    if not all(map(passes_on_source, apps)):
        sys.exit("An app on which a job fails is not mirrored. Run the same command to try it again.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run the same command to go on.")
