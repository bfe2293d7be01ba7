"""`preview`: an action on the user's own Playwright page, which is only read."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from inspect import iscoroutinefunction
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from foreclick.browser.cdp import Refused
from foreclick.browser.cdp.frames import Element
from foreclick.browser.cdp.playwright import Caller, PlaywrightTab, borrowed
from foreclick.browser.observation.markup import markup_with_listeners
from foreclick.browser.observation.view import View
from foreclick.browser.secrets import Secrets
from foreclick.core.actions import INVALID, Action
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action, recorded_action
from foreclick.core.protocols import WorldModel
from foreclick.core.types import Context, Observation
from foreclick.previews import Preview, preview_with_model
from foreclick.safety.actions import Markup, focused_in
from foreclick.world_models.load import load_world_model

if TYPE_CHECKING:
    from playwright import async_api, sync_api

_READ_SECONDS = 30


async def preview(
    page: "async_api.Page",
    target: "async_api.Locator | Action | str",
    world_model: WorldModel | str | Path = "rules",
    *,
    fill: str | None = None,
    press: str | None = None,
    select: str | Sequence[str] | None = None,
    goal: str = "",
    history: Sequence[str] = (),
) -> Preview:
    """What a click on a locator would do, or else `fill`, `press` or `select`. The page must be Chromium's.

    `target` may also be an action that needs no element, such as "go_back()".
    """
    _check(page, is_async=True)
    request = _PreviewRequest(page, target, _verb(target, fill, press, select), goal, history)
    return await request.put_to(world_model, _awaited)


def preview_sync(
    page: "sync_api.Page",
    target: "sync_api.Locator | Action | str",
    world_model: WorldModel | str | Path = "rules",
    *,
    fill: str | None = None,
    press: str | None = None,
    select: str | Sequence[str] | None = None,
    goal: str = "",
    history: Sequence[str] = (),
) -> Preview:
    """`preview`, for Playwright's sync API."""
    _check(page, is_async=False)
    request = _PreviewRequest(page, target, _verb(target, fill, press, select), goal, history)
    # Playwright owns this thread's event loop, and its objects work on no other thread. So the preview runs
    # on a second thread, and hands each call to Playwright back to this one.
    calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    async def handed_back(call: Callable[[], Any]) -> Any:
        result: Future[Any] = Future()
        calls.put((call, result))
        return await _awaited(lambda: asyncio.wrap_future(result))

    thread = ThreadPoolExecutor(1)
    work = thread.submit(asyncio.run, request.put_to(world_model, handed_back))
    work.add_done_callback(lambda _: calls.put(None))
    thread.shutdown(wait=False)
    interrupt: BaseException | None = None
    while True:
        try:
            if (job := calls.get()) is None:
                break
            _fulfil(*job, skip=interrupt is not None)
        except KeyboardInterrupt as error:  # The other thread would wait for ever, and the program with it.
            interrupt = error
    if interrupt:
        raise interrupt
    return work.result()


def _fulfil(call: Callable[[], Any], result: Future[Any], *, skip: bool) -> None:
    if not result.set_running_or_notify_cancel():
        return
    try:
        if not skip:
            result.set_result(call())
    except Exception as error:
        result.set_exception(error)
    finally:
        if not result.done():
            result.set_exception(ForeclickError("The preview was interrupted."))


async def _awaited(call: Callable[[], Any]) -> Any:
    from playwright.async_api import Error

    try:
        return await call()
    except Error as error:
        raise Refused(error.message.partition("\n")[0].rstrip(".:")) from None


@dataclass(frozen=True)
class _PreviewRequest:
    page: Any
    target: Any
    verb: tuple[str, Mapping[str, object]]
    goal: str
    history: Sequence[str]

    async def put_to(self, model: WorldModel | str | Path, call: Caller) -> Preview:
        model = load_world_model(model) if isinstance(model, str | Path) else model
        if not isinstance(model, WorldModel):
            raise ForeclickError("That is no world model. Give one from `load_world_model`, or its name.")
        view, markup, action = await self._read(call)
        secrets = Secrets()
        secrets.learn(view)
        secrets.learn_goal(self.goal)
        action = secrets.mask_action(action, view)
        history = tuple(recorded_action(secrets.text(each)) for each in self.history)
        seen = Observation(secrets.text(view.render()), secrets.text(self.page.url))
        return secrets.value(
            await preview_with_model(model, Context(self.goal, history, seen), action, markup)
        )

    async def _read(self, call: Caller) -> tuple[View, dict[str, Markup], Action]:
        if isinstance(self.target, str | Action):
            action = recorded_action(str(self.target))
            if action.target or action.name == INVALID:
                raise ForeclickError(
                    "An id or a selector cannot be previewed. Give a Locator, such as page.locator('#buy'), "
                    "or an action with no element, such as go_back()."
                )
            view, markup, _ = await self._view(call, None)
            return view, markup, action
        try:
            handle = await call(self.target.element_handle)
        except Refused as refusal:
            raise ForeclickError(f"The locator must find exactly one element. {refusal}.") from None
        view, markup, element_id = await self._view(call, handle)
        if not element_id:
            raise ForeclickError(
                "That element is hidden, or is not in this page's tree. Locate a visible one."
            )
        name, arguments = self.verb
        return view, markup, make_action(name, element_id, **arguments)

    async def _view(self, call: Caller, handle: Any) -> tuple[View, dict[str, Markup], str | None]:
        """The page, its controls' markup, and the id of the handle's element or else of the focused one."""
        try:
            async with asyncio.timeout(_READ_SECONDS), borrowed(self.page, call) as tab:
                view = await tab.read()
                target = await _located(tab, view, handle) if handle else focused_in(view.render())
                return view, await markup_with_listeners(view, target), target
        except TimeoutError:
            raise Unscored("browser", f"the page could not be read within {_READ_SECONDS} seconds.") from None
        except Refused as refusal:
            raise Unscored(
                "browser", f"the page could not be read. It must be Chromium's: {refusal}."
            ) from None


async def _located(tab: PlaywrightTab, view: View, handle: Any) -> str | None:
    try:
        element = await tab.find(handle, view)
    finally:
        await tab.call(handle.dispose)
    return _id_of(element, view) if element else None


def _id_of(element: Element, view: View) -> str | None:
    """A locator may find a word inside a button, or a wrapper around one. Either stands for the button."""
    dom = view.doms[element.frame]
    numbered = zip(view.lines, view.ids, strict=True)
    lines = {line.node: (line, number) for line, number in numbered if number and line.frame is element.frame}
    if element.node not in lines and dom.box(element.node) is None:
        return None
    around = [node for node in dom.lineage(element.node) if node in lines]
    controls = [node for node in around if lines[node][0].is_control]
    if not controls:
        inside = [
            at for at, (line, _) in lines.items() if line.is_control and element.node in dom.lineage(at)
        ]
        controls = inside if len(inside) == 1 else []
    return next((str(lines[node][1]) for node in (*controls, *around)), None)


def _verb(
    target: object, fill: str | None, press: str | None, select: str | Sequence[str] | None
) -> tuple[str, Mapping[str, object]]:
    if not isinstance(target, str | Action) and not hasattr(target, "element_handle"):
        raise ForeclickError(f"A {type(target).__name__} cannot be previewed. Give a Locator, or an action.")
    if (fill, press, select) == (None, None, None):
        return "click", {}
    if isinstance(target, str | Action):
        raise ForeclickError("`fill`, `press` and `select` go with a Locator, and not with an action.")
    if select is not None and (fill, press) == (None, None):
        return "select_option", {"options": select}
    if select is None and fill is None:
        return "press", {"key_comb": press}
    if select is None and press in (None, "Enter"):
        return "fill", {"value": fill, "press_enter": press is not None}
    raise ForeclickError('Give one of `fill`, `press` and `select`, or `fill` with press="Enter".')


def _check(page: Any, *, is_async: bool) -> None:
    if not hasattr(page, "main_frame"):
        fix = "Give Playwright's Page. On Foreclick's own, use `fork` or a world model's `predict`."
        raise ForeclickError(f"A {type(page).__name__} is no Playwright page. {fix}")
    if iscoroutinefunction(page.title) != is_async:
        kind, fix = (
            ("sync", "foreclick.preview_sync(…)") if is_async else ("async", "await foreclick.preview(…)")
        )
        raise ForeclickError(f"This page is from Playwright's {kind} API. Use {fix}.")
    if page.is_closed():
        raise ForeclickError("This page is closed. Preview an action while it is open.")
