"""What `program_html` reads from the live site, so that its verdict can wait.

A `func:` names one of WebArena's five functions. It is parsed, and never run as Python.
"""

import asyncio
import html
import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.client import HTTPException
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote, unquote_plus, urlencode, urlparse, urlsplit
from urllib.request import Request, urlopen

from foreclick.core.actions import Action
from foreclick.core.checks import ProgramHtml
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.text import digest, encodable
from foreclick.core.types import Observation
from foreclick.core.urls import origin_of
from foreclick.graders.state import has_phrase
from foreclick.graders.webarena.settings import (
    PASSWORD_VARIABLE,
    missing_for_shop,
    placeholder,
    read_settings,
)
from foreclick.graders.webarena.upstream import OR, clean

LAST = "last"
_ERROR_STATUS = "ERR_HTTP_RESPONSE_CODE_FAILURE"  # Chromium's name for a 404 with no page.
PREFIX = "func:"
MEMBER_ROLE = "gitlab_get_project_memeber_role"  # As WebArena spells it.

_TEXT = r"""['"]([^'"\\]*)['"]"""
_PARAMETERS = {
    "reddit_get_post_url": _TEXT,
    "shopping_get_latest_order_url": "()",
    "shopping_get_sku_latest_review_author": _TEXT,
    "shopping_get_sku_latest_review_rating": _TEXT,
    MEMBER_ROLE: rf"__page__,\s*{_TEXT}",
}
_SECONDS = 60
_NEWEST_FIRST = {
    "searchCriteria[sortOrders][0][field]": "created_at",
    "searchCriteria[sortOrders][0][direction]": "DESC",
    "searchCriteria[pageSize]": "1",
}


class LivePage(Protocol):
    async def observe(self, *, html: bool = False) -> Observation: ...

    async def step(self, action: Action | str) -> Observation: ...

    async def evaluate(self, expression: str) -> Any: ...

    async def har(self) -> dict[str, Any]: ...


def reading_name(check: ProgramHtml) -> str:
    sought = () if check.locator else check.must_include
    return f"program_html {digest(check.url, check.locator, check.prep_actions, sought)}"


async def take_reading(check: ProgramHtml, page: LivePage) -> str:
    """The locator's value. A whole page holds session keys, so only the phrases found in it are kept."""
    last = await page.observe()
    call = parse_call(check.url)
    address = await _run_call(call, last.url) if call else check.url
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
    if (call := parse_call(check.locator)) and call.name == MEMBER_ROLE:
        found = await _value(page, _member_role_script(call.argument))
    elif call:
        found = await _run_call(call, last_url)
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
    source = clean(html.unescape(seen.html or ""))
    phrases = [phrase for each in check.must_include for phrase in each.split(OR)]
    found = shown = [phrase for phrase in phrases if clean(phrase) in source]
    if check.url == LAST:
        text, query = await _value(page, "document.body.innerText"), unquote_plus(urlsplit(seen.url).query)
        shown = [phrase for phrase in found if has_phrase(text, phrase) and not has_phrase(query, phrase)]
    return json.dumps({"webarena": found, "strict": shown})


class Call(NamedTuple):
    name: str
    argument: str

    @property
    def asks_shop(self) -> bool:
        return self.name.startswith("shopping_")


def parse_call(text: str) -> Call | None:
    """None for text that is no `func:`."""
    if not text.startswith(PREFIX):
        return None
    for name, parameters in _PARAMETERS.items():
        if found := re.fullmatch(rf"{PREFIX}\s*{name}\(\s*{parameters}\s*\)\s*", text):
            return Call(name, found[1])
    raise ForeclickError(f"{text!r} is not a plain call to one of {', '.join(_PARAMETERS)}.")


def _member_role_script(account: str) -> str:
    return f"""(() => {{
        const names = document.querySelectorAll("td[data-label='Account'] span.gl-avatar-labeled-sublabel");
        const row = [...names].findIndex(name => name.outerText === {json.dumps(f"@{account}")});
        return document.querySelectorAll("td.col-max-role span")[row].outerText;
    }})()"""


async def _run_call(call: Call, last_url: str) -> str:
    """For every helper that needs no page."""
    if not call.asks_shop:
        return _post_url(call.argument.replace("__last_url__", last_url))
    try:
        return await asyncio.to_thread(_ask_shop, call)
    except (OSError, HTTPException) as error:
        fix = f"Check its address, admin_user under [webarena], and {PASSWORD_VARIABLE}"
        raise Unscored("site", f"the shop's API failed ({error}). {fix}.") from None
    except (ValueError, LookupError, TypeError):  # The reply is not quoted: it could be the token.
        raise Unscored(
            "site", "the shop's API gave a reply that is not Magento's. Check its address."
        ) from None


def _post_url(url: str) -> str:
    """A comment's address, or a post's with its title, as that of the post."""
    parts = urlparse(url)
    match parts.path.split("/"):
        case [_, "f", forum, post, *_]:
            return f"{parts.scheme}://{parts.netloc}/f/{forum}/{post}/"
    return url


def _ask_shop(call: Call) -> str:
    settings = read_settings()
    shop = settings.filled(placeholder("shopping"))
    if problem := missing_for_shop():
        raise ForeclickError(problem)
    account = {"username": settings.admin_user, "password": os.environ[PASSWORD_VARIABLE]}
    token = _fetch(f"{shop}/rest/default/V1/integration/admin/token", body=json.dumps(account).encode())
    if call.name.endswith("order_url"):
        order = _fetch(f"{shop}/rest/V1/orders?{urlencode(_NEWEST_FIRST)}", token=token)["items"][0]
        return f"{shop}/sales/order/view/order_id/{int(order['increment_id'])}/"
    if not (reviews := _fetch(f"{shop}/rest/V1/products/{quote(call.argument, '')}/reviews", token=token)):
        return ""
    newest = reviews[-1]
    return str(newest["nickname"] if call.name.endswith("author") else newest["ratings"][0]["percent"])


def _fetch(url: str, *, body: bytes | None = None, token: str = "") -> Any:
    request = Request(url, body, {"Content-Type": "application/json"})
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urlopen(request, timeout=_SECONDS) as reply:
        return json.load(reply)
