"""`python -m foreclick.mirror.verify FOLDER SECONDS`. What it has no time for is left out, and counted."""

import asyncio
import hashlib
import sys
from collections import Counter
from contextlib import ExitStack, closing
from math import inf
from pathlib import Path
from time import monotonic

import httpx

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.core.progress import progress
from foreclick.mirror import contract as contracts
from foreclick.mirror import verdicts
from foreclick.mirror.contract import Contract
from foreclick.mirror.evidence import Capture, FormUse, Gap
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.verdicts import JobKind, JobVerdict, Verdicts, VerifierCheck
from foreclick.mirror.verify.appearance import StateChecker
from foreclick.mirror.verify.client import MirrorClient
from foreclick.mirror.verify.forms import FormUser
from foreclick.mirror.verify.reads import check_misses, check_recorded, check_search, mark_failed
from foreclick.mirror.verify.visitor import Visitor
from foreclick.mirror.verify.walks import WalkChecker, links_not_captured
from foreclick.mirror.verify.writes import check_workflows
from foreclick.mirror.walks import PATIENCE, SourceSurvey
from foreclick.sites.mirror.folder import RECORDED, RULES, read_json
from foreclick.sites.mirror.server import MirrorServer

# By when each part of the browser's work must end, as a share of its time. One that is early leaves more.
_READING, _OFFERS, _WORKFLOWS = 0.38, 0.85, 0.95
_FAILED = "The verifier failed before it had a verdict."


def _hash_site(folder: Path) -> str:
    digests = b""
    for name in (RULES, RECORDED):
        with (folder / name).open("rb") as file:
            digests += hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(digests).hexdigest()


async def verify(folder: Path, seconds: float = inf) -> Verdicts:
    contract, deadline = read_json(folder / contracts.FILE, Contract), monotonic() + seconds
    with ExitStack() as stack:
        server = stack.enter_context(closing(MirrorServer(folder)))
        frozen, capture = _hash_site(folder), stack.enter_context(Capture(folder))
        client = stack.enter_context(httpx.Client(trust_env=False, verify=False, timeout=60))  # No TLS.
        reader, writer = [MirrorClient(client, server.origin, await server.fork(None)) for _ in range(2)]
        seed, survey = await server.fingerprint(reader.copy), next(iter(capture.notes(SourceSurvey)), None)
        recorded = len(contract.pages) + len(contract.resources)
        # The reads come after the writes, so they also show that a fork sees none of another's.
        checks = [
            *check_workflows(contract.workflows, writer),
            *progress(check_recorded(contract, capture, reader), "Verifying replies", recorded),
            *(check for each in contract.searches for check in check_search(each, capture, reader)),
            *check_misses(contract, reader),
        ]
        links, not_captured = links_not_captured(survey, reader) if survey else (0, {})
        (pictures := folder / verdicts.SCREENSHOTS).mkdir(exist_ok=True)
        states = StateChecker(contract, capture, pictures)
        jobs, workflows, left_out = await _in_a_browser(server, capture, survey, states, deadline)
        checks += [*workflows, *(looked := states.checks())]
        for name, reason in contract.blocked.items():
            checks.append(
                VerifierCheck(kind="blocked", name=name, verdict="source-blocked", reason=f"{reason}.")
            )
        promises = {
            "A reset gives the first state": await server.fingerprint(await server.fork(None)) == seed,
            "The candidate is as it was frozen": _hash_site(folder) == frozen,
        }
    for name, is_kept in promises.items():
        check = VerifierCheck(kind="promise", name=name)
        checks.append(check if is_kept else mark_failed(check, "It is not."))
    return Verdicts(
        candidate=frozen,
        checks=tuple(checks),
        jobs=tuple(jobs),
        links=links,
        not_captured=not_captured,
        left_out=left_out + len(states.views) - len(looked),
    )


async def _in_a_browser(
    server: MirrorServer, capture: Capture, survey: SourceSurvey | None, states: StateChecker, deadline: float
) -> tuple[list[JobVerdict], list[VerifierCheck], int]:
    """Return the verdicts on jobs and on forms, and how many forms there was no time for."""
    forms, began = capture.notes(FormUse), monotonic()
    jobs, workflows, left_out = list[JobVerdict](), list[VerifierCheck](), 0

    def by(share: float) -> float:
        return began + share * (deadline - began)

    visitor = Visitor(server, {each.key: each.reason for each in capture.notes(Gap)})
    user, answering = FormUser(forms, visitor), {"accept_dialogs": True, **PATIENCE}
    if survey:
        walker = WalkChecker(survey, visitor)
        with left_out_on_fault("the jobs that read"):
            async with visitor.browsing(**answering):
                jobs += await walker.check_jobs(by(_READING))
        with left_out_on_fault("the jobs with forms"):
            async with visitor.browsing(**answering):
                jobs += await user.check_offers(survey, walker, by(_OFFERS))
        # A job without a verdict is counted too.
        drawn = [*(each.kind for each in survey.stops if each.kind), *(each.kind for each in survey.offers)]
        lost = Counter[JobKind](drawn) - Counter(each.kind for each in jobs)
        jobs += (JobVerdict(kind=e, name=e, verdict="unscored", reason=_FAILED) for e in lost.elements())
    if any(each.moves for each in forms):
        left_out = len({each.name for each in forms if each.moves})
        with left_out_on_fault("the checks of forms"):
            async with visitor.browsing(**answering):
                workflows, left_out = await user.check_workflows(by(_WORKFLOWS))
    if states.views:  # They were captured with each question answered no.
        with left_out_on_fault("the checks of states"):
            async with visitor.browsing():
                await states.look(visitor, deadline)
    return jobs, workflows, left_out


if __name__ == "__main__":
    mirror = Path(sys.argv[1])
    try:
        found = asyncio.run(verify(mirror, float(sys.argv[2])))
        write_text(mirror / verdicts.FILE, found.model_dump_json(indent=1, exclude_defaults=True))
    except (ForeclickError, OSError) as error:
        print(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
