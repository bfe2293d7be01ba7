"""What stands between the browser and the source while jobs are drawn. It lets no write through."""

from collections.abc import Mapping

from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.reading_forms import allow_scripted_read
from foreclick.mirror.markers import strip_markers
from foreclick.mirror.source import Blocked
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import HttpRequest

_PASSED_ON = ("accept", "x-", "hx-", "turbo-")


class ReadingRelay:
    """Asks the source afresh for pages and data, so that a fault of the capture shows. Files are reused."""

    def __init__(self, reader: SourceReader) -> None:
        self._reader = reader
        self.is_unanswered = False  # The last page that was asked for.

    def respond(self, request: HttpRequest) -> tuple[HttpReply, Mapping[str, str]]:
        is_page = request.headers.get("sec-fetch-mode") == "navigate"
        try:
            reply = self._read(request, is_page)
        except Blocked:
            reply = HttpReply(403)
        if is_page and request.headers.get("sec-fetch-dest") == "document":
            self.is_unanswered = not (reply.is_page or reply.location)
        return reply, {}

    def _read(self, request: HttpRequest, is_page: bool) -> HttpReply:
        """The source's client sends only the POSTs that are known to read."""
        reader, source = self._reader, self._reader.source
        if not (request.reads or is_page):
            allow_scripted_read(request, source)
        address = request.address if request.reads else request.as_read
        if not address or (is_page and not source.is_in_scope(address)):
            raise Blocked("it may write, or is out of scope")
        if (known := reader.capture.reply(address)) and not known.is_document:
            return known
        own = {k.title(): v for k, v in request.headers.items() if k.startswith(_PASSED_ON) and not is_page}
        reply = source.get(address, own)
        return strip_markers(reply) if reader.has_written else reply
