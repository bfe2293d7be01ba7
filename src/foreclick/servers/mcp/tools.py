"""The tools that a client is offered, and the words that describe them."""

import base64
from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, InputRequiredResult, TextContent, ToolAnnotations
from pydantic import Field

from foreclick.servers.mcp.calls import Calls
from foreclick.servers.mcp.session import ActReply, McpSession

MAX_ACTIONS, MAX_WAIT_SECONDS = 20, 60

_ACTION = (
    "One of: click('12'), fill('12', 'text'), fill('12', 'text', press_enter=True), "
    "select_option('12', 'label'), press('12', 'Enter'), hover('12'), scroll(0, 600), goto('/path or URL'), "
    "go_back(), tab_focus(1), noop(1000), accept_dialog() to answer a page's question yes. "
    "End a task with stop('answer'), stop() or report_infeasible('why')."
)
_ACTIONS = "In place of `action`: several on one page, as for a form. The first failure stops them."
_PLACE = (
    "An address, an arena site such as shop, or a task's id. If the server was started on a site.toml, "
    "app is its first page, and app/orders is its page /orders."
)
_READS = ToolAnnotations(read_only_hint=True)

_Reply = CallToolResult | InputRequiredResult


def add_tools(server: MCPServer[None], session: McpSession, calls: Calls) -> None:
    @server.tool(name="open", structured_output=False)
    async def open_place(context: Context, place: Annotated[str, Field(description=_PLACE)]) -> _Reply:
        """Start afresh on a page or a task, and show it. The earlier page is closed."""
        return _as_result(await calls.run_and_ask(context, lambda: session.open(place)))

    @server.tool(annotations=_READS, structured_output=False)
    async def observe(
        context: Context,
        start: Annotated[int, Field(ge=1, description="The line to begin at, for a tree that was cut.")] = 1,
        find: Annotated[str, Field(description="Show only lines with this text, and their neighbours.")] = "",
    ) -> _Reply:
        """Show the whole page as it is now, with every link's address and any task's goal."""
        return _as_result(await calls.run_and_ask(context, lambda: session.observe(start, find)))

    @server.tool(annotations=ToolAnnotations(destructive_hint=True), structured_output=False)
    async def act(
        context: Context,
        action: Annotated[str, Field(description=_ACTION)] = "",
        actions: Annotated[tuple[str, ...], Field(max_length=MAX_ACTIONS, description=_ACTIONS)] = (),
        whole: Annotated[bool, Field(description="Show the page as observe does.")] = False,
    ) -> _Reply:
        """Take an action, and show what it changed. After a task's answer, say whether the task passed."""
        if bool(action) == bool(actions):
            raise ToolError("Give either `action`, such as \"click('12')\", or a list of `actions`.")
        return _as_result(
            await calls.run_and_ask(context, lambda: session.act(*actions or [action], whole=whole))
        )

    @server.tool(annotations=_READS, structured_output=False)
    async def wait_for(
        context: Context,
        text: str,
        gone: Annotated[bool, Field(description="Wait for the text to go.")] = False,
        seconds: Annotated[float, Field(gt=0, le=MAX_WAIT_SECONDS, description="The longest wait.")] = 10,
    ) -> _Reply:
        """Wait until the page has a text, in any case of letters, and show what changed meanwhile."""
        return _as_result(await calls.run_and_ask(context, lambda: session.wait_for(text, gone, seconds)))

    @server.tool(annotations=_READS, structured_output=False)
    async def screenshot(
        context: Context, marks: Annotated[bool, Field(description="Draw each control's id on it.")] = False
    ) -> ImageContent:
        """Take a picture of the part of the page that is in sight."""
        png = await calls.run(context, lambda: session.screenshot(marks))
        return ImageContent(type="image", data=base64.b64encode(png).decode(), mime_type="image/png")

    @server.tool(annotations=_READS, structured_output=False)
    async def console(context: Context, errors_only: bool = False) -> str:
        """Show the latest console messages, uncaught errors and requests that were answered with an error."""
        return await calls.run(context, lambda: session.console(errors_only))


def _as_result(reply: str | ActReply | InputRequiredResult) -> _Reply:
    """A tree goes out as plain text. As JSON, each of its tabs and line breaks would cost tokens."""
    if isinstance(reply, InputRequiredResult):
        return reply
    text, failed = ActReply(reply) if isinstance(reply, str) else reply
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=failed)
