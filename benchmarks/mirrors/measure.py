"""Mirror six real apps, stop them, and play each one's workflows on its mirror and on a plain HAR replay.

What is finished is kept in WORK, and the same command goes on from there.
"""

import argparse
import base64
import json
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import fmean
from urllib.parse import urldefrag, urljoin

from playing import Ending, play
from playwright.sync_api import Browser, sync_playwright
from scipy.stats import binomtest
from sources import running
from workflows import WORKFLOWS

from foreclick.browser.cdp.chromium import find_chromium
from foreclick.mirror.evidence import Capture
from foreclick.mirror.verify.fidelity import measure_fidelity
from foreclick.sites.mirror.addresses import ORIGIN, address_of
from foreclick.sites.mirror.documents import tree_of
from foreclick.sites.mirror.http import replace_origin
from foreclick.sites.mirror.server import MirrorServer


def at_source(browser: Browser, name: str, work: Path) -> list[Ending]:
    """A workflow that may write gets a source of its own."""
    folder = work / "endings" / name
    folder.mkdir(parents=True, exist_ok=True)
    left = [each for each in WORKFLOWS[name] if not (folder / f"{each.name}.txt").exists()]
    for group in filter(None, ([e for e in left if not e.is_new], *([e] for e in left if e.is_new))):
        with running(name, work) as source:
            for workflow in group:
                if (ending := play(browser, workflow, *source)).failure:
                    sys.exit(f"{name}: {workflow.name!r} fails on the source itself, at {ending.failure}")
                (folder / f"{workflow.name}.png").write_bytes(ending.screenshot)
                (folder / f"{workflow.name}.txt").write_text(ending.text)
    files = (folder / each.name for each in WORKFLOWS[name])
    return [Ending("", e.with_suffix(".txt").read_text(), e.with_suffix(".png").read_bytes()) for e in files]


def mirrored(name: str, work: Path) -> dict:
    if not (file := work / f"{name}.report.json").exists():
        with running(name, work) as source:
            flags = ["--authorized", "--allow-writes", "--rate", "100", "--json"]
            flags += ["--login", source.login] * bool(source.login)
            command = [sys.executable, "-m", "foreclick", "mirror", source.url, "--out", work / name, *flags]
            file.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return json.loads(file.read_text())


def write_har(folder: Path, origin: str, file: Path) -> None:
    """All that the mirror recorded, also under each spelling that a page has for it."""
    with Capture(folder) as evidence:
        replies = dict(evidence.replies("page", "resource", "query"))
    spellings = {ORIGIN + address: address for address in replies}
    for address, reply in replies.items():
        for link in tree_of(reply).xpath("//@href | //@src") if reply.is_page else ():
            spellings[urldefrag(urljoin(ORIGIN + address, link)).url] = address_of(link, address)
    entries = []
    for url, reply in ((url, replies[each]) for url, each in spellings.items() if each in replies):
        headers = {"Content-Type": reply.type, "Location": reply.location.replace(ORIGIN, origin)}
        content = {
            "text": base64.b64encode(replace_origin(reply.body, ORIGIN, origin)).decode(),
            "encoding": "base64",
        }
        named = [{"name": name, "value": value} for name, value in headers.items() if value]
        request = {"method": "GET", "url": url.replace(ORIGIN, origin), "headers": []}
        entries.append(
            {"request": request, "response": {"status": reply.status, "headers": named, "content": content}}
        )
    file.write_text(json.dumps({"log": {"entries": entries}}))


def measured(browser: Browser, name: str, work: Path) -> dict:
    if (file := work / f"{name}.result.json").exists():
        return json.loads(file.read_text())
    endings, report, rows = at_source(browser, name, work), mirrored(name, work), []
    with socket.socket() as silent:  # An address of our own, at which nothing listens.
        silent.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{silent.getsockname()[1]}"
        write_har(work / name, origin, har := work / f"{name}.har")
        for workflow, wanted in zip(WORKFLOWS[name], endings, strict=True):
            with closing(MirrorServer(work / name)) as server:
                got = play(browser, workflow, server.origin + server.manifest.home)
            replayed = play(browser, workflow, origin + server.manifest.home, har=har)
            alike = measure_fidelity(
                (wanted.screenshot, got.screenshot), (wanted.text, got.text)
            ).model_dump()
            rows.append(
                {
                    "name": workflow.name,
                    "is_new": workflow.is_new,
                    "mirror": got.failure,
                    "har": replayed.failure,
                    **alike,
                }
            )
    file.write_text(json.dumps(result := {"report": report, "rows": rows}, indent=1))
    return result


def passes(rows: list[dict], side: str) -> str:
    count = sum(not each[side] for each in rows)
    low, high = binomtest(count, len(rows)).proportion_ci()
    return f"{count} of {len(rows)} ({low:.0%} to {high:.0%})"


def show(name: str, rows: list[dict]) -> None:
    for label, states in ((name, rows), ("  where it passed", [each for each in rows if not each["mirror"]])):
        means = (f"{key} {fmean(each[key] for each in states):.3f}" for key in ("pixel", "ssim", "text_f1"))
        print(f"{label}: {', '.join(means)}")
    new = [each for each in rows if each["is_new"]]
    for side in ("mirror", "har"):
        print(f"  {side:7}{passes(rows, side)}, with new values {passes(new, side)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", nargs="+", choices=WORKFLOWS, default=list(WORKFLOWS))
    arguments, chromium, everything = parser.parse_args(), find_chromium(), []
    with sync_playwright() as playwright:
        shared = playwright.chromium.launch(executable_path=chromium)
        for site in arguments.only:
            result = measured(shared, site, arguments.work.resolve())
            everything += result["rows"]
            show(site, result["rows"])
            made, found = result["report"], result["report"]["findings"]
            print(f"  {made['pages']} pages in {made['cost']['seconds']:.0f} s. Tasks: {made['tasks']}")
            print(f"  Checks: {found['passed']} good, {found['failed']} bad. Coverage {found['coverage']}")
            for each in filter(lambda row: row["mirror"], result["rows"]):
                print(f"  Failed: {each['name']}, at {each['mirror']}", flush=True)
    show("All", everything)
