"""Verifying a mirror in another process, and repairing what fails."""

import logging
import subprocess
import sys
from math import inf
from pathlib import Path
from time import monotonic

from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output
from foreclick.core.protocols import Model
from foreclick.mirror import contract, verdicts
from foreclick.mirror.build import build
from foreclick.mirror.build.proposals import propose_rules
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.evidence import Capture, Done, Proposal
from foreclick.mirror.memory import release_memory
from foreclick.mirror.verdicts import Verdicts
from foreclick.sites.mirror.folder import RECORDED, RULES, read_json

log = logging.getLogger(__name__)

_LEAST_SECONDS = 60  # However late it is, a report without its figure would be of no use.


class _CannotVerify(ForeclickError):
    """The verifier could not even open the site."""


def run_verifier(folder: Path, seconds: float = inf) -> Verdicts:
    """Verify a mirror in a process of its own, in about `seconds` at most."""
    release_memory()
    command = [sys.executable, "-P", "-m", "foreclick.mirror.verify", str(folder.resolve()), str(seconds)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise _CannotVerify(done.stdout.strip() or f"The verifier stopped with status {done.returncode}.")
    return read_json(folder / verdicts.FILE, Verdicts)


def contract_output(folder: Path) -> Output:
    """Raise if the contract has been edited."""
    return Output(folder, "mirror", is_earlier=lambda _: True).check(contract.FILE)


def rebuild(folder: Path, capture: Capture, *, keeps_edits: bool = True) -> bool:
    """Build the site and its contract from the capture, and return whether the site has changed."""
    files = [folder / RULES, folder / RECORDED]
    before = [each.read_bytes() if each.exists() else b"" for each in files]
    build(folder, capture, keeps_edits=keeps_edits)
    if not keeps_edits:
        (folder / contract.FILE).unlink(missing_ok=True)
    contract_output(folder).write(contract.FILE, contract.make_contract(capture).model_dump_json(indent=1))
    return before != [each.read_bytes() for each in files]


def verify_and_repair(
    folder: Path, reader: SourceReader, rounds: int, writer: Model | None, deadline: float
) -> list[Verdicts]:
    """Return each round's verdicts. It stops when all pass, nothing changes, or rounds or time run out.

    Only checks guide a repair. The jobs that are reported never do.
    """
    capture, history, asked = reader.capture, list[Verdicts](), set[str]()
    is_fresh = _build_if_outdated(folder, capture)
    while True:
        began = monotonic()
        try:
            history.append(found := run_verifier(folder, max(deadline - began, _LEAST_SECONDS)))
        except _CannotVerify:
            if history or not rebuild(folder, capture):
                raise
            continue
        is_last = len(history) >= rounds or monotonic() + 2 * (monotonic() - began) > deadline
        failing = {each.evidence for each in found.failed}
        refuted = [each for each in capture.notes(Proposal) if failing & set(each.rule.evidence)]
        for proposal in refuted:
            capture.forget(Proposal, proposal.key)
        if not found.failed or (is_last and not refuted):
            return history
        missing = {address for check in found.failed for address in check.missing} if not is_last else set()
        log.info("Checks that failed: %s. Addresses to capture again: %s.", len(found.failed), len(missing))
        for address in sorted(missing):
            if reply := reader.reply(address, "resource"):
                reader.gather(address, reply)
                is_fresh = False
        has_changed, is_fresh = bool(refuted or not is_fresh) and rebuild(folder, capture), True
        if writer and not (has_changed or is_last):
            has_changed = propose_rules(writer, folder, capture, found.failed, asked) and rebuild(
                folder, capture
            )
        if not has_changed:
            return history


def _build_if_outdated(folder: Path, capture: Capture) -> bool:
    if capture.has(Done, edition := f"built {capture.size()}") and (folder / contract.FILE).exists():
        return False
    log.info("Building the mirror.")
    rebuild(folder, capture)
    capture.note(Done(key=edition))
    return True
