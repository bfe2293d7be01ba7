"""Freeze, verify, mend, and verify again."""

import logging
import subprocess
import sys
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output
from foreclick.core.protocols import Model
from foreclick.mirror import contract, verdicts
from foreclick.mirror.build import build
from foreclick.mirror.build.proposals import propose
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.evidence import Capture, Proposal
from foreclick.mirror.source import CrawlPolicy
from foreclick.mirror.verdicts import Verdicts
from foreclick.sites.mirror.folder import RECORDED, RULES, read_json

log = logging.getLogger(__name__)


class Broken(ForeclickError):
    """The candidate could not even be opened."""


def verified(folder: Path, terms: CrawlPolicy | None = None) -> Verdicts:
    command = [sys.executable, "-P", "-m", "foreclick.mirror.verify", str(folder.resolve())]
    done = subprocess.run(
        command,
        input=terms.model_dump_json() if terms else "",
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if done.returncode:
        raise Broken(done.stdout.strip() or f"The verifier stopped with status {done.returncode}.")
    return read_json(folder / verdicts.FILE, Verdicts)


def contract_output(folder: Path) -> Output:
    """Raise if the contract has been edited."""
    return Output(folder, "mirror", is_earlier=lambda _: True).check(contract.FILE)


def rebuild(folder: Path, evidence: Capture, *, keeps_edits: bool = True) -> bool:
    """Whether the site is another than it was."""
    files = [folder / RULES, folder / RECORDED]
    before = [each.read_bytes() if each.exists() else b"" for each in files]
    build(folder, evidence, keeps_edits=keeps_edits)
    if not keeps_edits:
        (folder / contract.FILE).unlink(missing_ok=True)
    contract_output(folder).write(contract.FILE, contract.contract_of(evidence).model_dump_json(indent=1))
    return before != [each.read_bytes() for each in files]


def mended(folder: Path, reader: SourceReader, rounds: int, writer: Model | None) -> list[Verdicts]:
    """Each round's verdicts. It stops when all pass, when nothing changes, or after `rounds`."""
    evidence, history, asked = reader.evidence, list[Verdicts](), set[str]()
    while True:
        try:
            history.append(found := verified(folder, reader.source.terms))
        except Broken:
            if history or not rebuild(folder, evidence):
                raise
            continue
        is_last, failing = len(history) >= rounds, {each.evidence for each in found.failed}
        refuted = [each for each in evidence.notes(Proposal) if failing & set(each.rule.evidence)]
        for proposal in refuted:
            evidence.forget(Proposal, proposal.key)
        if not found.failed or (is_last and not refuted):
            return history
        missing = {address for check in found.failed for address in check.missing} if not is_last else set()
        log.info("Checks that failed: %s. Addresses to capture again: %s.", len(found.failed), len(missing))
        for address in sorted(missing):
            if reply := reader.reply(address, "resource"):
                reader.gather(address, reply)
        has_changed = rebuild(folder, evidence)
        if writer and not (has_changed or is_last):
            has_changed = propose(writer, folder, evidence, found.failed, asked) and rebuild(folder, evidence)
        if not has_changed:
            return history
