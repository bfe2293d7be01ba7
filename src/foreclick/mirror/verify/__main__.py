"""`python -m foreclick.mirror.verify FOLDER`. A `CrawlPolicy` on standard input lets it ask the source."""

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
from foreclick.mirror.verify.client import MirrorClient
from foreclick.mirror.verify.reads import check_misses, check_recorded, check_search, mark_failed
from foreclick.mirror.verify.writes import check_workflows
from foreclick.sites.mirror.folder import RECORDED, RULES, read_json
from foreclick.sites.mirror.server import MirrorServer


def _hash_site(folder: Path) -> str:
    files = (folder / each for each in (RULES, RECORDED))
    return hashlib.sha256(b"".join(hashlib.sha256(each.read_bytes()).digest() for each in files)).hexdigest()


async def verify(folder: Path, policy: CrawlPolicy | None) -> Verdicts:
    contract, pictures = read_json(folder / contracts.FILE, Contract), folder / verdicts.SCREENSHOTS
    pictures.mkdir(exist_ok=True)
    with ExitStack() as stack:
        server = stack.enter_context(closing(MirrorServer(folder)))
        frozen, capture = _hash_site(folder), stack.enter_context(Capture(folder))
        client = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        source = stack.enter_context(closing(Source(policy))) if policy else None
        reader, writer = [MirrorClient(client, server.origin, await server.fork(None)) for _ in range(2)]
        seed = await server.fingerprint(reader.copy)
        # The reads come after the writes, so they also show that a fork sees none of another's.
        checks = [
            *check_workflows(contract.workflows, writer),
            *check_recorded(contract, capture, reader),
            *(check for each in contract.searches for check in check_search(each, capture, reader, source)),
            *check_misses(contract, reader),
        ]
        if contract.states:
            from foreclick.mirror.verify.appearance import check_states  # The browser's code is slow to load.

            checks += await check_states(contract, capture, server, pictures)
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
