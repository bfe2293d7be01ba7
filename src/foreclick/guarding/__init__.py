"""`guard`: a Chromium for any agent, in which every write is held until it is decided.

An agent's commands pass through `relay`, and `commands` reads the page before a press. `targets` hears which
control was used. `holding` pauses each write. `deciding` has it described (`write`), and puts it to a
function (`approving`) or to a person (`questions`, on the `terminal` or the `page`).
"""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from secrets import token_urlsafe

from foreclick.browser.cdp import Connection, Refused
from foreclick.browser.cdp.chromium import find_chromium, run_chromium, sandbox_refusal
from foreclick.browser.cdp.running import attach_to_chromium
from foreclick.browser.login import has_display, read_login
from foreclick.browser.network.access import access_flags
from foreclick.browser.secrets import Secrets
from foreclick.core.access import GivenCredentials, GivenProxy, address_rule, read_access
from foreclick.core.concurrency import in_thread
from foreclick.core.errors import ForeclickError
from foreclick.core.loopback import HOST
from foreclick.core.protocols import WorldModel
from foreclick.core.urls import origin_of
from foreclick.guarding.approving import Approve, FunctionDecider
from foreclick.guarding.commands import AgentCommands
from foreclick.guarding.deciding import Decider, WriteDecisions
from foreclick.guarding.holding import HoldingSettings, WriteHolder
from foreclick.guarding.opening import open_first_tab
from foreclick.guarding.page import asking_on_page
from foreclick.guarding.questions import Questions
from foreclick.guarding.recording import StepRecorder
from foreclick.guarding.relay import relaying
from foreclick.guarding.rules import DEFAULT_RULES, GuardRules
from foreclick.guarding.rulings import Ruling, RulingLog
from foreclick.guarding.targets import Targets
from foreclick.guarding.terminal import asking_on_terminal
from foreclick.safety.site_access import SiteAccess
from foreclick.world_models.load import load_world_model

TOKEN_VARIABLE = "FORECLICK_GUARD_TOKEN"

_SHORTEST_TOKEN = 16
_WINDOW = "--window-size=1280,900"


class Guarded:
    """A guard that is running.

    Attributes:
        cdp: The address for an agent that speaks the DevTools protocol. Whoever has it controls the browser.
        questions: The address of the page on which a person answers. It is empty with `approve`.
    """

    def __init__(self, cdp: str, questions: str, rulings: RulingLog, connection: Connection) -> None:
        self.cdp, self.questions = cdp, questions
        self._rulings, self._connection = rulings, connection

    @property
    def rulings(self) -> Sequence[Ruling]:
        """What has been decided so far, in order. The latest 10,000 are kept."""
        return tuple(self._rulings.latest)

    async def wait(self) -> None:
        """Wait until Chromium has exited."""
        await self._connection.closed.wait()


@asynccontextmanager
async def guard(
    url: str | None = None,
    *,
    approve: Approve | None = None,
    headless: bool | None = None,
    attach: str | int | Path | None = None,
    world_model: WorldModel | str | Path = "general",
    timeout: float = 120,  # noqa: ASYNC109 - It is that of each write.
    rules: str | Path | None = None,
    log: str | Path | None = None,
    store: str | Path | None = None,
    login: str | Path | None = None,
    port: int = 0,
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
) -> AsyncIterator[Guarded]:
    """Run a Chromium for any agent until the block ends, and hold each of its writes until it is approved.

    Args:
        url: The page to open first. It may be left out with `attach`.
        approve: Gets every `Write`, and returns True to send it. Anything else, or an exception, refuses it.
            Without this, a person is asked about each change, on the terminal and on a local page.
        headless: Whether Chromium has no window. By default it has one where there is a display.
        attach: Guard a Chromium that is running: its debugging port, its address or its profile's folder.
        world_model: What previews each write: a world model, or its name or folder.
        timeout: The seconds after which a write with no answer is refused.
        rules: The file that "Always allow this" adds to. By default it is foreclick-rules.toml.
        log: A file to add each decision to, as a line of JSON.
        store: A store to add the agent's steps to.
        login: A saved login for the first tab and its context.
        port: That of the agents' address, on 127.0.0.1. 0 takes a free one.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.

    Raises:
        ForeclickError: An argument or a file is wrong, or Chromium or the first page could not be opened.
    """
    _check(url, approve, attach, timeout, rules, bool(login or proxy or ignore_https_errors or headless))
    start, token = url or "", _token()
    if attach is None and (why := await sandbox_refusal(start)):
        raise ForeclickError(why)
    saved = read_login(Path(login) if login else None)
    access = SiteAccess.of(read_access(http_credentials, proxy, ignore_https_errors), start)
    secrets = Secrets(saved, access.accounts)
    model = (
        await in_thread(load_world_model, world_model) if isinstance(world_model, str | Path) else world_model
    )
    decider: Decider = (
        FunctionDecider(approve) if approve else Questions(GuardRules(Path(rules or DEFAULT_RULES)), timeout)
    )
    rulings = RulingLog(Path(log) if log else None)
    recorder = StepRecorder(Path(store), secrets) if store else None

    async with AsyncExitStack() as stack:
        page = ""
        if isinstance(decider, Questions):
            page = stack.enter_context(asking_on_page(decider, rulings))
            stack.enter_context(asking_on_terminal(decider, page))
        connection = await _connect(stack, attach, headless, access)
        targets = Targets(connection.root, secrets)
        own = {origin_of(page), origin_of(page).replace(HOST, "localhost")} - {""}  # It answers to no other.
        settings = HoldingSettings(access, own, attach is not None, set())
        decisions = WriteDecisions(decider, model, secrets, rulings, start, timeout)
        holder = WriteHolder(connection.root, targets, decisions, settings)
        if attach is not None:
            stack.push_async_callback(targets.leave)
        if recorder:
            targets.on_action, targets.on_change = recorder.note_action, recorder.note_change
            decisions.on_refusal = recorder.note_refusal
            stack.push_async_callback(recorder.close)
        stack.push_async_callback(holder.stop)
        try:
            await holder.start()
            await targets.start()
        except Refused as refusal:
            raise ForeclickError(f"That is no whole Chromium, or it has exited: {refusal}.") from None
        commands = AgentCommands(targets, is_recording=recorder is not None)
        cdp = await stack.enter_async_context(relaying(connection, commands, port, token))
        holder.relay_address = cdp
        if url:
            await open_first_tab(connection.root, targets, url, saved, settings.stubs)
        yield Guarded(cdp, page, rulings, connection)


async def _connect(
    stack: AsyncExitStack, attach: str | int | Path | None, headless: bool | None, access: SiteAccess
) -> Connection:
    if attach is not None:
        return await stack.enter_async_context(attach_to_chromium(attach))
    if headless is False and not has_display():
        raise ForeclickError("There is no display to show a browser on. Run it headless.")
    headless = not has_display() if headless is None else headless
    flags = [_WINDOW, *access_flags(access)]
    return await stack.enter_async_context(
        run_chromium(find_chromium(headless=headless), headless, flags, ends_abruptly=True)
    )


def _check(
    url: str | None, approve: object, attach: object, timeout: float, rules: object, sets_browser_up: bool
) -> None:
    if url is None and attach is None:
        raise ForeclickError("Give the address of the page to open, or a Chromium to attach to.")
    if url is not None and not origin_of(url):
        raise ForeclickError(f"The URL {address_rule(url)}.")
    if approve is not None and not callable(approve):
        raise ForeclickError("`approve` must be a function that takes a write, and returns True or False.")
    if approve and rules:
        raise ForeclickError("With `approve`, every write goes to that function. Leave out `rules`.")
    if not 0 < timeout < float("inf"):
        raise ForeclickError("The timeout must be a number of seconds above 0.")
    if attach is not None and sets_browser_up:
        raise ForeclickError(
            "A running Chromium keeps its own window, logins, proxy and certificates. Leave those out."
        )


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or token_urlsafe(24)
    if len(token) < _SHORTEST_TOKEN or not (
        token.isascii() and token.replace("-", "").replace("_", "").isalnum()
    ):
        raise ForeclickError(
            f"{TOKEN_VARIABLE} must have {_SHORTEST_TOKEN} or more letters and digits, such as the output of "
            "`openssl rand -hex 24`."
        )
    return token
