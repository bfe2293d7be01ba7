"""A mirror's report, as data and as a page that opens from disk, and the blind comparison of two."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output
from foreclick.mirror import verdicts
from foreclick.mirror.evidence import Capture, Gap, PageCapture, RunCost
from foreclick.mirror.jobs import JobShare, MirrorJobs, in_words, share_of, summarise_jobs
from foreclick.mirror.page_capture import describe_state
from foreclick.mirror.tasks import TaskCounts
from foreclick.mirror.verdicts import Verdicts
from foreclick.reports.html import is_page, page_output, templates_of
from foreclick.reports.intervals import Estimate
from foreclick.sites.mirror.addresses import route_of
from foreclick.sites.mirror.folder import read_manifest
from foreclick.sites.mirror.rules import MirrorRules

_CAPABILITIES = ("search", "workflow")
_JOBS = {
    "menu": "Follow a menu",
    "record": "Open a record",
    "look-up": "Look something up",
    "filter": "Filter or sort",
    "page": "Turn a page",
    "search": "Search",
    "create": "Create",
    "comment": "Comment",
    "edit": "Edit",
    "delete": "Delete",
}
REPORT = "report.html"
_TEMPLATES = templates_of("foreclick.mirror", in_words=in_words, labels=_JOBS, Estimate=Estimate)
_NO_JOBS = summarise_jobs(Verdicts(candidate="", checks=()))


@dataclass(frozen=True)
class MirrorCost:
    """What all runs into a mirror's folder cost.

    Attributes:
        requests, writes: The requests to the source, and how many of them were writes.
        seconds: The time that the runs took.
        tokens, dollars: What the language model used.
    """

    requests: int
    writes: int
    seconds: float
    tokens: int
    dollars: float


@dataclass(frozen=True)
class Findings:
    """What the verifier found in a mirror.

    Attributes:
        passed, failed, source_blocked: The number of checks with each verdict.
        pixel, ssim, text_f1: How alike source and mirror are in a browser, on average, from 0 to 1.
        capabilities: The number of forms and searches, untried ones included.
        coverage: The share of those that passed all their checks. It counts a rare form as a main one.
        failures: The name and reason of each failed check.
        jobs: The everyday jobs that work, which say best whether the mirror can be used.
        left_out: The number of checks that there was no time for. `verify_mirror` makes them all.
    """

    passed: int
    failed: int
    source_blocked: int
    pixel: float | None
    ssim: float | None
    text_f1: float | None
    capabilities: int
    coverage: float | None
    failures: list[str]
    jobs: MirrorJobs = _NO_JOBS
    left_out: int = 0


@dataclass(frozen=True)
class MirrorReport:
    """What `mirror_site` made.

    Attributes:
        folder: Where the mirror is.
        pages, states: How many pages were captured, and how many states were checked in a browser.
        rules: The number of rules that were "observed" and "inferred".
        findings: The last verification.
        rounds: The number of failed checks at each verification.
        gaps: The reason for each thing that was left out.
        tasks, cost: The tasks that were made, and what it all cost.
        jobs: The everyday jobs that work, as in `findings`.
    """

    folder: str
    pages: int
    states: int
    rules: dict[str, int]
    findings: Findings
    rounds: list[int]
    gaps: dict[str, str]
    tasks: TaskCounts
    cost: MirrorCost
    jobs: MirrorJobs = _NO_JOBS


def summarise_verdicts(verdicts: Verdicts) -> Findings:
    counts = Counter(each.verdict for each in verdicts.checks)
    fidelity = verdicts.fidelity
    works = dict[str, bool]()
    for check in verdicts.checks:
        if check.kind in _CAPABILITIES or (check.kind == "blocked" and not check.name.startswith("/")):
            name = check.evidence if check.kind == "search" else check.name
            works[name] = works.get(name, True) and check.verdict == "passed"
    return Findings(
        passed=counts["passed"],
        failed=counts["failed"],
        source_blocked=counts["source-blocked"],
        pixel=fidelity.pixel if fidelity else None,
        ssim=fidelity.ssim if fidelity else None,
        text_f1=fidelity.text_f1 if fidelity else None,
        capabilities=len(works),
        coverage=sum(works.values()) / len(works) if works else None,
        failures=[f"{each.name}: {each.reason}" for each in verdicts.failed],
        jobs=summarise_jobs(verdicts),
        left_out=verdicts.left_out,
    )


def make_report(
    folder: Path, capture: Capture, rules: MirrorRules, rounds: Sequence[Verdicts], tasks: TaskCounts
) -> MirrorReport:
    spent = capture.notes(RunCost)
    return MirrorReport(
        folder=str(folder),
        pages=len(capture.addresses("page")),
        states=sum(each.kind == "state" for each in rounds[-1].checks),
        rules=dict(Counter(each.basis for each in (*rules.writes, *rules.forwards, *rules.listings))),
        findings=summarise_verdicts(rounds[-1]),
        rounds=[len(each.failed) for each in rounds],
        gaps={each.key: each.reason for each in capture.notes(Gap)},
        tasks=tasks,
        cost=MirrorCost(
            *(sum(getattr(each, name) for each in spent) for name in MirrorCost.__dataclass_fields__)
        ),
        jobs=summarise_jobs(rounds[-1]),
    )


class _ScreenshotPair(NamedTuple):
    name: str
    source: str
    mirror: str


def check_report(folder: Path) -> Output:
    """Raise if the folder's report is the user's, or was edited. Call it before capturing."""
    return Output(folder, "mirror", is_earlier=is_page).check(REPORT)


def write_report(folder: Path, report: MirrorReport, found: Verdicts, rules: MirrorRules) -> None:
    source = read_manifest(folder).source
    shown = {"report": report, "checks": found.checks, "shots": _shots(folder), "source": source}
    shown |= {"jobs": found.jobs, "kinds": _by_kind(found), "missing": missing_by_kind(report.jobs)}
    every_rule = (*rules.writes, *rules.forwards, *rules.listings)
    output = check_report(folder)
    output.write(REPORT, _TEMPLATES.get_template("mirror.html").render(shown, rules=every_rule))
    output.finish()


def missing_by_kind(jobs: MirrorJobs) -> list[tuple[str, str, int]]:
    """For each kind of page that links lead to in vain, return one link's name and address, and the count."""
    kinds = defaultdict(list)
    for address, name in jobs.not_captured.items():
        kinds[route_of(address)].append((name, address))
    return [(*each[0], len(each)) for each in sorted(kinds.values(), key=len, reverse=True)]


def _by_kind(found: Verdicts) -> dict[str, JobShare]:
    scored = [each for each in found.jobs if each.verdict != "unscored"]
    shares = {label: share_of([e for e in scored if e.kind == kind]) for kind, label in _JOBS.items()}
    return {label: share for label, share in shares.items() if share.tried}


def blind_comparison(one: str | Path, other: str | Path, out: str | Path) -> int:
    """Write a page on which a person picks the closer of two mirrors, without seeing their names.

    Args:
        one: A mirror's folder.
        other: The folder of another mirror of the same site.
        out: The HTML file to write.

    Returns:
        The number of states on the page.
    """
    page = page_output(out, "blind", "Which is closer?")
    first, second = (
        {e.name: e for e in _shots(Path(folder).expanduser()).values()} for folder in (one, other)
    )
    if not (shared := sorted(first.keys() & second.keys())):
        raise ForeclickError(
            f"{one} and {other} have no verified state in common. Give two mirrors of one site."
        )
    answers = (Random().sample([(0, first[e].mirror), (1, second[e].mirror)], 2) for e in shared)
    questions = [(name, first[name].source, pair) for name, pair in zip(shared, answers, strict=True)]
    page.write(
        _TEMPLATES.get_template("blind.html").render(questions=questions, names=[str(one), str(other)])
    )
    return len(shared)


def _shots(folder: Path) -> dict[str, _ScreenshotPair]:
    read_manifest(folder)
    with Capture(folder) as capture:
        files = (
            (each, folder / verdicts.SCREENSHOTS / f"{each.key}.png") for each in capture.notes(PageCapture)
        )
        return {
            view.key: _ScreenshotPair(
                describe_state(view), _inline(capture.blob(view.screenshot)), _inline(file.read_bytes())
            )
            for view, file in files
            if file.exists()
        }


def _inline(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
