"""One request for one view: what it asks, and all that a view may read."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.text import clip
from foreclick.core.types import Context
from foreclick.datasets.privacy import Privacy
from foreclick.safety.texts import Item
from foreclick.store import Store
from foreclick.viewer.catalogue import Catalogue

Shown = dict[str, Any]  # A template's variables.

_ROWS = 50
_MOST_DIGITS = 15


class NotFound(ForeclickError):
    pass


class Seer(NamedTuple):
    """A world model, and the keys of the states that it was trained on."""

    model: WorldModel
    trained_states: frozenset[str]


class Forecast(NamedTuple):
    """Where the model `failed`, `text` says why."""

    model: str
    text: str
    confidence: float | None = None
    note: str = ""
    failed: bool = False


class Paging(NamedTuple):
    number: int
    pages: int
    total: int
    start: int


@dataclass(frozen=True)
class Visit:
    store: Store
    catalogue: Catalogue
    seers: Mapping[str, Seer]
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

    def paging(self, total: int, size: int) -> Paging:
        pages = max(1, ceil(total / size))
        number = min(max(1, self.number("page", 1)), pages)
        return Paging(number, pages, total, (number - 1) * size)

    def listing(self, columns: str, source: str, order: str, *parameters: object) -> Shown:
        paging = self.paging(self.catalogue.count(source, *parameters), _ROWS)
        sql = f"SELECT {columns} FROM {source} ORDER BY {order} LIMIT {_ROWS} OFFSET {paging.start}"
        return {"rows": self.catalogue.rows(sql, *parameters), "paging": paging}

    def sites(self) -> list[str]:
        found = self.catalogue.rows("SELECT site FROM episodes GROUP BY site ORDER BY count(*) DESC LIMIT 24")
        return sorted(site for (site,) in found if site)

    async def forecasts(
        self, context: Context, action: Action, but: Sequence[str] = (), state: str = ""
    ) -> list[Forecast]:
        """`state` is the store's key for the page, which a masked page does not give."""

        async def forecast(label: str, seer: Seer) -> Forecast:
            try:
                said = await seer.model.predict(context, action)
            except ForeclickError as error:
                return Forecast(label, self.shared(str(error)), failed=True)
            recalls = (state or context.observation.parsed.key) in seer.trained_states
            return Forecast(label, self.shared(said.text), said.confidence, "trained on this state" * recalls)

        return await asyncio.gather(*(forecast(*each) for each in self.seers.items() if each[0] not in but))
