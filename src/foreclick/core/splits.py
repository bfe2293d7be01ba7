"""How a store is divided, as plain data. A trained model records the split that it saw."""

from dataclasses import dataclass
from typing import Literal

from foreclick.core.arguments import check_fields

SplitBy = Literal["state", "page", "site", "all"]
Part = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Split:
    """`by` names what is held out whole; "all" holds out nothing. `site` picks the held-out site."""

    by: SplitBy = "state"
    seed: int = 0
    site: str | None = None

    def __post_init__(self) -> None:
        check_fields(self)
