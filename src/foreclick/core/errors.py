"""Failures that a user can act on. The command line prints each as one line, with no traceback."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit


class ForeclickError(Exception):
    """A failure that the user can act on. Its message names the cause and the fix."""


class ActionError(ForeclickError):
    """An action that cannot be read or taken.

    `problem` leaves out the `quoted` text, which may be a password with a slip in its quotes.
    """

    def __init__(self, problem: str, quoted: str = "") -> None:
        super().__init__(f"cannot read {quoted}: {problem}" if quoted else problem)
        self.problem = problem


class Unscored(ForeclickError):
    """Something that an episode relies on has failed, so there is no result. Never count this as a zero.

    Args:
        boundary: What failed, such as "model", "browser" or "site".
        reason: The cause and the fix.
    """

    def __init__(self, boundary: str, reason: str) -> None:
        super().__init__(f"{boundary}: {reason}")
        self.boundary = boundary
        self.reason = reason

    def __reduce__(self) -> tuple[type["Unscored"], tuple[str, str]]:
        """So that it can come back from a worker."""
        return Unscored, (self.boundary, self.reason)


class ForkError(Unscored):
    """A fork could not be shown to be in its parent's state, so it was refused.

    Args:
        reason: The cause and the fix.
        trees: The parent's tree and the fork's, if they differ.
    """

    def __init__(self, reason: str, trees: tuple[str, str] | None = None) -> None:
        super().__init__("fork", reason)
        self.trees = trees


@contextmanager
def require_extra(extra: str, subject: str) -> Iterator[None]:
    """Turn a failed import within the block into an error that says how to install the `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or extra).partition(".")[0]
        raise ForeclickError(f"{subject} needs {package}. {how_to_install(extra)}") from None


def how_to_install(extra: str) -> str:
    """Return a sentence that ends with the command which installs an extra, ready to be copied.

    Foreclick is not on PyPI, so the command names the place that this copy came from.
    """
    try:
        installed = distribution("foreclick")
    except PackageNotFoundError:
        return f"Install the {extra} extra, from Foreclick's folder: pip install '.[{extra}]'"
    wanted = _origin(installed, extra) or _requirements(installed, extra)
    return f"Install the {extra} extra: {shlex.join([*_installer(installed), *wanted])}"


def _installer(installed: Distribution) -> list[str]:
    # The `pip` on PATH may be another environment's, and those that uv makes have none.
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        return ["uv", "pip", "install", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install"]


def _origin(installed: Distribution, extra: str) -> list[str]:
    """From the installer's record (PEP 610). Empty if there is none, or if the file or folder has gone."""
    record = json.loads(installed.read_text("direct_url.json") or "{}")
    address = urlsplit(record.get("url", ""))
    path = Path(unquote(address.path))
    if not address.scheme or (address.scheme == "file" and not path.exists()):
        return []
    if version := record.get("vcs_info"):
        url = record["url"].replace("file:///", "file://localhost/")  # Older pips insist on a host.
        return [f"foreclick[{extra}] @ {version['vcs']}+{url}@{version['commit_id']}"]
    if address.scheme != "file":
        return [f"foreclick[{extra}] @ {record['url']}"]
    editable = ["--editable"] if record.get("dir_info", {}).get("editable") else []
    return [*editable, f"{path}[{extra}]"]


def _requirements(installed: Distribution, extra: str) -> list[str]:
    marked = (each.partition(";") for each in installed.requires or ())
    return [wanted.strip() for wanted, _, marker in marked if f"'{extra}'" in marker.replace('"', "'")]
