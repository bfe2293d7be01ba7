"""Rows from files. A row that cannot be read becomes a `Damage`, and the rows after it still arrive."""

import gzip
import json
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from pydantic import ValidationError

from foreclick.core.errors import ForeclickError

MAX_ROW_BYTES = 64 << 20
_SUFFIXES = (".parquet", ".jsonl", ".jsonl.gz", ".ndjson", ".json", ".tar")
_DATASET_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")

Record = TypeVar("Record")


@dataclass(frozen=True)
class Row:
    file: str
    place: str
    data: object


@dataclass(frozen=True)
class Damage:
    file: str
    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.file}, {self.place}: {self.problem}"


def source_files(source: str | Path) -> list[Path]:
    """The data files in a file, a folder or a Hugging Face data set."""
    path = Path(source).expanduser()
    if not path.exists():
        path = _download(str(source))
    if not path.is_dir():
        return [path]
    visible = (
        file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts)
    )
    files = sorted(file for file in visible if file.name.lower().endswith(_SUFFIXES) and file.is_file())
    if not files:
        raise ForeclickError(f"{source} holds no data file. Foreclick reads {', '.join(_SUFFIXES)}.")
    # Beside real data, a .json file is a description of it.
    return [file for file in files if file.suffix.lower() != ".json"] or files


def read_rows(file: Path) -> Iterator[Row | Damage]:
    try:
        match file.suffix.lower():
            case ".parquet":
                yield from _parquet_rows(file)
            case ".tar":
                yield from _archive_rows(file)
            case suffix:
                with gzip.open(file) if suffix == ".gz" else file.open("rb") as stream:
                    yield from json_lines(stream, str(file))
    except (OSError, EOFError, ValueError, zlib.error, tarfile.TarError) as error:
        yield Damage(
            str(file), "the file", f"cannot be read to its end ({error}). Copy or download it again."
        )


def json_lines(stream: IO[bytes] | gzip.GzipFile, file: str) -> Iterator[Row | Damage]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_BYTES + 1), b""), start=1):
        if len(line) > MAX_ROW_BYTES:
            yield Damage(
                file, f"line {number}", f"is over the limit of {MAX_ROW_BYTES >> 20} MB. Shorten it."
            )
            while line and not line.endswith(b"\n"):
                line = stream.readline(MAX_ROW_BYTES)
        elif line.removeprefix(b"\xef\xbb\xbf").strip():
            yield _json_row(line, file, f"line {number}")


def validated(rows: Iterable[Row | Damage], read: Callable[[Row], Record]) -> Iterator[Record | Damage]:
    """Apply `read` to each row. What it rejects with a `ValueError` becomes that row's damage."""
    for row in rows:
        if isinstance(row, Damage):
            yield row
        elif not isinstance(row.data, dict):
            yield Damage(row.file, row.place, "is not a JSON object. Write one object on each line.")
        else:
            try:
                yield read(row)
            except ValueError as error:
                yield Damage(row.file, row.place, _problem(error))


def _problem(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problems = (
        f"`{'.'.join(map(str, each['loc']))}`: {each['msg'].removeprefix('Value error, ')}"
        for each in error.errors()[:3]
    )
    return f"{'; '.join(problems)}. See docs/data.md for the form."


def _json_row(content: bytes, file: str, place: str) -> Row | Damage:
    try:
        return Row(file, place, json.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        return Damage(file, place, "is not UTF-8. Save the file as UTF-8.")
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except (RecursionError, ValueError):
        problem = "it nests too deeply or holds too long a number"
    return Damage(file, place, f"is not valid JSON ({problem}). Write one whole object on each line.")


def _parquet_rows(file: Path) -> Iterator[Row | Damage]:
    from pyarrow import ArrowException, parquet

    with parquet.ParquetFile(file) as table:
        columns = [name for name in table.schema_arrow.names if name != "png"]
        end = 0
        for group in range(table.num_row_groups):
            done, end = end, end + table.metadata.row_group(group).num_rows
            try:
                for batch in table.iter_batches(128, [group], columns):
                    for data in batch.to_pylist():
                        done += 1
                        yield Row(str(file), f"row {done}", data)
            except (ArrowException, OSError, ValueError) as error:
                problem = f"cannot be read ({str(error).strip()}). Copy or download the file again."
                yield Damage(str(file), f"rows {done + 1} to {end}", problem)


def _archive_rows(file: Path) -> Iterator[Row | Damage]:
    """WebDataset shards, read in place: nothing is unpacked."""
    with tarfile.open(file) as archive:
        for member in archive:
            if member.name.endswith(".json") and (content := archive.extractfile(member)):
                yield _json_row(content.read(MAX_ROW_BYTES), str(file), member.name)


def _download(source: str) -> Path:
    is_path = source.lower().endswith(_SUFFIXES) or Path(source).parent.exists()
    if is_path or not _DATASET_ID.fullmatch(source):
        raise ForeclickError(f"{source} does not exist. Give a file, a folder or a Hugging Face data set id.")
    from huggingface_hub import snapshot_download

    try:
        patterns = [f"*{suffix}" for suffix in _SUFFIXES]
        return Path(snapshot_download(source, repo_type="dataset", allow_patterns=patterns))
    except Exception as error:  # The hub's client raises its own errors and those of its HTTP library.
        raise ForeclickError(
            f"{source} is no file or folder here, and it could not be fetched as a Hugging Face data set "
            f"({type(error).__name__}). Check the name and the network, and set HF_TOKEN if it is private."
        ) from error
