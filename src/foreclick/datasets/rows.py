"""Rows from files in any supported format.

A row that cannot be read becomes a `Damage`, and the rows after it still arrive.
"""

import gzip
import json
import logging
import re
import tarfile
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from pydantic import ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.files import TOO_DEEP, nests_too_deeply

log = logging.getLogger(__name__)

MAX_ROW_BYTES = 64 << 20
DAMAGE_LOGGED = 20
_ARCHIVES = (".tar", ".tar.gz", ".tgz")
_SUFFIXES = (".parquet", ".jsonl", ".jsonl.gz", ".ndjson", ".json", ".json.gz", *_ARCHIVES)
_AS_LINES = "Write one whole object on each line"
# No line of JSON Lines starts so.
_ONE_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:\[|\{[ \t\r]*+\n)")
_DATASET_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")

Record = TypeVar("Record")


@dataclass(frozen=True)
class Row:
    """One record of a file, with its `place` there for error messages."""

    file: str
    place: str
    data: object


@dataclass(frozen=True)
class Damage:
    """A part of a file that could not be read.

    Attributes:
        file, place: Where it is, such as "line 12".
        problem: What is wrong, and how to mend it.
    """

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
    visible = (e for e in path.rglob("*") if not any(part[0] == "." for part in e.relative_to(path).parts))
    files = sorted(file for file in visible if file.name.lower().endswith(_SUFFIXES) and file.is_file())
    if not files:
        raise ForeclickError(f"{source} holds no data file. Foreclick reads {', '.join(_SUFFIXES)}.")
    # Beside real data, a .json file is a description of it.
    data = [file for file in files if file.suffix.lower() != ".json"] or files
    if skipped := sorted(set(files) - set(data)):
        log.warning(
            "Skipped the .json files beside other data, such as %s. If one holds rows, import it by name.",
            skipped[0],
        )
    return data


def read_rows(file: Path, columns: Container[str] | None = None) -> Iterator[Row | Damage]:
    """Read a file in any supported format. `columns`, if given, are all that is wanted of a Parquet file."""
    name = file.name.lower()
    try:
        if name.endswith(".parquet"):
            yield from _parquet_rows(file, columns)
        elif name.endswith(_ARCHIVES):
            yield from _archive_rows(file)
        else:
            read = _document_rows if name.endswith((".json", ".json.gz")) else json_lines
            with gzip.open(file) if name.endswith(".gz") else file.open("rb") as stream:
                yield from read(stream, str(file))
    except (OSError, EOFError, ValueError, zlib.error, tarfile.TarError) as error:
        problem = f"cannot be read to its end ({error}). Copy or download it again."
        yield Damage(str(file), "the file", problem)


def json_lines(stream: IO[bytes] | gzip.GzipFile, file: str) -> Iterator[Row | Damage]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_BYTES + 1), b""), start=1):
        if len(line) > MAX_ROW_BYTES:
            yield _too_long(file, f"line {number}")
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
            found = "a JSON array, not an object" if isinstance(row.data, list) else "not a JSON object"
            yield Damage(row.file, row.place, f"is {found}. {_AS_LINES}.")
        else:
            try:
                yield read(row)
            except ValueError as error:
                yield Damage(row.file, row.place, _problem(error))
            except RecursionError:
                yield Damage(row.file, row.place, f"{TOO_DEEP}. See docs/data.md for the form.")


def intact(found: Iterable[Record | Damage], damaged: list[Damage]) -> Iterator[Record]:
    """Yield the good records. Damage goes into `damaged`, and the first of it into the log."""
    for each in found:
        if not isinstance(each, Damage):
            yield each
            continue
        damaged.append(each)
        if len(damaged) <= DAMAGE_LOGGED:
            log.warning("%s", each)


def why_nothing(damaged: list[Damage]) -> str:
    return f"The first problem: {damaged[0]}" if damaged else "It is empty."


def _problem(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problems = (
        f"`{'.'.join(map(str, each['loc']))}`: {each['msg'].removeprefix('Value error, ')}"
        for each in error.errors()[:3]
    )
    return f"{'; '.join(problems)}. See docs/data.md for the form."


def _too_long(file: str, place: str) -> Damage:
    return Damage(file, place, f"is over the limit of {MAX_ROW_BYTES >> 20} MB for a row. {_AS_LINES}.")


def _document_rows(stream: IO[bytes] | gzip.GzipFile, file: str) -> Iterator[Row | Damage]:
    """People give the name .json to one object, to an array of them, and to JSON Lines."""
    content = stream.read(MAX_ROW_BYTES + 1)
    match json_document(content, file):
        case Row(data=list(items)):
            yield from (Row(file, f"item {number}", item) for number, item in enumerate(items, start=1))
        case Row(data=data):
            yield Row(file, "line 1", data)
        case damage if _ONE_DOCUMENT.match(content):
            yield damage
        case _:
            stream.seek(0)
            yield from json_lines(stream, file)


def json_document(content: bytes, file: str) -> Row | Damage:
    """One value, which may have many lines. Its fault is seldom on the first."""
    try:
        return _decoded(content, file, "the file")
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON ({error.msg}). Check the commas, quotes and brackets there."
        return Damage(file, f"line {error.lineno}, column {error.colno}", problem)


def _json_row(content: bytes, file: str, place: str) -> Row | Damage:
    try:
        return _decoded(content, file, place)
    except json.JSONDecodeError as error:
        return Damage(file, place, f"is not valid JSON ({_syntax_problem(error)}). {_AS_LINES}.")


def _decoded(content: bytes, file: str, place: str) -> Row | Damage:
    if len(content) > MAX_ROW_BYTES:
        return _too_long(file, place)
    try:
        if not nests_too_deeply(data := json.loads(content.decode("utf-8-sig"))):
            return Row(file, place, data)
    except UnicodeDecodeError:
        return Damage(file, place, "is not UTF-8. Save the file as UTF-8.")
    except json.JSONDecodeError:
        raise
    except ValueError:
        return Damage(file, place, "holds too long a number. Put quotes around it.")
    except RecursionError:
        pass
    return Damage(file, place, f"{TOO_DEEP}. Check its brackets.")


def _syntax_problem(error: json.JSONDecodeError) -> str:
    line = error.doc.strip()
    if line.startswith("["):
        return "it starts an array, which `jq -c '.[]'` turns into lines"
    if line == "{":
        return "it starts an object of many lines, which `jq -c .` turns into one"
    if line.startswith(("```", "//", "#")):
        return "it is a comment or a code fence"
    if "\r" in line and "\n" not in line:
        return "its lines end in a carriage return without a line feed"
    return f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"


def _parquet_rows(file: Path, wanted: Container[str] | None) -> Iterator[Row | Damage]:
    from pyarrow import ArrowException, parquet

    with parquet.ParquetFile(file) as table:
        names = [name for name in table.schema_arrow.names if name != "png"]
        columns = [name for name in names if wanted is None or name in wanted] or names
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
            name = Path(member.name).name.lower()
            # macOS packs a hidden "._" twin beside each file.
            if not member.isfile() or name.startswith(".") or not (content := archive.extractfile(member)):
                continue
            if name.endswith(".json"):
                yield _json_row(content.read(MAX_ROW_BYTES + 1), str(file), member.name)
            elif name.endswith((".jsonl", ".ndjson")):
                yield from json_lines(content, f"{file}/{member.name}")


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
