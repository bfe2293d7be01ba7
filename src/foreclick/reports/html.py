"""One HTML file that needs no script and no network. Text from pages and models is always escaped."""

from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from foreclick.core.files import write_text
from foreclick.metrics.matching import CONTROLS
from foreclick.metrics.results import MatchResult
from foreclick.reports import tables

_TEMPLATES = Environment(
    loader=PackageLoader("foreclick.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(tables=tables, controls=CONTROLS)


def templates_of(package: str) -> Environment:
    """Its own, which may use the reports'."""
    return _TEMPLATES.overlay(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("foreclick.reports")])
    )


def write_match_report(result: MatchResult, file: Path) -> None:
    write_text(file, _TEMPLATES.get_template("match.html").render(result=result))
