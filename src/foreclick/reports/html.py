"""One HTML file that needs no script and no network. Text from pages and models is always escaped."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from foreclick.core.outputs import OutputFile
from foreclick.evaluation.matching import explanations
from foreclick.evaluation.matching.metrics import CONTROLS, MatchResult
from foreclick.reports import tables
from foreclick.safety.personal_data import KnownValues, Scan

_HEAD_BYTES = 4096
_TEMPLATES = Environment(
    loader=PackageLoader("foreclick.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(tables=tables, explanations=explanations, controls=CONTROLS)


def templates_of(package: str) -> Environment:
    """Its own, which may use the reports'."""
    return _TEMPLATES.overlay(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("foreclick.reports")])
    )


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


def match_report_output(file: str | Path) -> OutputFile:
    """Call it before measuring, so that a refusal comes first."""
    return page_output(file, "bench match", "Predicted-state matching")


def write_match_report(result: MatchResult, file: str | Path, just_trained: bool = False) -> None:
    """A report is passed around, so the pages that it quotes are masked."""
    scan = Scan(KnownValues())
    shown = replace(
        result, misses=scan.value(result.misses), worked_question=scan.value(result.worked_question)
    )
    page = _TEMPLATES.get_template("match.html").render(result=shown, just_trained=just_trained)
    match_report_output(file).write(page)
