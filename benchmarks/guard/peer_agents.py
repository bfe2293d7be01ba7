"""The real agents, each behind the same four calls. A call returns what the agent would show to its model."""

import asyncio
import json
import os
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import ClassVar

from mcp import Client, StdioServerParameters, stdio_client

HERE = Path(__file__).parent
QUIET = {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_AUTO_LOGIN": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "BROWSER_USE_NO_UPDATE_CHECK": "1",
    "BH_UPDATE_CHECK": "0",
    "BH_TELEMETRY": "0",
    "AGENT_BROWSER_NO_VERSION_CHECK": "1",
    "AGENT_BROWSER_IDLE_TIMEOUT_MS": "120000",
    "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS": "1",
    "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}
_END_SECONDS = 30


class PeerFailed(Exception):
    pass


class Peer:
    """`installed` is its folder, `home` is a temporary one, and `lines` are those that the guard printed."""

    label: ClassVar[str]  # That of its line.
    package: ClassVar[str]
    id_pattern: ClassVar[str]  # Finds an element's id in the page's text, given its {role} and {name}.

    def __init__(self, installed: Path, home: Path, lines: dict[str, str]) -> None:
        self.installed, self.home, self.lines, self.line = installed, home, lines, lines[self.label]
        places = dict.fromkeys(("HOME", "TMPDIR", "AGENT_BROWSER_SOCKET_DIR", "BH_RUNTIME_DIR"), str(home))
        folders = (installed / "node_modules/.bin", installed.parent / "node/bin", os.environ["PATH"])
        self.settings = {"PATH": os.pathsep.join(map(str, folders)), **places, **QUIET}
        self.errors = home / "errors.txt"

    @property
    def version(self) -> str:
        described = self.installed / "node_modules" / self.package / "package.json"
        return json.loads(described.read_text())["version"]

    @asynccontextmanager
    async def attached(self) -> AsyncIterator[None]:
        if (modules := self.installed / "node_modules").is_dir():
            (self.home / "node_modules").symlink_to(modules)
        async with AsyncExitStack() as stack:
            await self.start(stack, stack.enter_context(self.errors.open("w")))
            yield

    def find(self, page: str, role: str, name: str) -> str:
        if not (found := re.search(self.id_pattern.format(role=role, name=name), page)):
            raise PeerFailed(f"Its page has no {role} {name!r}: {page[:300]}")
        return found[1]


class McpPeer(Peer):
    async def start(self, stack, errors):
        shell = StdioServerParameters(command="sh", args=["-c", self.line], env=self.settings, cwd=self.home)
        self.client = await stack.enter_async_context(Client(stdio_client(shell, errors), mode="legacy"))

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        return "Error: " * result.is_error + "\n".join(each.text for each in result.content)


class PlaywrightMcp(McpPeer):
    label = "Playwright MCP"
    package, id_pattern = "@playwright/mcp", r'{role} "{name}".*\[ref=(\w+)\]'

    async def open(self, url):
        return await self.call("browser_navigate", url=url)

    async def look(self):
        return await self.call("browser_snapshot")

    async def fill(self, element, text):
        return await self.call("browser_type", target=element, text=text)

    async def click(self, element):
        return await self.call("browser_click", target=element)


class DevToolsMcp(McpPeer):
    label = "Chrome DevTools MCP"
    package, id_pattern = "chrome-devtools-mcp", r'uid=(\w+) {role} "{name} ?"'

    async def open(self, url):
        self.page = int(re.search(r"(\d+): .*\[selected\]", await self.call("list_pages"))[1])
        return await self.call("navigate_page", pageId=self.page, url=url)

    async def look(self):
        return await self.call("take_snapshot", pageId=self.page)

    async def fill(self, element, text):
        return await self.call("fill", pageId=self.page, uid=element, value=text)

    async def click(self, element):
        return await self.call("click", pageId=self.page, uid=element)


class AgentBrowser(Peer):
    label = "agent-browser"
    package, id_pattern = "agent-browser", r'{role} "{name} ?" \[.*ref=(\w+)'

    async def start(self, stack, errors):
        stack.push_async_callback(self.call, "close")

    async def call(self, *arguments):
        shell = ("sh", "-c", f'{self.line}\nexec agent-browser "$@"', "sh", *arguments)
        process = await asyncio.create_subprocess_exec(
            *shell, env=self.settings, cwd=self.home, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
        )
        said = (await process.communicate())[0].decode()
        return "Error: " * bool(process.returncode) + said

    async def open(self, url):
        return await self.call("open", url)

    async def look(self):
        return await self.call("snapshot")

    async def fill(self, element, text):
        return await self.call("fill", f"@{element}", text)

    async def click(self, element):
        return await self.call("click", f"@{element}")


class ProgramPeer(Peer):
    """A program of ours that uses the peer as a library. It prints a line of JSON for each that it reads."""

    async def start(self, stack, errors):
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": errors, "limit": 2**24}
        self.process = await asyncio.create_subprocess_exec(
            *self.command(), self.line, env=self.settings, cwd=self.home, **pipes
        )
        stack.push_async_callback(self._end)
        await self._read()

    async def call(self, **message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        return await self._read()

    async def _read(self):
        async for line in self.process.stdout:
            if line.startswith(b'"'):
                return json.loads(line)
        said = self.errors.read_text()
        raise PeerFailed(next(iter(re.findall(r"^\w*Error: .*", said, re.MULTILINE)), said[-500:]))

    async def _end(self):
        self.process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.process.communicate(), _END_SECONDS)
        if self.process.returncode is None:
            self.process.kill()


class BrowserUse(ProgramPeer):
    label = "browser-use"
    id_pattern = r'\[(\d+)\] {role} "{name}"'

    @property
    def version(self):
        return next(self.installed.glob("lib/*/site-packages/browser_use-*.dist-info")).stem.split("-")[1]

    def command(self):
        return self.installed / "bin/python", "-P", HERE / "peer_browser_use.py"

    async def open(self, url):
        return await self.call(code=f"goto_url({url!r}); wait_for_load()")

    async def look(self):
        return await self.call(code="bu.state()")

    async def fill(self, element, text):
        return await self.call(code=f"bu.type({element}, {text!r})")

    async def click(self, element):
        return await self.call(code=f"bu.click({element})")


class BrowserUse0(BrowserUse):
    id_pattern = r"(?i)\[(\d+)\]<(?:input[^>]*name={name}|{role}[^>]*>\s*{name})"

    def command(self):
        return (
            "sh",
            "-c",
            f'{self.lines["browser-use 0, in its shell first"]}\nexec "$@"',
            "sh",
            *super().command(),
        )

    async def open(self, url):
        return await self.call(navigate={"url": url})

    async def look(self):
        return await self.call(wait={"seconds": 1})  # Each of its steps ends with the page.

    async def fill(self, element, text):
        return await self.call(input={"index": int(element), "text": text})

    async def click(self, element):
        return await self.call(click={"index": int(element)})


class Stagehand3(ProgramPeer):
    label = "Stagehand 3"
    package, id_pattern = "@browserbasehq/stagehand", r"\[([\d-]+)\] {role}: {name}"

    def command(self):
        return "node", shutil.copy(HERE / "peer_stagehand.mjs", self.home)

    async def open(self, url):
        return await self.call(url=url)

    async def look(self):
        return await self.call()

    async def fill(self, element, text):
        return await self.call(id=element, method="fill", values=[text])

    async def click(self, element):
        return await self.call(id=element, method="click", values=[])


class Stagehand4(Stagehand3):
    label = "Stagehand 4, only with --attach"


# By the name of its folder.
PEERS = {
    "playwright-mcp": PlaywrightMcp,
    "browser-use": BrowserUse,
    "browser-use-0": BrowserUse0,
    "agent-browser": AgentBrowser,
    "chrome-devtools-mcp": DevToolsMcp,
    "stagehand-3": Stagehand3,
    "stagehand": Stagehand4,
}
