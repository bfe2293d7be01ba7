"""Do everyday jobs on corpus apps through the guard, and count its questions against the changes to the data.

Plain Playwright does each job on a fresh copy of the app. A script answers yes on the page of questions.
A change is a step after which the app's data differs. It has passed unasked if the data differs before a
question of that step is answered, or if the step had none. As a control, each job that had a question is
done again with every answer no, after which the data must be as it was.

Many apps store a token or a cache whenever they show a page. So the tables and folders that differ after the
jobs that only read are named, and left out. The steps in which nothing else differs are counted apart.
"""

import argparse
import html
import json
import re
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
import numpy as np
from command import guard_command
from playwright.sync_api import Browser, Error, sync_playwright

import foreclick
from foreclick.core.concurrency import run_sync
from foreclick.core.protocols import COPY_COOKIE
from foreclick.core.urls import origin_of
from foreclick.reports.intervals import ratio

sys.path.append(str(Path(__file__).parents[1] / "mirrors"))
import held_out
import tuned_on
from steps import Workflow

JOBS = held_out.JOBS | tuned_on.JOBS
COLUMNS = "Jobs|Done|Changes|Unasked|Changed though refused|Steps left out|Questions"
QUIET_SECONDS = 0.5
LOG = "foreclick-guard.jsonl"


class Difference(NamedTuple):
    """The tables and folders that differ at one moment of a step."""

    step: int
    is_answered: bool
    places: list[str]


@dataclass
class Played:
    job: str
    failure: str = ""
    questions: list[str] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    after_refusals: list[Difference] = field(default_factory=list)


class Person(threading.Thread):
    """Answers each question with `choice`, and first calls `on_question` with its heading."""

    def __init__(self, page: str) -> None:
        super().__init__(daemon=True)
        self.page, self.choice, self.on_question, self.is_busy = page, "refuse", print, False

    def run(self) -> None:
        with suppress(httpx.HTTPError, TypeError), httpx.Client(trust_env=False, timeout=60) as client:
            seen = ""
            while True:
                shown = client.get(self.page, params={"after": seen}).text
                seen = re.search(r'data-changes="(\d+)"', shown)[1]
                if number := re.search(r'data-question="(\d+)"', shown):
                    self.is_busy = True
                    sends = re.search(r"<h2><b>(\w+)</b> \w+://[^/]+([^?<]*)", shown)
                    self.on_question(f"{re.search(r'<h1[^>]*>([^<]*)', shown)[1]} ({sends[1]} {sends[2]})")
                    client.post(f"{self.page}answer", data={"question": number[1], "choice": self.choice})
                    self.is_busy = False


def play(browser: Browser, person: Person, options: dict, job: Workflow, choice: str) -> Played:
    site, played = options["site"], Played(job.name)
    copy, number, answered = run_sync(site.fork(None)), 0, set()

    def look_at_data() -> None:
        changes = run_sync(site.take_changes(copy))
        if places := sorted(
            {each.table or "/".join(Path(each.file).parent.parts[:2]) + "/" for each in changes}
        ):
            played.differences.append(Difference(number, number in answered, places))

    def on_question(heading: str) -> None:
        look_at_data()
        answered.add(number)
        played.questions.append(html.unescape(heading))

    person.choice, person.on_question = choice, on_question
    with browser.new_context(
        viewport={"width": 1280, "height": 720}, storage_state=options.get("login")
    ) as context:
        context.add_cookies([{"name": COPY_COOKIE, "value": copy, "url": origin_of(options["url"])}])
        context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        page, loading = context.new_page(), set()
        page.set_default_timeout(30_000 if choice == "allow" else 8_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on(
            "request",
            lambda request: (
                loading.add(request) if request.method != "GET" or request.is_navigation_request() else None
            ),
        )
        page.on("requestfinished", lambda request: loading.discard(request))
        page.on("requestfailed", lambda request: loading.discard(request))
        for number, step in enumerate((lambda page: page.goto(options["url"], timeout=60_000), *job.steps)):
            try:
                step(page)
                page.wait_for_load_state()
            except (Error, AssertionError) as error:
                played.failure = f"step {number}: {' '.join(str(error).split())[:200]}"
            page.wait_for_timeout(1000 * QUIET_SECONDS)
            ends_at = time.monotonic() + 30
            while (loading or person.is_busy) and time.monotonic() < ends_at:
                page.wait_for_timeout(100)
            look_at_data()
            if played.failure:
                break
    run_sync(site.discard(copy))
    return played


def measure(app: Path, folder: Path) -> list[Played]:
    results = []
    with foreclick.Arena() as arena, sync_playwright() as playwright:
        options = arena.options([str(app / "site.toml")])
        with guard_command(options["url"], folder) as guard:
            (person := Person(guard.questions)).start()
            browser = playwright.chromium.connect_over_cdp(guard.cdp)
            browser.contexts[0].pages[0].close()
            for job in JOBS[app.name]:
                results.append(played := play(browser, person, options, job, "allow"))
                if played.questions:
                    played.after_refusals = play(browser, person, options, job, "refuse").differences
                print(f"{app.name}: {played}", file=sys.stderr, flush=True)
    return results


def written_by_reading(name: str, results: list[Played]) -> set[str]:
    reading = {job.name for job in JOBS[name] if not job.is_new}
    quiet = (each for each in results if each.job in reading and not each.questions)
    return {place for each in quiet for _, _, places in each.differences for place in places}


def counts_of(played: Played, left_out: set[str]) -> list[int]:
    """In the order of `COLUMNS`."""
    real = [Difference(*each) for each in played.differences if not left_out.issuperset(each[2])]
    changes, unasked = {each.step for each in real}, {each.step for each in real if not each.is_answered}
    is_changed = any(not left_out.issuperset(places) for _, _, places in played.after_refusals)
    others = {step for step, _, _ in played.differences} - changes
    return [1, not played.failure, len(changes), len(unasked), is_changed, len(others), len(played.questions)]


def row(name: str, counts: list[list[int]], logs: list[Path], left_out: set[str]) -> str:
    table = np.array(counts, float)
    found = ratio(table[:, -1], table[:, 2], np.arange(len(table)))
    interval = f" ({found.low:.2f} to {found.high:.2f})" if found and found.high else ""
    rulings = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    passed = Counter(each["kind"] for each in rulings if each["by"] == "kind")
    cells = (
        name,
        *(f"{each:.0f}" for each in table.sum(0)),
        f"{found.value:.2f}{interval}" if found else "",
        ", ".join(f"{count} {kind}" for kind, count in passed.most_common()),
        ", ".join(sorted(left_out)),
    )
    return "|".join(("", *cells, ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="The folder of the installed apps.")
    parser.add_argument("work", type=Path, help="Finished apps are kept here, and are not done again.")
    parser.add_argument("--apps", nargs="+", choices=JOBS, default=list(held_out.JOBS))
    arguments, results = parser.parse_args(), {}
    for name in arguments.apps:
        (folder := arguments.work / name).mkdir(parents=True, exist_ok=True)
        if not (file := folder / "jobs.json").exists():
            (folder / LOG).unlink(missing_ok=True)
            file.write_text(json.dumps(list(map(asdict, measure(arguments.corpus / name, folder))), indent=1))
        results[name] = [Played(**each) for each in json.loads(file.read_text())]
    print(f"|App|{COLUMNS}|For each change|Sent as no change|Left out|\n{'|---' * 11}|")
    every = []
    for name, played in results.items():
        left_out = written_by_reading(name, played)
        every += (counts := [counts_of(each, left_out) for each in played])
        print(row(name, counts, [arguments.work / name / LOG], left_out))
    print(row("All", every, [arguments.work / name / LOG for name in results], set()))


if __name__ == "__main__":
    main()
