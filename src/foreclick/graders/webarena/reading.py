"""What `program_html` reads from the live site, so that its verdict can wait."""

import html
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Protocol
from urllib.parse import unquote_plus, urlsplit

from foreclick.core.actions import Action
from foreclick.core.checks import ProgramHtml
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.text import digest, encodable
from foreclick.core.types import Observation
from foreclick.core.urls import origin_of
from foreclick.graders.pages import has_phrase
from foreclick.graders.webarena.helpers import MEMBER_ROLE, member_role_script, parse_call, result_of
from foreclick.graders.webarena.upstream import OR, cleaned

LAST = "last"
_ERROR_STATUS = "ERR_HTTP_RESPONSE_CODE_FAILURE"  # Chromium's name for a 404 with no page.


class LivePage(Protocol):
    async def observe(self, *, html: bool = False) -> Observation: ...

    async def step(self, action: Action | str) -> Observation: ...

    async def evaluate(self, expression: str) -> Any: ...

    async def har(self) -> dict[str, Any]: ...


def reading_name(check: ProgramHtml) -> str:
    sought = () if check.locator else check.must_include
    return f"program_html {digest(check.url, check.locator, check.prep_actions, sought)}"


async def reading(check: ProgramHtml, page: LivePage) -> str:
    """The locator's value. A whole page holds session keys, so only the phrases found in it are kept."""
    last = await page.observe()
    call = parse_call(check.url)
    address = await result_of(call, last.url) if call else check.url
    async with _showing(page, address, last):
        return await (_located(check, page, last.url) if check.locator else _phrases_found(check, page))


@asynccontextmanager
async def _showing(page: LivePage, address: str, last: Observation) -> AsyncIterator[None]:
    """In a tab of its own, because a later check may need the agent's page as it was left."""
    if address == LAST:
        yield
        return
    await page.step("new_tab()")
    seen = await page.step(make_action("goto", url=address))
    if seen.error and origin_of(address) and _ERROR_STATUS not in seen.error:
        raise Unscored("site", f"{address} could not be opened for a check. {seen.error}")
    yield
    await page.step("tab_close()")
    await page.step(make_action("tab_focus", index=[tab.active for tab in last.tabs].index(True)))


async def _located(check: ProgramHtml, page: LivePage, last_url: str) -> str:
    if call := parse_call(check.locator):
        is_script = call.name == MEMBER_ROLE
        found = await (
            _value(page, member_role_script(call.argument)) if is_script else result_of(call, last_url)
        )
    else:
        for action in check.prep_actions:
            if not await _value(page, f"{action}\n;true"):
                break
        found = await _value(page, check.locator)
    return encodable(html.unescape(found))


async def _value(page: LivePage, script: str) -> str:
    """Empty if the script throws, as it does on the wrong page."""
    try:
        return str(await page.evaluate(script))
    except Unscored:
        raise
    except ForeclickError:
        return ""


async def _phrases_found(check: ProgramHtml, page: LivePage) -> str:
    """For each mode. On a page that the agent chose, strict counts shown text that is not the query."""
    seen = await page.observe(html=True)
    source = cleaned(html.unescape(seen.html or ""))
    phrases = [phrase for each in check.must_include for phrase in each.split(OR)]
    found = shown = [phrase for phrase in phrases if cleaned(phrase) in source]
    if check.url == LAST:
        text, query = await _value(page, "document.body.innerText"), unquote_plus(urlsplit(seen.url).query)
        shown = [phrase for phrase in found if has_phrase(text, phrase) and not has_phrase(query, phrase)]
    return json.dumps({"webarena": found, "strict": shown})
