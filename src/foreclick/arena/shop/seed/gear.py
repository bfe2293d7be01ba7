"""What the shop's content is made from: its data files, dates, and a quick way to insert rows."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from foreclick.arena.catalogue import EPOCH


@dataclass(frozen=True)
class Kind:
    """A kind of product. `sizes` are the values of its own attribute, which is called `measure`."""

    name: str
    category: str
    department: str
    prices: list[int]
    grams: list[int]
    materials: list[str]
    measure: str
    sizes: list[str]
    features: list[str]
    praise: list[str]
    complaints: list[str]
    picture: list[str]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / name).read_text(encoding="utf-8"))


GEAR, TRADE = _read("gear.toml"), _read("trade.toml")
KINDS = [Kind(**each) for each in GEAR["kinds"]]


def insert(rows: Iterable[Any]) -> None:
    """In bulk, a model at a time. A row must come after those that it points to."""
    by_model = defaultdict(list)
    for row in rows:
        by_model[type(row)].append(row)
    for model, batch in by_model.items():
        model._default_manager.bulk_create(batch)


def days_ago(chance: Random, least: int, most: int) -> datetime:
    return EPOCH - timedelta(days=chance.randint(least, most), minutes=chance.randint(-720, 120))
