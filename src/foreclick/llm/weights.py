"""The files that make up a model which runs in this process, and a digest of them."""

import hashlib
import json
from functools import cache
from pathlib import Path

from foreclick.core.text import digest

_ADAPTER_FILE = "adapter_config.json"


def weight_files(name_or_folder: str | Path) -> list[Path]:
    """List the files of a model's folder, and of the folders that an adapter is built on."""
    return _files_in(_folders(name_or_folder))


def weights_digest(name_or_folder: str | Path) -> str:
    """Digest a folder's weights by their content, or a Hugging Face model's by its cached revision."""
    if files := weight_files(name_or_folder):
        return _content_digest(files)
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(str(name_or_folder), "config.json")
    except ValueError:  # It is no model's id, which loading it will say.
        return ""
    return Path(config).parent.name if isinstance(config, str) else ""


def base_digest(folder: Path) -> str:
    """Digest the folders that an adapter is built on. Empty for anything else."""
    return _content_digest(files) if (files := _files_in(_folders(folder)[1:])) else ""


def _folders(name_or_folder: str | Path) -> list[Path]:
    folders: list[Path] = []
    name: str | Path | None = name_or_folder
    while name and Path(name).is_dir() and (folder := Path(name).resolve()) not in folders:
        folders.append(folder)
        name = _base_of(folder)
    return folders


def _base_of(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / _ADAPTER_FILE).read_bytes())["base_model_name_or_path"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def _files_in(folders: list[Path]) -> list[Path]:
    return [file for folder in folders for file in sorted(folder.iterdir()) if file.is_file()]


def _content_digest(files: list[Path]) -> str:
    return digest(*(_file_digest(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files))


@cache
def _file_digest(file: Path, size: int, modified: int) -> str:
    """`size` and `modified` are there so that a file is read again only when it has changed."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
