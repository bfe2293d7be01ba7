"""`python -m foreclick.mirror.verify FOLDER`. Terms on standard input let it ask the source too."""

import asyncio
import hashlib
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import httpx

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.mirror import contract as contracts
from foreclick.mirror import verdicts
from foreclick.mirror.contract import Contract
from foreclick.mirror.evidence import Capture
from foreclick.mirror.source import CrawlPolicy, Source
from foreclick.mirror.verdicts import Verdicts, VerifierCheck
from foreclick.mirror.verify.appearance import state_checks
from foreclick.mirror.verify.client import MirrorClient
from foreclick.mirror.verify.reads import failed, honesty_checks, recorded_checks, search_checks
from foreclick.mirror.verify.writes import workflow_checks
from foreclick.sites.mirror.folder import RECORDED, RULES, read_json
from foreclick.sites.mirror.server import MirrorServer


def hash_of(folder: Path) -> str:
    files = (folder / each for each in (RULES, RECORDED))
    return hashlib.sha256(b"".join(hashlib.sha256(each.read_bytes()).digest() for each in files)).hexdigest()


async def verify(folder: Path, terms: CrawlPolicy | None) -> Verdicts:
    contract, pictures = read_json(folder / contracts.FILE, Contract), folder / verdicts.SCREENSHOTS
    pictures.mkdir(exist_ok=True)
    with ExitStack() as stack:
        server = stack.enter_context(closing(MirrorServer(folder)))
        frozen, evidence = hash_of(folder), stack.enter_context(Capture(folder))
        client = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        source = stack.enter_context(closing(Source(terms))) if terms else None
        reader, writer = [MirrorClient(client, server.origin, await server.fork(None)) for _ in range(2)]
        seed = await server.fingerprint(reader.copy)
        # The reads come after the writes, so they also show that a fork sees none of another's.
        checks = [
            *workflow_checks(contract.workflows, writer),
            *recorded_checks(contract, evidence, reader),
            *(check for each in contract.searches for check in search_checks(each, evidence, reader, source)),
            *honesty_checks(contract, reader),
            *await state_checks(contract, evidence, server, pictures),
            *(
                VerifierCheck(kind="blocked", name=k, verdict="source-blocked", reason=f"{v}.")
                for k, v in contract.blocked.items()
            ),
        ]
        promises = {
            "A reset gives the first state": await server.fingerprint(await server.fork(None)) == seed,
            "The candidate is as it was frozen": hash_of(folder) == frozen,
        }
    for name, is_kept in promises.items():
        checks.append(
            VerifierCheck(kind="promise", name=name)
            if is_kept
            else failed(VerifierCheck(kind="promise", name=name), "It is not.")
        )
    return Verdicts(candidate=frozen, checks=tuple(checks))


if __name__ == "__main__":
    given, mirror = sys.stdin.read(), Path(sys.argv[1])
    try:
        found = asyncio.run(verify(mirror, CrawlPolicy.model_validate_json(given) if given else None))
        write_text(mirror / verdicts.FILE, found.model_dump_json(indent=1, exclude_defaults=True))
    except (ForeclickError, OSError) as error:
        print(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
