"""`demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foreclick.cli.bench import show_match
from foreclick.cli.options import AsJson


def demo(
    data: Annotated[str, Argument(metavar="DATA", help="Go-Browse: a file, a folder or a Hugging Face id.")],
    out: Annotated[Path, Option(help="Gets the store, the model and the report.")] = Path("foreclick-demo"),
    as_json: AsJson = False,
) -> None:
    """Import, train the default world model, and measure it."""
    from foreclick.demo import REPORT, run_demo

    show_match(run_demo(data, out), out / REPORT, as_json)
