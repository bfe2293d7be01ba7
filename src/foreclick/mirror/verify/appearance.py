"""Each state of the contract in a real browser, beside the source's."""

from pathlib import Path

from foreclick.core.errors import Unscored
from foreclick.mirror.contract import Contract
from foreclick.mirror.evidence import Capture, PageCapture
from foreclick.mirror.page_capture import describe_state, reach_state, read_state
from foreclick.mirror.verdicts import VerifierCheck
from foreclick.mirror.verify.fidelity import measure_fidelity
from foreclick.mirror.verify.reads import mark_failed
from foreclick.mirror.verify.visitor import Visitor, while_there_is_time

_LEAST = {"pixel": 0.98, "ssim": 0.95, "text_f1": 0.97}


class StateChecker:
    """Looks at states first, and compares them once the browser has gone, so that less memory is needed."""

    def __init__(self, contract: Contract, capture: Capture, pictures: Path) -> None:
        self._contract, self._capture, self._pictures = contract, capture, pictures
        self.views = [each for each in capture.notes(PageCapture) if each.key in contract.states]
        self._seen: list[tuple[PageCapture, VerifierCheck, str | None]] = []

    async def look(self, visitor: Visitor, deadline: float) -> None:
        for view in while_there_is_time(self.views, "Verifying states", deadline):
            check = VerifierCheck(kind="state", name=describe_state(view), evidence=view.key)
            try:
                self._seen.append((view, *await self._look_at(view, check, visitor)))
            except Unscored as failure:
                self._seen.append((view, mark_failed(check, f"The browser failed: {failure.reason}"), None))
                await visitor.page.reset()

    def checks(self) -> list[VerifierCheck]:
        return [
            check if text is None else self._compare(view, check, text) for view, check, text in self._seen
        ]

    async def _look_at(
        self, view: PageCapture, check: VerifierCheck, visitor: Visitor
    ) -> tuple[VerifierCheck, str]:
        await visitor.start_afresh()
        server, earlier = visitor.server, visitor.server.misses.copy()
        seen = await reach_state(visitor.page, server.origin, view.address, view.moves)
        screenshot, text = await read_state(visitor.page)
        (self._pictures / f"{view.key}.png").write_bytes(screenshot)
        asked = (each.removeprefix("GET ") for each in server.misses - earlier if each.startswith("GET "))
        if missing := tuple(
            e for e in asked if e not in self._contract.blocked and not self._capture.reply(e)
        ):
            check = mark_failed(check, f"It asks for {missing[0]}, which was never captured.", missing)
        elif not seen:
            check = mark_failed(check, "A control that leads to it is not there.")
        return check, text.replace(server.origin, "")

    def _compare(self, view: PageCapture, check: VerifierCheck, text: str) -> VerifierCheck:
        screenshots = self._capture.blob(view.screenshot), (self._pictures / f"{view.key}.png").read_bytes()
        measured = measure_fidelity(screenshots, (view.text, text))
        check = check.model_copy(update={"fidelity": measured})
        low = [f"{name} {value:.3f}" for name, value in measured if value < _LEAST[name]]
        return mark_failed(check, f"It differs: {', '.join(low)}.") if low and not check.reason else check
