"""The proxy between a browser and the source while forms are tried. A write passes only if it is let."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.source import ELSEWHERE, Blocked
from foreclick.sites.mirror.addresses import path_of
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import HttpRequest

_FILES = frozenset(
    {"script", "style", "image", "font", "audio", "video", "manifest", "worker", "sharedworker"}
)
_REFUSAL = HttpReply(403, "text/plain", b"This request is not sent to the site.")


class RelayedRequest(NamedTuple):
    """A request that reached the source, and its reply without secrets."""

    request: HttpRequest
    reply: HttpReply
    headers: Mapping[str, str]
    acts: bool

    @property
    def is_navigation(self) -> bool:
        return self.request.headers.get("sec-fetch-dest") == "document"


class Relay:
    """Pages reach the browser with their tokens, so that each write has those that the page's script adds."""

    def __init__(self, reader: SourceReader) -> None:
        self._reader, self._source = reader, reader.source
        self.traffic: list[RelayedRequest] = []
        self.failure: Blocked | None = None  # Why a write that was let through has no reply.
        self.lets: Callable[[HttpRequest], bool] | None = None
        self.form_by_get = ""  # The path to which the form that is being sent writes by GET.
        self._redirect = ""

    def respond(self, request: HttpRequest) -> tuple[HttpReply, Mapping[str, str]]:
        address, wanted = request.address, request.headers.get("sec-fetch-dest")
        if "text/event-stream" in request.headers.get("accept", "") or not address:
            return HttpReply(204), {}
        if request.as_read and (known := self._reader.capture.reply(request.as_read)):
            return known, {}
        if request.reads and (wanted in _FILES or address.startswith(ELSEWHERE)):
            return self._reader.reply(address, "resource") or HttpReply(404), {}
        if wanted == "document" and not self._source.is_in_scope(address):
            return _REFUSAL, {}
        acts = self._acts(request)
        try:
            if acts and not (self.lets and self.lets(request)):
                return _REFUSAL, {}
            reply, with_secrets, headers = self._source.relay(request, acts=acts)
        except Blocked as refusal:
            self.failure = refusal if acts else self.failure
            return _REFUSAL, {}
        told = {name: self._source.scrubber.text(value) for name, value in headers.items()}
        self.traffic.append(RelayedRequest(request, reply, told, acts))
        if acts or address == self._redirect:
            self._redirect = reply.leads_to
        if wanted == "document" and reply.is_page and not acts:
            self.lets = None  # What the next page sends is no part of the action.
        cookies = [f"{name}={value}; Path=/" for name, value in self._source.forgery_cookies().items()]
        return with_secrets, {**headers, "Set-Cookie": "".join(cookies[-1:])}

    def _acts(self, request: HttpRequest) -> bool:
        """Where the source itself leads after a write is part of that write, unless it signs out."""
        if not request.reads:
            return True
        effect = self._source.links.effect(request.address)
        if request.address == self._redirect and not (effect and effect.kind == "signs out"):
            return False
        return bool(effect) or ("?" in request.address and path_of(request.address) == self.form_by_get)
