"""Noticing that a site is down."""

from http import HTTPStatus
from typing import Protocol

from foreclick.browser.cdp import Json
from foreclick.browser.network import short_address

_GATEWAY_ERRORS = (502, 503, 504, *range(520, 531))  # The later ones are Cloudflare's.
_NO_CONNECTION = ("net::ERR_CONNECTION_", "net::ERR_EMPTY_RESPONSE", "net::ERR_INTERNET_DISCONNECTED")
_NEEDED = frozenset({"Document", "XHR", "Fetch", "Script"})  # A page works without a picture or a style.
_MOST_OPEN, _URL_CHARS = 1000, 400


class _OutageListener(Protocol):
    action_count: int

    def note_outage(self, url: str, sign: str, *, is_page: bool) -> None: ...


class Outages:
    """Watches a tab for signs that a site is down: a gateway's error, or a refused or dropped connection.

    `shown` is the sign that its document is an error page, if it is one.
    """

    def __init__(self, top_frame: str) -> None:
        self.shown = ""
        self._top_frame = top_frame
        self._open: dict[str, tuple[str, bool]] = {}  # By request: its address, and whether it is the page.

    def hear(self, event: str, details: Json, policy: _OutageListener) -> None:
        request = details.get("requestId", "")
        if event == "requestWillBeSent" and details.get("type") in _NEEDED:
            is_page = details["type"] == "Document" and details.get("frameId") == self._top_frame
            if is_page or len(self._open) < _MOST_OPEN:
                self._open[request] = details["request"]["url"].partition("?")[0][:_URL_CHARS], is_page
        elif event in ("responseReceived", "loadingFailed") and request in self._open:
            url, is_page = self._open.pop(request)
            status, error = details.get("response", {}).get("status"), details.get("errorText", "")
            is_start = is_page and not policy.action_count
            is_broken_start = is_start and (status or 0) >= HTTPStatus.INTERNAL_SERVER_ERROR
            sign = f"answered {status}" if status in _GATEWAY_ERRORS or is_broken_start else ""
            sign = f"could not be reached ({error})" if error.startswith(_NO_CONNECTION) else sign
            sign = sign and f"{short_address(url)} {sign}"
            if is_page and (sign or status):
                self.shown = sign
            if sign:
                policy.note_outage(url, sign, is_page=is_page)
