"""What an exploration has learned that its trajectories cannot tell: what varies, and what signs it out."""

import json
import re
from pathlib import Path

from pydantic import BaseModel

from foreclick.core.errors import ForeclickError
from foreclick.core.files import atomic_path
from foreclick.episodes.rules import MaskRule
from foreclick.safety.permissions import make_private_file

VERSION = 1


class Notes(BaseModel):
    version: int = VERSION
    varying: list[MaskRule] = []
    signs_out: list[str] = []

    def save(self, file: Path) -> None:
        with atomic_path(file) as scratch:
            make_private_file(scratch)
            scratch.write_text(json.dumps(self.model_dump(), indent=1))


def read_notes(file: Path) -> Notes:
    if not file.exists():
        return Notes()
    try:
        content = json.loads(file.read_bytes())
        if (version := content["version"]) > VERSION:
            raise ForeclickError(
                f"{file} is of format {version}, and this Foreclick reads up to {VERSION}. Upgrade Foreclick."
            )
        notes = Notes.model_validate(content)
        for rule in notes.varying:
            re.compile(rule.shape)
    except (ValueError, LookupError, TypeError, re.error):
        raise ForeclickError(f"{file} is damaged. Delete it, and what it held is learned again.") from None
    return notes
