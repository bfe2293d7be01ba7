"""A page's requests as an HTTP Archive. Only what is named here is kept, so no cookie or key can get in."""

import asyncio
import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote_plus

from foreclick.browser.cdp import Json, Session, unless_refused
from foreclick.browser.network import STUB_PATH
from foreclick.safety.secret_labels import is_secret_name

BODY_BYTES = 20 << 20
_RECORDED = frozenset({"Document", "XHR", "Fetch"})
_HEADERS = ("accept", "content-type", "referer")
_SECRET = re.compile(
    r"pass(?:w|phrase|code)|pwd|token|secret|csrf|(?:api|form)[_-]?key|session|authoriz", re.I
)
_PAIR = re.compile(r"(?<![^?&#])([^?&#=]+)=[^&#]*")
_PART = re.compile(r'(; name="([^"]*)".*?\r\n\r\n).*?(?=\r\n--|\Z)', re.DOTALL)
_REMOVED = "removed"

_Mask = Callable[[str], str]


@dataclass
class _Exchange:
    request: Json
    is_document: bool
    response: Json | None = None
    content: asyncio.Future[Json] | None = None

    @property
    def is_json(self) -> bool:
        return "json" in (self.response or {}).get("mimeType", "")


class Recorder:
    """Collects a profile's requests for pages and data from the events of its tabs."""

    def __init__(self) -> None:
        self._exchanges: list[_Exchange] = []
        self._open: dict[str, _Exchange] = {}

    def hear(self, session: Session, event: str, details: Json) -> None:
        identifier = details.get("requestId", "")
        exchange = self._open.get(identifier)
        if event == "requestWillBeSent" and details.get("type") in _RECORDED:
            if exchange:  # A redirect goes on under the same id.
                exchange.response = details.get("redirectResponse")
            self._open[identifier] = _Exchange(details["request"], details["type"] == "Document")
            self._exchanges.append(self._open[identifier])
        elif exchange and event == "responseReceived":
            exchange.response = details["response"]
        elif exchange and event == "loadingFinished" and exchange.is_json:
            exchange.content = session.send("Network.getResponseBody", requestId=identifier)

    async def archive(self, mask: _Mask) -> Json:
        """Write the archive, without the requests that were never answered."""
        entries = [
            {"request": _request(each, mask), "response": await _response(each.response, each.content, mask)}
            for each in list(self._exchanges)
            if each.response and re.match(rf"https?://(?!.*{re.escape(STUB_PATH)}$)", each.request["url"])
        ]
        return {"log": {"version": "1.2", "creator": {"name": "foreclick"}, "entries": entries}}


def _request(exchange: _Exchange, mask: _Mask) -> Json:
    sent = exchange.request
    headers = _lowered(sent["headers"])
    if exchange.is_document:  # Chromium adds this later than it reports the request.
        headers.setdefault("accept", "text/html")
    kept = [{"name": name, "value": _query(headers[name], mask)} for name in _HEADERS if name in headers]
    request = {"method": sent["method"], "url": _query(sent["url"], mask), "headers": kept}
    if sent.get("hasPostData"):
        pieces = (base64.b64decode(each.get("bytes", "")) for each in sent.get("postDataEntries", ()))
        text = b"".join(pieces).decode(errors="replace")
        request["postData"] = _content(headers.get("content-type", ""), text, mask)
    return request


async def _response(received: Json, content: asyncio.Future[Json] | None, mask: _Mask) -> Json:
    body = await unless_refused(content) if content else {}
    return {
        "status": received["status"],
        "redirectURL": _query(_lowered(received["headers"]).get("location", ""), mask),
        "content": _content(received["mimeType"], body.get("body", ""), mask),
    }


def _lowered(headers: Json) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


def _content(kind: str, text: str, mask: _Mask) -> Json:
    """A body whose fields cannot be told apart is left out."""
    if "x-www-form-urlencoded" in kind:
        kept = _query(text, mask)
    elif "multipart/form-data" in kind:
        kept = mask(_PART.sub(lambda part: part[1] + _REMOVED if _is_secret(part[2]) else part[0], text))
    else:
        try:
            data = json.loads(text)
            kept = json.dumps(_json(data, mask)) if isinstance(data, dict) else ""
        except (ValueError, RecursionError):
            kept = ""
    return {"mimeType": kind, "text": kept}


def _query(text: str, mask: _Mask) -> str:
    return _PAIR.sub(
        lambda pair: f"{pair[1]}={_REMOVED}" if _is_secret(unquote_plus(pair[1])) else pair[0], mask(text)
    )


def _is_secret(name: str) -> bool:
    return _SECRET.search(name) is not None or is_secret_name(name)


def _json(data: object, mask: _Mask) -> object:
    if isinstance(data, dict):
        return {key: _REMOVED if _is_secret(key) else _json(value, mask) for key, value in data.items()}
    if isinstance(data, list):
        return [_json(item, mask) for item in data]
    return _query(data, mask) if isinstance(data, str) else data
