"""One request for one view: what it asks, all that the view may read, and the links to other views.

A template names a view and its parameters, and never spells an address.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode

from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError
from foreclick.core.text import clip
from foreclick.core.types import Context
from foreclick.datasets.privacy import Privacy
from foreclick.safety.masker import Item
from foreclick.store import StoreFolder
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.forecasts import Forecast, Forecaster

Shown = dict[str, Any]  # A template's variables.

ROWS = 50
_MOST_DIGITS = 15
HOME = "overview"


class NotFound(ForeclickError):
    pass


class Pagination(NamedTuple):
    """`name` is the link's parameter that holds the page's number."""

    number: int
    pages: int
    total: int
    start: int
    name: str


@dataclass(frozen=True)
class ViewRequest:
    """The parameters that a view was `asked` with, and the store, index and models that it reads."""

    store: StoreFolder
    catalogue: Catalogue
    forecaster: Forecaster
    asked: Mapping[str, str]
    privacy: Privacy | None = None

    def shared(self, value: Item) -> Item:
        """Mask, where the store is masked, what does not come through it: results and predictions."""
        return self.privacy.masked_excerpts(value) if self.privacy else value

    def text(self, name: str) -> str:
        return self.asked.get(name, "")

    def number(self, name: str, default: int | None = None) -> int:
        if not (text := self.text(name)) and default is not None:
            return default
        if not (text.removeprefix("-").isdecimal() and len(text) <= _MOST_DIGITS):
            raise NotFound(f"The link's {name} must be a number, and is {clip(text, 40)!r}.")
        return int(text)

    def one(self, thing: str, sql: str, *parameters: object) -> Any:
        if row := self.catalogue.row(sql, *parameters):
            return row
        raise NotFound(f"This store has no such {thing}. The link may be from another store.")

    def paging(self, total: int, size: int, name: str = "page") -> Pagination:
        pages = max(1, ceil(total / size))
        number = min(max(1, self.number(name, 1)), pages)
        return Pagination(number, pages, total, (number - 1) * size, name)

    def listing(
        self, columns: str, source: str, order: str, *parameters: object, size: int = ROWS, name: str = "page"
    ) -> Shown:
        paging = self.paging(self.catalogue.count(source, *parameters), size, name)
        sql = f"SELECT {columns} FROM {source} ORDER BY {order} LIMIT {size} OFFSET {paging.start}"
        return {"rows": self.catalogue.rows(sql, *parameters), "paging": paging}

    def sites(self) -> list[str]:
        found = self.catalogue.rows("SELECT site FROM episodes GROUP BY site ORDER BY count(*) DESC LIMIT 24")
        return sorted(site for (site,) in found if site)

    async def forecasts(
        self, context: Context, action: Action, but: Sequence[str] = (), state: str = ""
    ) -> list[Forecast]:
        """`state` is the store's key for the page, which a masked page does not give."""

        async def forecast(label: str) -> Forecast:
            # A page that is open asks again with `poll` until every prediction is there.
            said = await self.forecaster.predict(label, context, action, retry="poll" not in self.asked)
            recalls = (state or context.observation.parsed.key) in models[label].trained_states
            return said._replace(text=self.shared(said.text), note="trained on this state" * recalls)

        models = self.forecaster.models
        return await asyncio.gather(*(forecast(label) for label in models if label not in but))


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
