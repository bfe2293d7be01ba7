"""Where a view is. A template names the view and its parameters, and never spells an address."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol
from urllib.parse import urlencode

HOME = "overview"


class ViewAddress(NamedTuple):
    view: str
    asked: Mapping[str, str]


def address(view: str, /, **parameters: object) -> ViewAddress:
    """What is empty or the default is left out, so that a view has one address."""
    asked = {name: str(value) for name, value in sorted(parameters.items()) if value not in (None, "")}
    return ViewAddress(view, {name: value for name, value in asked.items() if (name, value) != ("page", "1")})


class ViewLinks(Protocol):
    is_live: bool

    def to(self, view: str, /, **parameters: object) -> str | None:
        """None for what an export leaves out."""

    def static(self, name: str) -> str: ...


class LiveLinks:
    is_live = True

    def to(self, view: str, /, **parameters: object) -> str:
        query = urlencode(address(view, **parameters).asked)
        return f"/{'' if view == HOME else view}{'?' if query else ''}{query}"

    def static(self, name: str) -> str:
        return f"/static/{name}"
