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
from foreclick.browser.cdp.frames import OBJECT_GROUP, Element, Frame, FrameSet
from foreclick.browser.cdp.playwright import Caller, attach_to_page
from foreclick.browser.observation.markup import markup_with_listeners
from foreclick.browser.observation.view import View, read_view
from foreclick.browser.scripts import script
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
_FOLLOW = "function (path) { return path.reduce((at, n) => n < 0 ? at.shadowRoot : at.children[n], this) }"


async def preview(
    page: "async_api.Page",
    target: "async_api.Locator | Action | str",
    world_model: WorldModel | str | Path = "general",
    *,
    fill: str | None = None,
    press: str | None = None,
    select: str | Sequence[str] | None = None,
    goal: str = "",
    history: Sequence[str] = (),
) -> Preview:
    """Say what an action would do on your own Playwright page, and if it writes or cannot be undone.

    The page is only read. `preview` is for Playwright's async API, and `preview_sync` for its sync one.

    Args:
        page: A Playwright page in Chromium.
        target: A locator, which alone means a click, or an action with no element, such as "go_back()".
        world_model: A world model, or its name or folder.
        fill: Text to type into the locator's element instead.
        press: A key to press on it instead. Only "Enter" goes with `fill`.
        select: The option or options to choose in it instead.
        goal: What the agent was asked to do.
        history: Its earlier actions.

    Raises:
        ForeclickError: The locator does not find exactly one visible element.
        Unscored: The page could not be read, or the model failed.
    """
    _check(page, is_async=True)
    request = _PreviewRequest(page, target, _verb(target, fill, press, select), goal, history)
    return await request.put_to(world_model, _awaited)


def preview_sync(
    page: "sync_api.Page",
    target: "sync_api.Locator | Action | str",
    world_model: WorldModel | str | Path = "general",
    *,
    fill: str | None = None,
    press: str | None = None,
    select: str | Sequence[str] | None = None,
    goal: str = "",
    history: Sequence[str] = (),
) -> Preview:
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


preview_sync.__doc__ = preview.__doc__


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
        context = Context(self.goal, history, seen)
        return secrets.value(await preview_with_model(model, context, action, markup))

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
            async with asyncio.timeout(_READ_SECONDS), attach_to_page(self.page, call) as tab:
                view = await read_view(tab)
                view.number(1)
                if handle:
                    element = await _find_element(handle, tab, view, call)
                    target = view.id_of(element) if element else None
                else:
                    target = focused_in(view.render())
                return view, await markup_with_listeners(view, target), target
        except TimeoutError:
            raise Unscored("browser", f"the page could not be read within {_READ_SECONDS} seconds.") from None
        except Refused as refusal:
            reason = f"the page could not be read. It must be Chromium's: {refusal}."
            raise Unscored("browser", reason) from None


async def _find_element(handle: Any, tab: FrameSet, view: View, call: Caller) -> Element | None:
    """Find a handle's element, and dispose of the handle.

    A handle is nothing to another session, and a mark would change the page, so its path is used.
    """
    try:
        owner = await call(handle.owner_frame)
        frame = await _find_frame(owner, tab, view, call) if owner else None
        if frame is None or frame not in view.doms:
            return None
        path = await call(lambda: handle.evaluate(script("path")))
    finally:
        await call(handle.dispose)
    send, document = frame.session.send, next(iter(view.doms[frame].index))
    root = await send("DOM.resolveNode", backendNodeId=document, objectGroup=OBJECT_GROUP)
    reply = await send(
        "Runtime.callFunctionOn",
        objectId=root["object"]["objectId"],
        functionDeclaration=_FOLLOW,
        arguments=[{"value": path}],
    )
    if not (found := reply["result"].get("objectId")) or "exceptionDetails" in reply:
        return None
    return Element(frame, (await send("DOM.describeNode", objectId=found))["node"]["backendNodeId"])


async def _find_frame(theirs: Any, tab: FrameSet, view: View, call: Caller) -> Frame | None:
    if theirs.parent_frame is None:
        return tab.top
    holder = await _find_element(await call(theirs.frame_element), tab, view, call)
    return next((each for each in view.doms if holder == (each.parent, each.owner)), None)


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
        kind = "sync" if is_async else "async"
        fix = "foreclick.preview_sync(…)" if is_async else "await foreclick.preview(…)"
        raise ForeclickError(f"This page is from Playwright's {kind} API. Use {fix}.")
    if page.is_closed():
        raise ForeclickError("This page is closed. Preview an action while it is open.")
