"""The figure that a report leads with: the share of everyday jobs that work in a mirror."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import sqrt

from foreclick.mirror.verdicts import JobVerdict, Verdicts

_WITH_NEW_VALUES = ("search", "create", "comment", "edit", "delete")
_Z = 1.96


@dataclass(frozen=True)
class JobShare:
    """How many of some jobs work in a mirror.

    Attributes:
        passed, tried: The jobs that work, and all that were tried.
        share, low, high: The share that works, and its 95% interval. None if no job was tried.
    """

    passed: int
    tried: int
    share: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class FailedJob:
    """A job that can be done at the source, and not in its mirror.

    Attributes:
        kind: Such as "record", "search" or "edit".
        steps: What was done from the first page on. It stopped at the last step.
        reason: What happened there, and what to do about it where that is known.
    """

    kind: str
    steps: list[str]
    reason: str


@dataclass(frozen=True)
class MirrorJobs(JobShare):
    """Everyday jobs that were drawn from a mirror's source, and tried in the mirror in a browser.

    Attributes:
        passed, tried: The jobs that work, and all that were tried.
        share, low, high: The share that works, and its 95% interval. None if no job was tried.
        reading, new_values: The same for the jobs that only read, and for those that type new values.
        unscored: The jobs that the browser failed at, or that there was no time for.
        failures: Each job that failed.
        links: How many of the links that the source showed on the way were opened in the mirror.
        not_captured: By its address, the name of each of those that leads to "Not captured".
    """

    reading: JobShare
    new_values: JobShare
    unscored: int
    failures: list[FailedJob]
    links: int
    not_captured: dict[str, str]


def summarise_jobs(verdicts: Verdicts) -> MirrorJobs:
    jobs = [each for each in verdicts.jobs if each.verdict != "unscored"]
    return MirrorJobs(
        **asdict(share_of(jobs)),
        reading=share_of([each for each in jobs if each.kind not in _WITH_NEW_VALUES]),
        new_values=share_of([each for each in jobs if each.kind in _WITH_NEW_VALUES]),
        unscored=len(verdicts.jobs) - len(jobs),
        failures=[FailedJob(e.kind, list(e.steps), e.reason) for e in jobs if e.verdict == "failed"],
        links=verdicts.links,
        not_captured=dict(verdicts.not_captured),
    )


def share_of(jobs: Sequence[JobVerdict]) -> JobShare:
    """The interval is Wilson's. Jobs with one form tend to end alike, so they count once in its width."""
    if not jobs:
        return JobShare(0, 0, None, None, None)
    passed, count = sum(each.verdict == "passed" for each in jobs), len({(e.kind, e.name) for e in jobs})
    share, widened = passed / len(jobs), _Z**2 / count
    middle, half = share + widened / 2, _Z * sqrt(share * (1 - share) / count + widened / (4 * count))
    low, high = ((middle + side * half) / (1 + widened) for side in (-1, 1))
    return JobShare(passed, len(jobs), share, round(low, 3), round(high, 3))


def in_words(share: JobShare) -> str:
    if share.share is None:
        return "none was tried"
    interval = f"95% interval {share.low:.0%} to {share.high:.0%}"
    return f"{share.share:.0%}, {share.passed} of {share.tried} ({interval})"
