"""Each state of the contract in a real browser, beside the source's."""

from pathlib import Path

from foreclick.browser.page import Page
from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.environment.browser import Browser
from foreclick.mirror.contract import Contract
from foreclick.mirror.evidence import Capture, PageCapture
from foreclick.mirror.page_capture import describe_state, open_page, reach_state, read_state
from foreclick.mirror.verdicts import VerifierCheck
from foreclick.mirror.verify.fidelity import measure_fidelity
from foreclick.mirror.verify.reads import mark_failed
from foreclick.sites.mirror.server import MirrorServer

_LEAST = {"pixel": 0.98, "ssim": 0.95, "text_f1": 0.97}


async def check_states(
    contract: Contract, capture: Capture, server: MirrorServer, pictures: Path
) -> list[VerifierCheck]:
    views, checks = [each for each in capture.notes(PageCapture) if each.key in contract.states], []
    manifest = server.manifest
    try:
        async with (
            Browser() as browser,
            open_page(browser, server.origin + manifest.home, manifest.captured_at, site=server) as page,
        ):
            for view in progress(views, "Verifying states"):
                checks.append(await _check(view, page, capture, server, contract, pictures))
    except Unscored as failure:
        checks += [
            mark_failed(_blank(each), f"The browser failed: {failure.reason}")
            for each in views[len(checks) :]
        ]
    return checks


def _blank(view: PageCapture) -> VerifierCheck:
    return VerifierCheck(kind="state", name=describe_state(view), evidence=view.key)


async def _check(
    view: PageCapture, page: Page, capture: Capture, server: MirrorServer, contract: Contract, pictures: Path
) -> VerifierCheck:
    earlier, check = server.misses.copy(), _blank(view)
    seen = await reach_state(page, server.origin, view.address, view.moves)
    screenshot, text = await read_state(page)
    (pictures / f"{view.key}.png").write_bytes(screenshot)
    asked = (each.removeprefix("GET ") for each in server.misses - earlier if each.startswith("GET "))
    missing = tuple(each for each in asked if each not in contract.blocked and not capture.reply(each))
    measured = measure_fidelity(
        (capture.blob(view.screenshot), screenshot), (view.text, text.replace(server.origin, ""))
    )
    check = check.model_copy(update={"fidelity": measured})
    if await server.changes(page.site_copy):
        await page.reset()
    if missing:
        return mark_failed(check, f"It asks for {missing[0]}, which was never captured.", missing)
    if not seen:
        return mark_failed(check, "A control that leads to it is not there.")
    low = [f"{name} {value:.3f}" for name, value in measured if value < _LEAST[name]]
    return mark_failed(check, f"It differs: {', '.join(low)}.") if low else check
