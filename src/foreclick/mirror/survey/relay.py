"""What stands between the browser and the source while jobs are drawn. It lets no write through."""

from collections.abc import Mapping

from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.markers import strip_markers
from foreclick.mirror.source import ELSEWHERE, Blocked
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import HttpRequest


class ReadingRelay:
    """Asks the source afresh for pages and data, so that a fault of the capture shows. Files are reused."""

    def __init__(self, reader: SourceReader) -> None:
        self._reader = reader
        self.is_unanswered = False  # The last page that was asked for.

    def respond(self, request: HttpRequest) -> tuple[HttpReply, Mapping[str, str]]:
        is_page = request.headers.get("sec-fetch-mode") == "navigate"
        try:
            reply, headers = self._read(request, is_page)
        except Blocked:
            reply, headers = HttpReply(403), {}
        if is_page and request.headers.get("sec-fetch-dest") == "document":
            self.is_unanswered = not (reply.is_page or reply.location)
        return reply, headers

    def _read(self, request: HttpRequest, is_page: bool) -> tuple[HttpReply, Mapping[str, str]]:
        reader, source, address = self._reader, self._reader.source, request.address
        known = reader.capture.reply(address) if request.reads else None
        if known and (not known.is_document or address.startswith(ELSEWHERE)):
            return known, {}
        is_outside = address.startswith(ELSEWHERE) or (is_page and not source.is_in_scope(address))
        if is_outside or source.links.effect(address):
            raise Blocked("it is out of scope, or may act")
        _, reply, headers = source.relay(request, acts=False)
        return strip_markers(reply) if reader.has_written else reply, headers
