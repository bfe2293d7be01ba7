"""Put an app's code into a folder, from PyPI, npm, conda-forge or Debian. Nothing needs root."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def run(*command: str | Path, env: dict[str, str] | None = None, **options: Any) -> str:
    """Run a program and return what it printed. `env` adds to ours, and `options` go to `subprocess.run`."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env=os.environ | (env or {}), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{shlex.join(words)} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def pip(app: Path, *packages: str) -> None:
    """Make a virtual environment. The programs are in `app/bin`."""
    _announce(packages)
    run(sys.executable, "-m", "venv", app)
    run(app / "bin/pip", "install", *packages, env={"PYTHONPATH": ""})


def npm(app: Path, *packages: str) -> None:
    """The programs are in `app/node_modules/.bin`."""
    _announce(packages)
    run("npm", "install", "--prefix", app, "--no-audit", "--no-fund", "--ignore-scripts", *packages)


def conda(app: Path, *packages: str, dependencies: bool = True) -> None:
    """The programs are in `app/bin`."""
    _announce(packages)
    options = ["--override-channels", "--channel", "conda-forge"] + ([] if dependencies else ["--no-deps"])
    run("micromamba", "create", "--yes", "--prefix", app, *options, *packages)


def debian(app: Path, *packages: str) -> None:
    """Unpack the packages, without what they depend on, as if `app` were the root of the file system.

    Debian withdraws a build when it mends it, so pin with a pattern: `wordpress=6.1.*`.
    """
    _announce(packages)
    app.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as downloads:
        run("apt-get", "download", *packages, cwd=downloads)
        for package in Path(downloads).glob("*.deb"):
            run("dpkg-deb", "--extract", package, app)
    for link in [path for path in app.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = app / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(os.path.relpath(target, link.parent.resolve()))


def _announce(packages: tuple[str, ...]) -> None:
    print(f"  fetching {' '.join(packages)}", flush=True)
