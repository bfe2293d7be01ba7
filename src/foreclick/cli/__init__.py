"""The command line. A command parses, calls one function and prints; it imports that function only then."""

import gc
import os
import sys
from contextlib import nullcontext

import typer

from foreclick.cli import (
    bench,
    blame,
    compare,
    demo,
    explore,
    improve,
    mirror,
    predict,
    run,
    store,
    train,
    view,
)
from foreclick.cli.output import report_on_stderr, say
from foreclick.core.errors import ForeclickError

_INTERRUPTED = 130
_ENDLESS = ("api", "mcp", "predict", "serve", "view")  # To be stopped is how these may end.

app = typer.Typer(
    help="Foreclick lets web agents look before they click.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.add_typer(store.importing, name="import")
app.command()(explore.explore)
app.command()(explore.login)
app.add_typer(train.app, name="train")
app.add_typer(bench.app, name="bench")
app.command()(predict.predict)
app.command()(run.run)
app.command()(compare.compare)
app.command()(run.score)
app.command()(compare.replay)
app.command()(blame.blame)
app.command()(blame.draft)
app.command()(mirror.mirror)
app.command()(mirror.drift)
app.command()(mirror.blind)
app.command()(improve.improve)
app.command()(view.view)
app.command()(run.serve)
app.command()(predict.api)
app.command()(predict.mcp)
app.command()(store.merge)
app.command()(store.verify)
app.command()(store.export)
app.command()(demo.doctor)


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    gc.set_threshold(50_000)  # Parsed trees are many small objects that last, and few are garbage.
    report_on_stderr()
    # Said only once the error is let go, since its frames keep their progress bars open.
    if message := _run():
        say(f"error: {message}")
        sys.exit(1)


def _run_command() -> None:
    """Run it with one spending cap for each role, and with its replies cached until it finishes."""
    if len(sys.argv) < 2 or "--help" in sys.argv:  # Help stays fast.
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
