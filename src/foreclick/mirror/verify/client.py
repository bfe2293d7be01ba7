"""A client of one copy of the candidate, over HTTP as any other is."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx

from foreclick.core.protocols import COPY_COOKIE
from foreclick.sites.mirror.addresses import ORIGIN
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import Encoding, body_for, is_text, replace_origin
from foreclick.sites.mirror.server import STANDING_HEADER


class Fetched(NamedTuple):
    reply: HttpReply
    is_captured: bool


class MirrorClient(NamedTuple):
    client: httpx.Client
    origin: str
    copy: str

    def get(self, address: str) -> Fetched:
        return self._ask("GET", address, {})

    def follow(self, address: str) -> Fetched:
        got = self.get(address)
        for _ in range(5):
            if to := got.reply.leads_to:
                got = self.get(to)
        return got

    def send(
        self, method: str, address: str, fields: Mapping[str, Any], encoding: Encoding, page: str
    ) -> Fetched:
        return self._ask(method, address, {"Referer": self.origin + page}, **body_for(fields, encoding))

    def _ask(self, method: str, address: str, headers: Mapping[str, str], **body: Any) -> Fetched:
        headers = {**headers, "Cookie": f"{COPY_COOKIE}={self.copy}"}
        response = self.client.request(method, self.origin + address, headers=headers, **body)
        location = response.headers.get("Location", "").replace(self.origin, ORIGIN)
        reply = HttpReply(
            response.status_code, response.headers.get("Content-Type", ""), response.content, location
        )
        reply = (
            reply._replace(body=replace_origin(reply.body, self.origin, ORIGIN)) if is_text(reply) else reply
        )
        return Fetched(reply, response.headers.get(STANDING_HEADER) != "not-captured")
