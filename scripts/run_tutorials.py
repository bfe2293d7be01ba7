"""Runs each tutorial's `sh` and `python` blocks in order, in one shell in an empty folder.

A block whose first line is "# Needs …" is skipped. One whose first line is "# Save as FILE" is saved there.
With no arguments it runs every page of docs/tutorials.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

TUTORIALS = Path(__file__).parents[1] / "docs" / "tutorials"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PATIENCE_SECONDS = 900


def commands(page: Path) -> Iterator[str]:
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if not language:  # Sample output.
            continue
        line = text.count("\n", 0, block.start()) + 1
        place, heading = f"{page.name}:{line}", code.partition("\n")[0]
        if heading.startswith("# Needs "):
            yield _echo(f"== {place} is skipped. {heading.removeprefix('# ')}")
            continue
        yield _echo(f"== {place}")
        if saved := re.fullmatch(r"# Save as (\S+)", heading):
            yield f"printf %s {shlex.quote(code)} > {shlex.quote(saved[1])}"
        elif language == "python":
            yield f"python -c {shlex.quote(code)}"
        elif language == "sh":
            yield code
        else:
            sys.exit(f"{place} is {language}, which cannot be run. Begin it with `# Save as FILE`.")


def passes(page: Path) -> bool:
    script = "\n".join(commands(page))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            return shell.wait(PATIENCE_SECONDS) == 0
        except subprocess.TimeoutExpired:
            print(f"{page.name} did not end within {PATIENCE_SECONDS} seconds.", flush=True)
            return False
        finally:
            with suppress(ProcessLookupError):  # A failed page may have left its server running.
                os.killpg(shell.pid, signal.SIGTERM)


def _echo(message: str) -> str:
    return f"echo {shlex.quote(message)}"


def main() -> None:
    pages = [Path(each) for each in sys.argv[1:]] or sorted(TUTORIALS.glob("*.md"))
    failed = [page.name for page in pages if not passes(page)]
    if failed or not pages:
        sys.exit(f"Failed: {', '.join(failed) or 'there are no tutorials'}.")
    print(f"Passed: {', '.join(page.name for page in pages)}.")


if __name__ == "__main__":
    main()
