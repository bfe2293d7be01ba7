"""What the verifier found. It is all that passes from it to the rest."""

from statistics import fmean
from typing import Literal

from foreclick.core.checks import Record

FILE, SCREENSHOTS = "verification/verdicts.json", "verification"
Kind = Literal["page", "resource", "state", "search", "workflow", "promise", "blocked"]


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


class Verdicts(Record):
    """All checks of one site, whose hash is `candidate`."""

    candidate: str
    checks: tuple[VerifierCheck, ...]

    @property
    def failed(self) -> list[VerifierCheck]:
        return [each for each in self.checks if each.verdict == "failed"]

    @property
    def fidelity(self) -> Fidelity | None:
        measured = [each.fidelity.model_dump() for each in self.checks if each.fidelity]
        return (
            Fidelity(**{name: fmean(e[name] for e in measured) for name in measured[0]}) if measured else None
        )
