"""The card in a trained model's folder. It is written last, so a folder with a card holds a whole model."""

from pathlib import Path
from typing import ClassVar, Self, TypeVar

from pydantic import BaseModel, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output

COMMAND = "train"

Settings = TypeVar("Settings", bound=BaseModel)


class _Versioned(BaseModel):
    version: int = 1


class Card(_Versioned):
    """What a trained model's folder says about it. A change of format raises the default of `version`."""

    FILE_NAME: ClassVar[str]
    ROLE: ClassVar[str]
    NOUN: ClassVar[str]

    def save(self, folder: Path) -> None:
        output = self._output(folder)
        output.write(self.FILE_NAME, self.model_dump_json(indent=1))
        output.finish()

    @classmethod
    def check_replaceable(cls, folder: Path) -> None:
        """Raise if training into the folder would replace a file of the user's, or one that was edited."""
        output = cls._output(folder)
        output.check(cls.FILE_NAME, *output.names())

    @classmethod
    def _output(cls, folder: Path) -> Output:
        def is_card(file: Path) -> bool:
            """Whether it is still laid out as it was saved, which an editor seldom leaves."""
            try:
                card = cls.read(folder)
            except ForeclickError:
                return False
            return card.model_dump_json(indent=1, exclude_unset=True).encode() == file.read_bytes()

        return Output(folder, COMMAND, is_earlier=is_card)

    @classmethod
    def checked(cls, settings: object, kind: type[Settings], folder: Path) -> Settings:
        """Validate a card's settings as `kind`, which depends on how its model was trained."""
        try:
            return kind.model_validate(settings)
        except ValidationError as error:
            raise ForeclickError(
                f"{folder / cls.FILE_NAME} has no valid setting {error.errors()[0]['loc'][0]!r}. "
                f"Copy the {cls.NOUN} again, or train it."
            ) from None

    @classmethod
    def newest_version(cls) -> int:
        return int(cls.model_fields["version"].default)

    @classmethod
    def read(cls, folder: Path) -> Self:
        file, newest = folder / cls.FILE_NAME, cls.newest_version()
        if not file.is_file():
            raise ForeclickError(
                f"{folder} holds no finished {cls.NOUN} ({cls.FILE_NAME} is missing). "
                f"Check the path, or run `foreclick train {cls.ROLE}` to its end."
            )
        try:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            if (version := _Versioned.model_validate_json(text).version) > newest:
                raise ForeclickError(
                    f"{folder} is a {cls.NOUN} of format {version}, and this Foreclick reads up to {newest}. "
                    "Upgrade Foreclick."
                )
            return cls.model_validate_json(text)
        except ValidationError as error:
            problem, fix = error.errors()[0]["msg"], f"Copy the {cls.NOUN} again, or train it"
            raise ForeclickError(f"{file} is damaged ({problem}). {fix}.") from None
