"""The five functions that a `func:` can name. It is parsed, and never run as Python."""

import asyncio
import json
import os
import re
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlparse
from urllib.request import Request, urlopen

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.graders.webarena.settings import (
    PASSWORD_VARIABLE,
    missing_for_shop,
    placeholder,
    read_settings,
)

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


def member_role_script(account: str) -> str:
    return f"""(() => {{
        const names = document.querySelectorAll("td[data-label='Account'] span.gl-avatar-labeled-sublabel");
        const row = [...names].findIndex(name => name.outerText === {json.dumps(f"@{account}")});
        return document.querySelectorAll("td.col-max-role span")[row].outerText;
    }})()"""


async def result_of(call: Call, last_url: str) -> str:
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
    return str(
        reviews[-1]["nickname"] if call.name.endswith("author") else reviews[-1]["ratings"][0]["percent"]
    )


def _fetch(url: str, *, body: bytes | None = None, token: str = "") -> Any:
    request = Request(url, body, {"Content-Type": "application/json"})
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urlopen(request, timeout=_SECONDS) as reply:
        return json.load(reply)
