"""Running a client's calls one after another, and putting their questions to the person by elicitation.

Up to protocol 2025-11-25 the server asks while the call is open. Since 2026-07-28 it returns the question,
and the client calls again with the answer. The call's work, and its held write, wait in between.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.guarding.questions import WriteQuestion
from foreclick.guarding.wording import describe_question
from foreclick.servers.mcp.approvals import DECLINED
from foreclick.servers.mcp.session import McpSession

_Result = TypeVar("_Result")
CallContext = Context[Any, Any]

_ASKS_IN_RESULTS = "2026-07-28"
_KEY = "write"
_NO_FIELDS = {"type": "object", "properties": {}}
_HOW_TO_ANSWER = "Accept to send it, or decline to hold it back."
_UNANSWERED = "the question was closed with no answer"
_REFUSALS = {"accept": "", "decline": DECLINED, "cancel": _UNANSWERED}


class _WaitingCall(NamedTuple):
    """A call whose question the client has. It comes back with `token`."""

    token: str
    call: asyncio.Task[Any]
    question: WriteQuestion


class Calls:
    """Each call runs to its end, since a cancelled one would leave a fork half closed."""

    def __init__(self, session: McpSession) -> None:
        self._session, self._approvals = session, session.approvals
        self._lock = asyncio.Lock()
        self._calls: set[asyncio.Task[Any]] = set()
        self._waiting: _WaitingCall | None = None

    async def run(self, context: CallContext, work: Callable[[], Awaitable[_Result]]) -> _Result:
        """Run a call that asks nothing."""
        return await asyncio.shield(await self._start(context, work, asks=False))

    async def run_and_ask(
        self, context: CallContext, work: Callable[[], Awaitable[_Result]]
    ) -> _Result | InputRequiredResult:
        call = self._resume(context) if context.request_state else await self._start(context, work, asks=True)
        try:
            while question := await self._question_in(call):
                message = "\n".join([*describe_question(question.writes), _HOW_TO_ANSWER])
                if (context.protocol_version or "") >= _ASKS_IN_RESULTS:
                    self._waiting = _WaitingCall(secrets.token_hex(16), call, question)
                    form = ElicitRequestFormParams(message=message, requested_schema=_NO_FIELDS)
                    requests = {_KEY: ElicitRequest(params=form)}
                    return InputRequiredResult(input_requests=requests, request_state=self._waiting.token)
                await self._ask_now(context, question, message)
        except asyncio.CancelledError:
            self._session.abandon_call("the call was cancelled")
            raise
        result: _Result = call.result()
        return result

    async def close(self) -> None:
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)

    async def _start(
        self, context: CallContext, work: Callable[[], Awaitable[_Result]], *, asks: bool
    ) -> asyncio.Task[_Result]:
        self._drop_waiting()
        await self._lock.acquire()  # A call that is cancelled while it waits here never runs.
        self._drop_waiting()
        self._session.begin_call(can_ask=_can_ask(context), asks=asks)
        call = asyncio.create_task(_explained(work))
        self._calls.add(call)
        call.add_done_callback(self._end)
        return call

    def _end(self, call: asyncio.Task[Any]) -> None:
        _ = call.cancelled() or call.exception()  # Its caller may have left.
        self._calls.discard(call)
        self._approvals.resume()
        self._lock.release()

    def _drop_waiting(self) -> None:
        """A client that has gone on to another call will not come back with the answer."""
        if self._waiting:
            self._waiting = None
            self._session.abandon_call(_UNANSWERED)

    def _resume(self, context: CallContext) -> asyncio.Task[Any]:
        if not (waiting := self._waiting) or waiting.token != context.request_state:
            raise ToolError("That question is no longer open, so its answer was not used. Call observe.")
        self._waiting = None
        self._approvals.answer(waiting.question, _refusal_in((context.input_responses or {}).get(_KEY)))
        return waiting.call

    async def _question_in(self, call: asyncio.Task[Any]) -> WriteQuestion | None:
        """Wait for a question, or else for the call's end."""
        asking = asyncio.create_task(self._approvals.next_question())
        try:
            await asyncio.wait([call, asking], return_when=asyncio.FIRST_COMPLETED)
            return None if call.done() else asking.result()
        finally:
            asking.cancel()

    async def _ask_now(self, context: CallContext, question: WriteQuestion, message: str) -> None:
        asking = asyncio.create_task(context.session.elicit_form(message, _NO_FIELDS, context.request_id))
        try:
            await asyncio.wait([asking, question.answer], return_when=asyncio.FIRST_COMPLETED)
            if asking.done():
                self._approvals.answer(question, _refusal_in(asking.exception() or asking.result()))
        finally:
            asking.cancel()


def _can_ask(context: CallContext) -> bool:
    """A capability that names no mode stands for forms."""
    offered = context.client_capabilities.elicitation if context.client_capabilities else None
    return offered is not None and (offered.form is not None or offered.url is None)


def _refusal_in(reply: object) -> str:
    return (
        _REFUSALS[reply.action] if isinstance(reply, ElicitResult) else "the client failed to ask the person"
    )


async def _explained(work: Callable[[], Awaitable[_Result]]) -> _Result:
    try:
        return await work()
    except Unscored as failure:
        raise ToolError(f"{failure} If this lasts, call open to start again.") from None
    except ForeclickError as error:
        raise ToolError(str(error)) from None
