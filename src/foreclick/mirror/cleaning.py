"""Making a source's replies fit to keep: without their secrets, and with the mirror's addresses."""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urljoin

import httpx

from foreclick.core.urls import origin_of
from foreclick.mirror.secrets import Scrubber
from foreclick.sites.mirror.addresses import ORIGIN, REMOVED, address_of
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import is_text

INTEGRITY = re.compile(rb"""\sintegrity=(["']).*?\1""")  # A file's hash does not survive its new addresses.
_MEDIA = ("image/", "font/", "audio/", "video/")
_LINK = re.compile(r"""(?:\b(?:href|src|action)=["']|url\(["']?)([^"'()<>\s]+)""")


class ReplyCleaner:
    """`origins` has each origin by the path under which its files are kept."""

    def __init__(self, origins: Mapping[str, str], scrubber: Scrubber) -> None:
        self._origins, self._scrubber = origins, scrubber
        self.unscrubbed: dict[str, str] = {}  # For an address that has lost a token, the URL that had it.

    def cleaned(self, response: httpx.Response, content: bytes) -> HttpReply:
        reply = HttpReply(
            response.status_code, response.headers.get("Content-Type", "application/octet-stream")
        )
        text = (
            "" if reply.type.startswith(_MEDIA) and not is_text(reply) else content.decode(errors="replace")
        )
        is_prose = is_text(reply) and not any(each in reply.type for each in ("javascript", "css"))
        (self._scrubber.learn if is_prose else self._scrubber.learn_script)(text)
        if "html" in reply.type:
            content = INTEGRITY.sub(b"", content)
        body = self.local(content) if is_text(reply) else content
        body = self._scrubber.clean(body, is_document=reply.is_document)
        location = urljoin(str(response.url), to) if (to := response.headers.get("Location")) else ""
        cleaned = self.local(self._scrubber.text(location).encode()).decode()
        has_links = REMOVED.encode() in body and any(each in reply.type for each in ("html", "css"))
        kept = set(_LINK.findall(body.decode(errors="replace"))) if has_links else set()
        links = set(_LINK.findall(text * has_links))
        changed = (e for e in links if "?" in e and self.local(e.encode()).decode() not in kept)
        self._keep_tokens(str(response.url), {location, *changed})
        return reply._replace(body=body, location=cleaned)

    def _keep_tokens(self, base: str, links: set[str]) -> None:
        """A signed address is answered only with its own signature."""
        for link in links:
            with suppress(ValueError):
                url = urljoin(base, html.unescape(link) if "&amp;" in link else link).partition("#")[0]
                cleaned = self._scrubber.clean(url.encode(errors="replace"))
                if cleaned.decode() != url and origin_of(url) in self._origins.values():
                    self.unscrubbed[address_of(self.local(cleaned).decode())] = url

    def local(self, body: bytes) -> bytes:
        for prefix, origin in self._origins.items():
            host = re.escape(origin.partition(":")[2]).encode()
            if origin.rpartition("/")[2].encode() not in body:
                continue
            spellings = rb"(?:https?:|(?<=[\"'(]))" + host, re.escape(origin.replace("/", r"\/")).encode()
            for spelling in spellings:
                body = re.sub(spelling + rb"(?![\w:-]|\.\w)", (ORIGIN + prefix).encode(), body)
        return body
