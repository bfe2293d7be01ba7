"""The card in every trained ranker's folder: what it is, and which goals it has seen."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text

VERSION = 1
FILE_NAME = "ranker.json"

Method = Literal["small", "sft"]


class _Versioned(BaseModel):
    version: int = VERSION


class RankerCard(_Versioned):
    """It is written last, so a folder with a card holds a whole ranker."""

    method: Method
    settings: dict[str, JsonValue] = {}
    trained_goals: list[str] = []  # Their keys, so that `bench rank` can refuse to test on them.

    def save(self, folder: Path) -> None:
        write_text(folder / FILE_NAME, self.model_dump_json(indent=1))


def read_ranker_card(folder: Path) -> RankerCard:
    file = folder / FILE_NAME
    if not file.is_file():
        raise ForeclickError(
            f"{folder} holds no finished ranker ({FILE_NAME} is missing). "
            "Check the path, or run `foreclick train ranker` to its end."
        )
    try:
        text = file.read_bytes()
        if (version := _Versioned.model_validate_json(text).version) > VERSION:
            raise ForeclickError(
                f"{folder} is a ranker of format {version}, and this Foreclick reads up to {VERSION}. "
                "Upgrade Foreclick."
            )
        return RankerCard.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise ForeclickError(f"{file} is damaged ({problem}). Copy the ranker again, or train it.") from None
