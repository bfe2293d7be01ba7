"""`guard`: put Foreclick between any agent and a site."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foreclick.cli.access import AccessFlags, with_access_flags
from foreclick.cli.options import BaseUrl, Login, ModelName
from foreclick.cli.output import say
from foreclick.cli.serve import WorldModelName

_LINES = {
    "Playwright": 'browser = await playwright.chromium.connect_over_cdp("{cdp}")',
    "Playwright MCP": "npx @playwright/mcp --cdp-endpoint {cdp} --timeout-action {wait} "
    "--timeout-navigation {wait}",
    "browser-use": 'Browser(cdp_url="{cdp}")',
    "browser-use 0, in its shell first": "export TIMEOUT_BrowserStateRequestEvent={seconds} "
    "TIMEOUT_NavigateToUrlEvent={seconds} BROWSER_USE_CDP_TIMEOUT_S={seconds}",
    "agent-browser": "export AGENT_BROWSER_CDP={cdp}",
    "Chrome DevTools MCP": "npx chrome-devtools-mcp --wsEndpoint {cdp}",
    "Stagehand 3": 'localBrowserLaunchOptions: {{ cdpUrl: "{cdp}" }}',
    "Stagehand 4, only with --attach": 'await localBrowser.connect({{ cdpUrl: "{cdp}" }})',
}
_SPARE_SECONDS = 30  # An agent should wait longer for its click than the guard does for an answer.


@with_access_flags
def guard(
    url: Annotated[str | None, Argument(metavar="[URL]", help="The page to open first.")] = None,
    attach: Annotated[
        str | None,
        Option(
            metavar="WHERE", help="Guard a running Chromium: its debugging port, address or profile folder."
        ),
    ] = None,
    headless: Annotated[
        bool, Option("--headless", help="Show no window, even where there is a display.")
    ] = False,
    world_model: WorldModelName = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="After this, a write with no answer is refused.")
    ] = 120,
    rules: Annotated[Path, Option(metavar="FILE", help='What "Always allow this" adds to.')] = Path(
        "foreclick-rules.toml"
    ),
    log: Annotated[Path, Option(metavar="FILE", help="Each decision is added to it.")] = Path(
        "foreclick-guard.jsonl"
    ),
    store: Annotated[Path | None, Option(help="A store to add the agent's steps to.")] = None,
    login: Login = None,
    port: Annotated[int, Option(min=0, max=65535, help="For agents, on 127.0.0.1. Default: a free one.")] = 0,
    *,
    access: AccessFlags,
    model: ModelName = None,
    base_url: BaseUrl = None,
) -> None:
    """Run a browser for any agent, and ask you before it changes anything, until Ctrl-C."""
    import asyncio

    from foreclick import guarding
    from foreclick.world_models.load import load_world_model

    predictor = load_world_model(world_model or "general", model=model, base_url=base_url)

    wait_ms = round(1000 * (timeout + _SPARE_SECONDS))

    async def run() -> None:
        async with guarding.guard(
            url, headless=headless or None, attach=attach, world_model=predictor, timeout=timeout,
            rules=rules, log=log, store=store, login=login, port=port, **access,
        ) as guarded:  # fmt: skip
            print(guarded.cdp, flush=True)
            say("Give your agent that address:")
            for agent, line in _LINES.items():
                say(f"- {agent}: {line.format(cdp=guarded.cdp, wait=wait_ms, seconds=wait_ms // 1000)}")
            if attach:
                say("If the guard is killed, this Chromium sends what is held, and all that follows.")
            say(f"Answer here, or in another browser at {guarded.questions}")
            say(f"Decisions are added to {log}. Ctrl-C refuses what is waiting, and stops.")
            await guarded.wait()
            say("Chromium has exited.")

    # Both must end as Ctrl-C does, which refuses what is held before it lets go of an attached Chromium.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    with suppress(KeyboardInterrupt):
        asyncio.run(run())
