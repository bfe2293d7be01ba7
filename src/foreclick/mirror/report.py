"""What `mirror` reports. Its JSON is `MirrorReport`, field for field.

The report, and the blind comparison, as pages that open from disk.
"""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output
from foreclick.mirror import verdicts
from foreclick.mirror.evidence import Capture, Gap, PageCapture, Spent
from foreclick.mirror.page_capture import described
from foreclick.mirror.tasks import TaskCounts
from foreclick.mirror.verdicts import Verdicts
from foreclick.reports.html import is_page, page_output, templates_of
from foreclick.sites.mirror.folder import read_manifest
from foreclick.sites.mirror.rules import MirrorRules

_CAPABILITIES = ("search", "workflow")
REPORT = "report.html"
_TEMPLATES = templates_of("foreclick.mirror")


@dataclass(frozen=True)
class MirrorCost:
    """Over all runs into this folder. The verifier's few requests are not counted."""

    requests: int
    writes: int
    seconds: float
    tokens: int
    dollars: float


@dataclass(frozen=True)
class Findings:
    """`coverage` is the share of forms and searches that passed all their checks, untried ones included."""

    passed: int
    failed: int
    source_blocked: int
    pixel: float | None
    ssim: float | None
    text_f1: float | None
    capabilities: int
    coverage: float | None
    failures: list[str]


@dataclass(frozen=True)
class MirrorReport:
    """`rounds` has the number of failed checks at each verification."""

    folder: str
    pages: int
    states: int
    rules: dict[str, int]
    findings: Findings
    rounds: list[int]
    gaps: dict[str, str]
    tasks: TaskCounts
    cost: MirrorCost


def findings_of(verdicts: Verdicts) -> Findings:
    counts, fidelity, works = (
        Counter(each.verdict for each in verdicts.checks),
        verdicts.fidelity,
        dict[str, bool](),
    )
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
    )


def report_of(
    folder: Path, evidence: Capture, rules: MirrorRules, rounds: Sequence[Verdicts], tasks: TaskCounts
) -> MirrorReport:
    spent = evidence.notes(Spent)
    return MirrorReport(
        folder=str(folder),
        pages=len(evidence.addresses("page")),
        states=sum(each.kind == "state" for each in rounds[-1].checks),
        rules=dict(Counter(each.basis for each in (*rules.writes, *rules.forwards, *rules.listings))),
        findings=findings_of(rounds[-1]),
        rounds=[len(each.failed) for each in rounds],
        gaps={each.key: each.reason for each in evidence.notes(Gap)},
        tasks=tasks,
        cost=MirrorCost(
            *(sum(getattr(each, name) for each in spent) for name in MirrorCost.__dataclass_fields__)
        ),
    )


class ScreenshotPair(NamedTuple):
    name: str
    source: str
    mirror: str


def check_report(folder: Path) -> Output:
    """Raise if the folder's report is the user's, or was edited. Call it before capturing."""
    return Output(folder, "mirror", is_earlier=is_page).check(REPORT)


def write_report(folder: Path, report: MirrorReport, found: Verdicts, rules: MirrorRules) -> None:
    shown = {
        "report": report,
        "checks": found.checks,
        "shots": _shots(folder),
        "source": read_manifest(folder).source,
    }
    every_rule = (*rules.writes, *rules.forwards, *rules.listings)
    output = check_report(folder)
    output.write(REPORT, _TEMPLATES.get_template("mirror.html").render(shown, rules=every_rule))
    output.finish()


def blind_comparison(one: str | Path, other: str | Path, out: str | Path) -> int:
    """Writes a page on which a person picks the closer of two mirrors. Returns the number of states on it."""
    page = page_output(out, "blind", "Which is closer?")
    first, second = (
        {e.name: e for e in _shots(Path(folder).expanduser()).values()} for folder in (one, other)
    )
    if not (shared := sorted(first.keys() & second.keys())):
        raise ForeclickError(
            f"{one} and {other} have no verified state in common. Give two mirrors of one site."
        )
    questions = [
        (
            name,
            first[name].source,
            Random().sample(list(enumerate((first[name].mirror, second[name].mirror))), 2),
        )
        for name in shared
    ]
    page.write(
        _TEMPLATES.get_template("blind.html").render(questions=questions, names=[str(one), str(other)])
    )
    return len(shared)


def _shots(folder: Path) -> dict[str, ScreenshotPair]:
    read_manifest(folder)
    with Capture(folder) as evidence:
        files = (
            (each, folder / verdicts.SCREENSHOTS / f"{each.key}.png") for each in evidence.notes(PageCapture)
        )
        return {
            sight.key: ScreenshotPair(
                described(sight), _inline(evidence.blob(sight.screenshot)), _inline(file.read_bytes())
            )
            for sight, file in files
            if file.exists()
        }


def _inline(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
