"""The process between the players and the MCP servers. It passes calls on, and keeps the verdicts back."""

import asyncio
import json
import os
import re
import signal
from collections import defaultdict
from contextlib import chdir

from pool import Pool
from tickets import add_to_log, read_log, read_tickets

from foreclick import ForeclickError, load_world_model

_WITHHELD = ("open", "screenshot")
_VERDICT = re.compile(r"(Its \d+ steps are used up\. )?The task (passed|failed)\.")
_FAULT = "If this lasts, call open to start again."  # The server's words after a failure of its own.
_OVER = "The episode is over."
_CALL_SECONDS, _MOST_BYTES = 500, 2**20


class Desk:
    """Answers the players. An episode ends as "passed", "failed" or "unscored"."""

    def __init__(self, folder, pool):
        self._folder, self._pool = folder, pool
        self._tickets = {each.name: each for each in read_tickets(folder)}
        self._playing = {}  # By ticket, its server and the tools that it may call.
        self._turns = defaultdict(asyncio.Lock)

    async def answer(self, name, tool, text):
        """Return what the player is shown, and whether it is an error."""
        if not (ticket := self._tickets.get(name)):
            return "There is no such ticket.", True
        async with self._turns[name]:
            if name not in self._playing and (log := read_log(self._folder, ticket)):
                if not any("result" in each for each in log):
                    add_to_log(self._folder, ticket, result="unscored", reason="The run's server restarted.")
                return _OVER, True
            if name not in self._playing and tool != "start":
                return f"Begin with: play {name} start", True
            try:
                return await (
                    self._call(ticket, tool, text) if name in self._playing else self._start(ticket)
                )
            except Exception as error:
                return await self._end(ticket, "unscored", f"{type(error).__name__}: {error}"), True

    async def _start(self, ticket):
        self._playing[ticket.name] = (server := await self._pool.take(ticket)), (tools := {})
        client = await server.client
        tools |= {each.name: each for each in (await client.list_tools()).tools if each.name not in _WITHHELD}
        told = "\n\n".join([client.instructions, *map(_describe, tools.values())])
        page, failed = await _ask(client, "open", {"place": ticket.task})
        if failed:
            raise RuntimeError(page)
        add_to_log(self._folder, ticket, tool="start", call="", tools=told, reply=page)
        return f"{told}\n\n{page}", False

    async def _call(self, ticket, tool, text):
        server, tools = self._playing[ticket.name]
        try:
            arguments = _read_call(tools, tool, text)
        except ValueError as error:
            add_to_log(self._folder, ticket, tool=tool, call=text, reply=str(error), failed=True)
            return str(error), True
        reply, failed = await _ask(await server.client, tool, arguments)
        verdict = _VERDICT.fullmatch(reply) if tool == "act" else None
        shown = f"{verdict[1] or ''}{_OVER}" if verdict else reply
        add_to_log(
            self._folder, ticket, tool=tool, call=text, arguments=arguments, reply=shown, failed=failed
        )
        if failed and reply.endswith(_FAULT):
            raise RuntimeError(reply)
        if verdict:
            await self._end(ticket, verdict[2])
        return shown, failed

    async def _end(self, ticket, result, reason=""):
        add_to_log(self._folder, ticket, result=result, reason=reason)
        server, _ = self._playing.pop(ticket.name)
        if result == "unscored":
            await self._pool.discard(server)
        else:
            self._pool.give_back(server)
        return _OVER


async def _ask(client, tool, arguments):
    async with asyncio.timeout(_CALL_SECONDS):
        reply = await client.call_tool(tool, arguments)
    return "\n".join(each.text for each in reply.content), bool(reply.is_error)


def _describe(tool):
    """Its schema without the titles, which only repeat the names."""
    fields = tool.input_schema["properties"]
    bare = {name: {key: e for key, e in field.items() if key != "title"} for name, field in fields.items()}
    return f"{tool.name}: {tool.description}\n{json.dumps(bare, ensure_ascii=False)}"


def _read_call(tools, tool, text):
    if tool not in tools:
        raise ValueError(f"The episode has started, and its tools are: {', '.join(tools)}.")
    try:
        arguments = json.loads(text.strip() or "{}")
    except ValueError as error:
        raise ValueError(f"The arguments are not JSON: {error}.") from None
    known = tools[tool].input_schema["properties"]
    if not isinstance(arguments, dict) or arguments.keys() - known:
        raise ValueError(f"{tool} takes a JSON object with some of these keys: {', '.join(known)}.")
    return arguments


async def serve(folder, world_model, size):
    folder = folder.resolve()
    read_tickets(folder)
    load_world_model(world_model)  # A bad one must not cost a ticket.
    with (folder / "servers.log").open("a") as log:
        pool, stop = Pool(world_model, size, log), asyncio.Event()
        desk = Desk(folder, pool)

        async def handle(reader, writer):
            if line := await reader.readline():
                writer.write(json.dumps(await desk.answer(*json.loads(line))).encode())
            writer.close()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        with chdir(folder):  # A socket's path must be short.
            await _refuse_a_second_server(folder)
            listener = await asyncio.start_unix_server(handle, "socket", limit=_MOST_BYTES)
        print(f"Process {os.getpid()} serves {folder / 'play'}", flush=True)
        try:
            await stop.wait()
        finally:
            listener.close()
            (folder / "socket").unlink(missing_ok=True)
            await pool.close()


async def _refuse_a_second_server(folder):
    try:
        _, writer = await asyncio.open_unix_connection("socket")
    except OSError:
        return
    writer.close()
    raise ForeclickError(f"{folder} is being served already.")
