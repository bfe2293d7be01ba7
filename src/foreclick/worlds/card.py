"""The card in every trained world model's folder: what it is, and which states it has seen."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.core.splits import Split

VERSION = 1
FILE_NAME = "foreclick.json"

Method = Literal["memory", "grpo", "sft"]


class _Versioned(BaseModel):
    version: int = VERSION


class Card(_Versioned):
    """It is written last, so a folder with a card holds a whole model."""

    method: Method
    split: Split
    settings: dict[str, JsonValue] = {}
    trained_states: list[str]
    trained_places: list[str] = []  # Keys of pages and sites.

    def save(self, folder: Path) -> None:
        write_text(folder / FILE_NAME, self.model_dump_json(indent=1))


def read_card(folder: Path) -> Card:
    file = folder / FILE_NAME
    if not file.is_file():
        raise ForeclickError(
            f"{folder} holds no finished world model ({FILE_NAME} is missing). "
            "Check the path, or run `foreclick train world` to its end."
        )
    try:
        text = file.read_bytes()
        if (version := _Versioned.model_validate_json(text).version) > VERSION:
            raise ForeclickError(
                f"{folder} is a model of format {version}, and this Foreclick reads up to {VERSION}. "
                "Upgrade Foreclick."
            )
        return Card.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise ForeclickError(f"{file} is damaged ({problem}). Copy the model again, or train it.") from None
