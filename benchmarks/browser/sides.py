"""The contestants. Each ends a step with the tree as text, which is what an agent needs to go on."""

import asyncio
import json
import os
import shlex
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import foreclick


class Move(NamedTuple):
    """An action on the first element of a role whose name starts with `name`."""

    verb: str
    role: str
    name: str
    text: str | None = None

    def on(self, tree: str) -> str:
        line = next(line for line in tree.splitlines() if f"] {self.role} '{self.name}" in line)
        element = line[line.index("[") + 1 : line.index("]")]
        return f"{self.verb}({element!r}{'' if self.text is None else f', {self.text!r}'})"


class Foreclick:
    def __init__(self, page: foreclick.Page, tree: str = "") -> None:
        self._page, self.tree = page, tree

    async def reset(self) -> None:
        self.tree = (await self._page.reset()).tree

    async def step(self, move: Move) -> None:
        seen = await self._page.step(move.on(self.tree))
        assert not seen.error, seen.error
        self.tree = seen.tree

    async def branches(self, prefix: list[Move], moves: list[Move]) -> None:
        for move in moves:
            async with self._page.fork() as fork:
                await Foreclick(fork, self.tree).step(move)

    async def floor(self) -> int:
        """The bare fetch of the tree from DevTools, in the same tab. Returns the number of nodes."""
        return len((await self._page._visit.profile.tab.session.send("Accessibility.getFullAXTree"))["nodes"])


class BrowserGym:
    def __init__(self, worker: asyncio.subprocess.Process) -> None:
        self._worker, self.tree = worker, ""

    async def reset(self) -> None:
        await self._ask(None)

    async def step(self, move: Move) -> None:
        await self._ask(move.on(self.tree))

    async def branches(self, prefix: list[Move], moves: list[Move]) -> None:
        """It cannot fork, so each branch is a reset and a replay, which nothing verifies."""
        for move in moves:
            await self.reset()
            for each in (*prefix, move):
                await self.step(each)

    async def _ask(self, action: str | None) -> None:
        self._worker.stdin.write(json.dumps(action).encode() + b"\n")
        self.tree, error = json.loads(await self._worker.stdout.readline())
        assert not error, error


@asynccontextmanager
async def browsergym(python: str, chromium: str, url: str, mode: str):
    with tempfile.TemporaryDirectory() as browsers:
        # Where its Playwright looks for a browser. Both sides run the same Chromium.
        wrapper = Path(browsers, "chromium-1117/chrome-linux/chrome")
        wrapper.parent.mkdir(parents=True)
        # Its screenshots drop the viewport's size, and a page then gets the window's.
        command = f'exec {shlex.quote(chromium)} "$@" --window-size=1280,860'
        wrapper.write_text(f"#!/bin/sh\n{command}\n")  # noqa: ASYNC240
        wrapper.chmod(0o755)  # noqa: ASYNC240
        worker = await asyncio.create_subprocess_exec(
            *(python, Path(__file__).with_name("gym_worker.py"), url, mode),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"PLAYWRIGHT_BROWSERS_PATH": browsers},
            limit=2**28,
        )
        try:
            yield BrowserGym(worker)
        finally:
            worker.stdin.close()
            await worker.wait()
