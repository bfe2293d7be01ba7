"""One Chromium for the `Browser`s that a module opens in turn, since a start costs several page loads."""

import asyncio
import socket
import subprocess
from contextlib import asynccontextmanager, suppress

from foreclick.browser.cdp import Refused, chromium


class KeptChromium:
    """Each `Browser` still has its own connection and profiles. A Chromium with a profile left is ended."""

    def __init__(self):
        self._idle, self._is_stopped = [], False

    @asynccontextmanager
    async def run(self, program, headless, flags=(), **options):
        if flags or any(options.values()) or not headless:
            async with chromium.run_chromium(program, headless, flags, **options) as connection:
                yield connection
            return
        keeper, ours = self._take() or _start(program)
        # Each command has an event loop of its own, which closes the socket that it was given.
        end, pipe = await asyncio.get_running_loop().create_unix_connection(chromium._Pipe, sock=ours.dup())
        is_clean = False
        try:
            await pipe.connection.root.send("Browser.getVersion")
            yield pipe.connection
            with suppress(Refused, TimeoutError):
                left = await asyncio.wait_for(pipe.connection.root.send("Target.getBrowserContexts"), 10)
                is_clean = not left["browserContextIds"]
        finally:
            end.close()
            if is_clean and not self._is_stopped:
                self._idle.append((keeper, ours))
            else:
                await asyncio.to_thread(_end, keeper, ours)

    def stop(self):
        self._is_stopped = True
        while idle := self._take():
            _end(*idle)

    def _take(self):
        with suppress(IndexError):
            return self._idle.pop()


def _start(program):
    ours, theirs = socket.socketpair()
    with theirs:
        return chromium._start([program], True, theirs, subprocess.DEVNULL, ()), ours


def _end(keeper, ours):
    ours.close()
    chromium._wait_for_exit(keeper)
