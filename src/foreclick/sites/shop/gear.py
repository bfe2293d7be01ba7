"""The data files, as values."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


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
