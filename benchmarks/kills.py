"""Kill `explore` at random moments, start the app again, and list what the killed run has left behind.

Every other kill takes the processes that clean up as well, so that only the next start can.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from own_apps import digest_of

from foreclick.sites.command.databases import connect
from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.owners import owner_of
from foreclick.sites.command.settings import SiteFile, read_site_file

START = "import sys, foreclick\nwith foreclick.Arena() as arena: arena.url(sys.argv[1])"
ENDING_SECONDS = 10


def kill_after(seconds: float, site: SiteFile, folder: Path, with_helpers: bool) -> list[psutil.Process]:
    """Return the processes that it had at that moment."""
    words = [sys.executable, "-m", "foreclick", "explore", site.path, "--store", folder / "store"]
    with psutil.Popen(words, stderr=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(folder)}) as owner:
        time.sleep(seconds)
        assert owner.poll() is None, "`explore` has ended by itself."
        started = owner.children(recursive=True)
        for process in [owner, *(owner.children() if with_helpers else ())]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    return started


def left_behind(site: SiteFile, folder: Path, started: list[psutil.Process], owners: set[str]) -> list[str]:
    left = [f"copy {each.name}" for each in folder.glob("foreclick-app-*")]
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_ours = process in started or process.environ().get("TMPDIR") == str(folder)
            if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                left.append(f"process {process.pid} {process.name()}")
    if site.database:
        with closing(connect(DatabaseAddress.parse(site.database))) as server:
            left += [f"database {name}" for name in server.names() if name.startswith(tuple(owners))]
    return left


def trial(site: SiteFile, seconds: float, with_helpers: bool) -> tuple[int, list[str]]:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        started = kill_after(seconds, site, folder, with_helpers)
        owners = set(map(owner_of, folder.glob("foreclick-app-*")))
        subprocess.run(
            [sys.executable, "-c", START, site.path], env=os.environ | {"TMPDIR": name}, check=True
        )
        deadline = time.monotonic() + ENDING_SECONDS
        while (left := left_behind(site, folder, started, owners)) and time.monotonic() < deadline:
            time.sleep(0.2)
    return len(started), left


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="site.toml")
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--latest", type=float, default=8, help="The latest moment, in seconds.")
    given, chance, is_clean = parser.parse_args(), random.Random(0), True
    for site in map(read_site_file, given.files):
        before = site.state and digest_of(site.state)
        for number in range(given.kills):
            seconds = given.latest * (number + chance.random()) / given.kills
            count, left = trial(site, seconds, with_helpers=bool(number % 2))
            left += ["a changed `state`"] * (before != (site.state and digest_of(site.state)))
            print(f"{site.path}: killed at {seconds:.2f} s with {count} processes. Left: {left or 'nothing'}")
            is_clean &= not left
    sys.exit(not is_clean)


if __name__ == "__main__":
    main()
