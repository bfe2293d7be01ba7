"""The card in every trained world model's folder: what it is, and which states it has seen."""

from typing import Literal

from pydantic import Field, JsonValue

from foreclick.core.cards import Card
from foreclick.core.types import Split

Method = Literal["memory", "grpo", "sft"]


class WorldCard(Card):
    FILE_NAME, ROLE, NOUN = "foreclick.json", "world", "world model"

    version: int = 2
    method: Method
    split: Split
    settings: dict[str, JsonValue] = Field({})
    trained_states: list[str]
    trained_places: list[str] = Field([])  # Keys of pages and sites.
