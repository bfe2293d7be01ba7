"""The card in every trained ranker's folder: what it is, and which goals it has seen."""

from typing import Literal

from pydantic import Field, JsonValue

from foreclick.core.cards import Card

Method = Literal["small", "sft"]


class RankerCard(Card):
    FILE_NAME, ROLE, NOUN = "ranker.json", "ranker", "ranker"

    method: Method
    settings: dict[str, JsonValue] = Field({})
    trained_goals: list[str] = Field([])  # Their keys, so that `bench rank` can refuse to test on them.
