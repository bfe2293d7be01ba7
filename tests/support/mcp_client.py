"""The official MCP client, connected to a server in this process."""

import re
from contextlib import asynccontextmanager

from mcp import Client

from foreclick import load_world_model
from foreclick.servers.mcp import make_server
from foreclick.servers.mcp.calls import Calls
from foreclick.servers.mcp.limits import McpLimits
from foreclick.servers.mcp.session import McpSession


class Agent:
    """`failed` is the last reply's `is_error`."""

    def __init__(self, client):
        self.client, self.failed = client, False

    async def __call__(self, tool, **arguments):
        reply = await self.client.call_tool(tool, arguments)
        self.failed = reply.is_error
        return reply.content[0].text

    async def id_of(self, name):
        return re.search(rf"\[(\d+)\] (?:button|link|textbox) '{name}'", await self("observe"))[1]

    async def click(self, name):
        return await self("act", action=f"click('{await self.id_of(name)}')")


@asynccontextmanager
async def connected(browser, start, person=None, mode="auto", **flags):
    """`person` answers the questions. Without one, the client has no elicitation."""
    calls = Calls(session := McpSession(browser, load_world_model("rules"), McpLimits(start, **flags)))
    try:
        async with Client(make_server(session, calls), elicitation_callback=person, mode=mode) as client:
            yield Agent(client)
    finally:
        await calls.close()
        await session.close()
