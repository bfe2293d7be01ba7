"""The command line, and its index: each line below names a command's module and function.

A command parses, calls one function and prints. It imports that function only then, so `--help` stays fast.
"""

import atexit
import gc
import os
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from foreclick.cli import bench, check, compare, demo, explore, guard, mirror, run, serve, store, train, view
from foreclick.cli.output import report_on_stderr, say
from foreclick.core.errors import ForeclickError

_INTERRUPTED = 130
# To be stopped is how these may end.
_ENDLESS = (
    "api",
    "guard",
    "mcp",
    "openenv",
    "predict",
    "serve",
    "view",
)  # To be stopped is how these may end.

app = typer.Typer(
    help="Foreclick lets web agents look before they click.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# Getting started.
app.command()(demo.demo)
app.command()(demo.doctor)
# Filling a store, and keeping it.
app.command()(explore.explore)
app.command()(explore.login)
app.add_typer(store.import_app, name="import")
app.command()(store.export)
app.command()(store.merge)
app.command()(store.verify)
app.command()(view.view)
# Training models, and measuring them.
app.add_typer(train.app, name="train")
app.command()(train.improve)
app.add_typer(bench.app, name="bench")
# Running agents on tasks.
app.command()(run.run)
app.command()(run.score)
app.command()(run.replay)
app.command()(run.draft)
app.command()(compare.compare)
app.command()(compare.blame)
# Copying a site.
app.command()(check.check)
app.command()(mirror.mirror)
app.command()(mirror.drift)
app.command()(mirror.blind)
# Answering other programs.
app.command()(guard.guard)
app.command()(serve.serve)
app.command()(serve.api)
app.command()(serve.mcp)
app.command()(serve.openenv)
app.command()(serve.predict)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"foreclick {version('foreclick')}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command that the program's arguments name. An error becomes one line, and the status 1."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    gc.set_threshold(50_000)  # Parsed trees are many small objects that last, and few are garbage.
    atexit.register(gc.freeze)  # Or Python spends a third of a second on garbage as it leaves.
    report_on_stderr()
    # Said only once the error is let go, since its frames keep their progress bars open.
    if message := _run():
        for line in f"error: {message}".split("\n  "):  # Only a program's own output is indented.
            say(line)
        sys.exit(1)


def _run_command() -> None:
    """Run it with one spending cap for each role, and with its replies cached until it finishes."""
    if len(sys.argv) < 2 or "--help" in sys.argv or sys.argv[1] == "--version":  # These stay fast.
        app(prog_name="foreclick")
    from foreclick.llm.cache import cached_until_done
    from foreclick.llm.usage import shared_caps

    with shared_caps(), nullcontext() if sys.argv[1] in _ENDLESS else cached_until_done(*sys.argv[1:]):
        try:
            app(prog_name="foreclick")
        except SystemExit as leaving:
            if leaving.code == _INTERRUPTED:
                raise
            status = leaving.code
    sys.exit(status)


def _run() -> str | None:
    try:
        _run_command()
    except ForeclickError as error:
        return str(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Check the path, its permissions and the disk's free space."
    except SystemExit as leaving:
        if leaving.code == _INTERRUPTED:
            say("Stopped. What was written is kept, and the same command goes on from there.")
        raise
    return None
