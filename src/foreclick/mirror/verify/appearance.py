"""Each state of the contract in a real browser, beside the source's."""

from pathlib import Path

from foreclick.browser.page import Page
from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.environment.browser import Browser
from foreclick.mirror.contract import Contract
from foreclick.mirror.evidence import Capture, PageCapture
from foreclick.mirror.page_capture import described, look, reach, viewing
from foreclick.mirror.verdicts import VerifierCheck
from foreclick.mirror.verify.fidelity import fidelity
from foreclick.mirror.verify.reads import failed
from foreclick.sites.mirror.server import MirrorServer

LEAST = {"pixel": 0.98, "ssim": 0.95, "text_f1": 0.97}


async def state_checks(
    contract: Contract, evidence: Capture, server: MirrorServer, pictures: Path
) -> list[VerifierCheck]:
    sights, checks = [each for each in evidence.notes(PageCapture) if each.key in contract.states], []
    manifest = server.manifest
    try:
        async with (
            Browser() as browser,
            viewing(browser, server.origin + manifest.home, manifest.captured_at, site=server) as page,
        ):
            for sight in progress(sights, "Verifying states"):
                checks.append(await _check(sight, page, evidence, server, contract, pictures))
    except Unscored as failure:
        checks += [
            failed(_blank(each), f"The browser failed: {failure.reason}") for each in sights[len(checks) :]
        ]
    return checks


def _blank(sight: PageCapture) -> VerifierCheck:
    return VerifierCheck(kind="state", name=described(sight), evidence=sight.key)


async def _check(
    sight: PageCapture,
    page: Page,
    evidence: Capture,
    server: MirrorServer,
    contract: Contract,
    pictures: Path,
) -> VerifierCheck:
    earlier, check = server.misses.copy(), _blank(sight)
    seen = await reach(page, server.origin, sight.address, sight.moves)
    screenshot, text = await look(page)
    (pictures / f"{sight.key}.png").write_bytes(screenshot)
    asked = (each.removeprefix("GET ") for each in server.misses - earlier if each.startswith("GET "))
    missing = tuple(each for each in asked if each not in contract.blocked and not evidence.reply(each))
    measured = fidelity(
        (evidence.blob(sight.screenshot), screenshot), (sight.text, text.replace(server.origin, ""))
    )
    check = check.model_copy(update={"fidelity": measured})
    if await server.changes(page.site_copy):
        await page.reset()
    if missing:
        return failed(check, f"It asks for {missing[0]}, which was never captured.", missing)
    if not seen:
        return failed(check, "A control that leads to it is not there.")
    low = [f"{name} {value:.3f}" for name, value in measured if value < LEAST[name]]
    return failed(check, f"It differs: {', '.join(low)}.") if low else check
