"""What the verifier found. It is all that passes from it to the rest."""

from collections.abc import Mapping
from statistics import fmean
from typing import Literal

from foreclick.core.checks import Record
from foreclick.mirror.walks import FormKind, ReadingKind

FILE, SCREENSHOTS = "verification/verdicts.json", "verification"
Kind = Literal["page", "resource", "state", "search", "workflow", "promise", "blocked"]
JobKind = ReadingKind | FormKind


class Fidelity(Record):
    pixel: float
    ssim: float
    text_f1: float


class VerifierCheck(Record):
    """One check. Its `remedy` is "repair" if the capture has the answer, and else "recapture"."""

    kind: Kind
    name: str
    verdict: Literal["passed", "failed", "source-blocked"] = "passed"
    reason: str = ""
    remedy: Literal["", "repair", "recapture"] = ""
    evidence: str = ""
    missing: tuple[str, ...] = ()
    fidelity: Fidelity | None = None


class JobVerdict(Record):
    """One everyday job. If it failed, it stopped at the last of its `steps`."""

    kind: JobKind
    name: str
    verdict: Literal["passed", "failed", "unscored"] = "passed"
    steps: tuple[str, ...] = ()
    reason: str = ""


class Verdicts(Record):
    """All checks and jobs of one site, whose hash is `candidate`. No repair reads the jobs.

    Of the `links` that the source showed on the way, those `not_captured` are given with their names.
    """

    candidate: str
    checks: tuple[VerifierCheck, ...]
    jobs: tuple[JobVerdict, ...] = ()
    links: int = 0
    not_captured: Mapping[str, str] = {}
    left_out: int = 0  # The checks that there was no time for.

    @property
    def failed(self) -> list[VerifierCheck]:
        return [each for each in self.checks if each.verdict == "failed"]

    @property
    def fidelity(self) -> Fidelity | None:
        measured = [each.fidelity.model_dump() for each in self.checks if each.fidelity]
        return (
            Fidelity(**{name: fmean(e[name] for e in measured) for name in measured[0]}) if measured else None
        )
