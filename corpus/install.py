"""Install real web apps and seed them, so that each one's `site.toml` is ready to use."""

import argparse
import runpy
import shutil
import sys
import time
import tomllib
import traceback
from pathlib import Path

import databases

CORPUS = Path(__file__).resolve().parent
DONE = ".installed"
BUILT = (DONE, "app", "state", "login.json")


def install(name: str, into: Path) -> None:
    source, folder = CORPUS / name, into / name
    database = tomllib.loads((source / "site.toml").read_text()).get("database")
    if database:
        databases.start(into, database.partition(":")[0])
    if (folder / DONE).exists():
        print(f"{name}: already installed")
        return
    print(f"{name}: installing", flush=True)
    began = time.monotonic()
    _remove_built(folder)
    if folder != source:
        ours = shutil.ignore_patterns(*BUILT, "install.py", "__pycache__")
        shutil.copytree(source, folder, ignore=ours, dirs_exist_ok=True)
    (folder / "state").mkdir()
    if database:
        databases.create(database)
    runpy.run_path(str(source / "install.py"))["install"](folder)
    (folder / DONE).touch()
    print(f"{name}: {folder / 'site.toml'} is ready, after {time.monotonic() - began:.0f} s", flush=True)


def _remove_built(folder: Path) -> None:
    for path in (folder / name for name in BUILT):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def main() -> None:
    apps = sorted(path.parent.name for path in CORPUS.glob("*/site.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(apps))
    parser.add_argument("--all", action="store_true", help="install every app")
    parser.add_argument("--into", type=Path, default=CORPUS, metavar="DIR", help="default: this folder")
    arguments = parser.parse_args()
    names = apps if arguments.all else arguments.names
    if not names or set(names) - set(apps):
        parser.error(f"give --all, or some of these names: {', '.join(apps)}")
    failed = []
    for name in names:
        try:
            install(name, arguments.into.resolve())
        except KeyboardInterrupt:
            sys.exit(f"\nStopped. Run the same command to start {name} afresh.")
        except Exception:
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"Not installed: {', '.join(failed)}. Run the same command to try again.")


if __name__ == "__main__":
    main()
