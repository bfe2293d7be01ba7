"""What `mirror` reports. Its JSON is `MirrorReport`, field for field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.mirror.evidence import Capture, Gap, Spent
from foreclick.mirror.tasks.accepting import TaskCounts
from foreclick.mirror.verdicts import Verdicts
from foreclick.sites.mirrors.rules import MirrorRules

_CAPABILITIES = ("search", "workflow")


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
