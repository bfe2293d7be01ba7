"""A request, with its body read into fields."""

import json
from collections.abc import Mapping
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl

from foreclick.sites.mirrors.addresses import FLAG

Encoding = Literal["form", "multipart", "json"]


class HttpRequest(NamedTuple):
    """`address` and `referrer` are in our spelling. A header's name is in lower case."""

    method: str
    address: str
    referrer: str = ""
    body: bytes = b""
    headers: Mapping[str, str] = {}

    @property
    def reads(self) -> bool:
        return self.method in ("GET", "HEAD")

    @property
    def encoding(self) -> Encoding:
        kind = self.headers.get("content-type", "")
        return "json" if "json" in kind else "multipart" if "multipart/" in kind else "form"

    @property
    def fields(self) -> dict[str, str]:
        """Of JSON, the top level, with anything but a string as JSON. Of a file, its name."""
        if self.encoding == "form":
            return dict(
                parse_qsl(self.body.decode(errors="replace").replace(FLAG, ""), keep_blank_values=True)
            )
        if self.encoding == "multipart":
            head = f"Content-Type: {self.headers['content-type']}\r\n\r\n".encode()
            return {
                str(part.get_param("name", "", "content-disposition")): part.get_filename()
                or _text(part.get_payload(decode=True))
                for part in BytesParser(policy=HTTP).parsebytes(head + self.body).iter_parts()
            }
        return {name: each if isinstance(each, str) else json.dumps(each) for name, each in self.data.items()}

    @property
    def data(self) -> dict[str, object]:
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return data if isinstance(data, dict) else {}


def body_for(fields: Mapping[str, Any], encoding: Encoding) -> dict[str, Any]:
    """The other way round, as arguments for httpx."""
    if encoding == "multipart":
        return {"files": {name: (None, value) for name, value in fields.items()}}
    return {"json" if encoding == "json" else "data": dict(fields)}


def _text(payload: object) -> str:
    return payload.decode(errors="replace") if isinstance(payload, bytes) else ""
