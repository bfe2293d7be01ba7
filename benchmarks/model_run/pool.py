"""Running `foreclick mcp` servers, each with a real client. They outlast an episode, as their sites do."""

import asyncio
import os
import sys
from contextlib import suppress

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from foreclick.arena.catalogue import SITES


class Server:
    """`apps` are those that it has started. A client must be closed by the task that opened it."""

    def __init__(self, condition, world_model, log):
        self.condition, self.apps = condition, set()
        self.client = asyncio.get_running_loop().create_future()
        self._stop = asyncio.Event()
        # With forks the world model answers only for an action that cannot be tried, such as `stop`.
        flags = ["--previews", condition, *["--world-model", world_model] * (condition == "model")]
        self._life = asyncio.create_task(self._run(["-m", "foreclick", "mcp", *flags], log))

    async def _run(self, arguments, log):
        program = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        try:
            async with Client(stdio_client(program, log)) as client:
                self.client.set_result(client)
                await self._stop.wait()
        except Exception as error:
            if not self.client.done():
                self.client.set_exception(error)

    async def close(self):
        self._stop.set()
        with suppress(asyncio.CancelledError):
            await self._life


class Pool:
    """No player waits for a server. Beyond `size`, the one that has been idle for longest is stopped."""

    def __init__(self, world_model, size, log):
        self._world_model, self._size, self._log = world_model, size, log
        self._all, self._idle = set(), []

    async def take(self, ticket):
        apps = {SITES[site].app for site in ticket.sites}
        fitting = [each for each in self._idle if each.condition == ticket.condition]
        if server := max(fitting, key=lambda each: len(apps & each.apps), default=None):
            self._idle.remove(server)
        else:
            self._all.add(server := Server(ticket.condition, self._world_model, self._log))
            if len(self._all) > self._size and self._idle:
                await self.discard(self._idle.pop(0))
        server.apps |= apps
        return server

    def give_back(self, server):
        self._idle.append(server)

    async def discard(self, server):
        self._all.discard(server)
        await server.close()

    async def close(self):
        await asyncio.gather(*(each.close() for each in self._all))
