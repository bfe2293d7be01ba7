"""The frame of an HTML page that needs no script and no network. Text is always escaped."""

from functools import partial
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from foreclick.core.outputs import OutputFile
from foreclick.reports.tables import percent

_HEAD_BYTES = 4096


def templates_of(*packages: str, **helpers: object) -> Environment:
    """Load these packages' templates, which may use `page.html` and `parts.html`, and read `helpers`."""
    loader = ChoiceLoader([PackageLoader(each) for each in (*packages, "foreclick.reports")])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals.update(helpers, percent=percent)
    return templates


def page_output(file: str | Path, command: str, title: str) -> OutputFile:
    """Check that a page with this title may be written at the path, and return what writes it."""
    return OutputFile(file, command, is_earlier=partial(is_page, title=title))


def is_page(file: Path, title: str = "") -> bool:
    """Whether it begins and ends as a page of ours does, with a title that ends in `title`."""
    with file.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        stream.seek(max(0, file.stat().st_size - _HEAD_BYTES))
        tail = stream.read()
    return (
        head.startswith(b'<!doctype html>\n<html lang="en">\n<head>\n')
        and f"{title} · Foreclick</title>\n<style>".encode() in head
        and tail.endswith(b"</main>\n</body>\n</html>")
    )
