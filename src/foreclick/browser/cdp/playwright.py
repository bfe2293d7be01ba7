"""The transport through Playwright, for a page that it drives. Playwright itself is not imported."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from foreclick.browser.cdp import Connection, Json, Refused, Session
from foreclick.browser.cdp.frames import FrameSet, frames_of

# Makes one call to Playwright, whose async and sync objects have the same methods. A failure is `Refused`.
Caller = Callable[[Callable[[], Any]], Awaitable[Any]]


@asynccontextmanager
async def attach_to_page(page: Any, call: Caller) -> AsyncIterator[FrameSet]:
    """Open sessions on a Playwright page, and give its frames as they are now. No events arrive."""
    async with AsyncExitStack() as stack:
        sessions = [await stack.enter_async_context(_relayed(page.context, page, call))]
        for frame in page.frames[1:]:
            with suppress(Refused):  # Only a frame in a process of its own has a session.
                sessions.append(await stack.enter_async_context(_relayed(page.context, frame, call)))
        yield await frames_of(sessions)


@asynccontextmanager
async def _relayed(context: Any, target: Any, call: Caller) -> AsyncIterator[Session]:
    theirs = await call(lambda: context.new_cdp_session(target))
    relays: list[asyncio.Task[None]] = []

    async def relay(command: Json) -> None:
        try:
            result = await call(lambda: theirs.send(command["method"], command["params"]))
            connection.receive({"id": command["id"], "result": result})
        except Refused as refusal:
            connection.receive({"id": command["id"], "error": {"message": str(refusal)}})
        except Exception as error:
            connection.end(str(error).rstrip("."))

    connection = Connection(lambda command: relays.append(asyncio.create_task(relay(command))))
    try:
        yield connection.root
    finally:
        for each in relays:
            each.cancel()
        with suppress(Refused):
            await call(theirs.detach)
