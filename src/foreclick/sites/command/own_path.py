"""Finding the files of a state that name the state's own path, and so would lead a copy back to it."""

import mmap
import os
import re
from contextlib import suppress
from pathlib import Path

_SETTINGS = re.compile(r"(?:\.(?:ini|toml|json|ya?ml|conf|cfg|env|properties|xml|php|py|js|rb)|/config|rc)$")


def is_settings_file(path: str) -> bool:
    return bool(_SETTINGS.search(f"/{path}")) and not re.search(
        r"cache|(?<![a-z])logs?(?![a-z])", path.lower()
    )


def pattern_of(state: Path) -> re.Pattern[bytes]:
    return re.compile(re.escape(os.fsencode(state)).replace(b"/", rb"\\?/") + rb"(?![\w.-])")


def has_text(path: Path, pattern: re.Pattern[bytes]) -> bool:
    with (
        suppress(OSError, ValueError),  # A folder, or an empty file.
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return bool(pattern.search(content))
    return False
