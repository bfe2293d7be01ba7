"""The report, and the blind comparison, as pages that open from disk."""

import base64
from pathlib import Path
from random import Random
from typing import NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output
from foreclick.mirror import verdicts
from foreclick.mirror.evidence import Capture, PageCapture
from foreclick.mirror.sights import described
from foreclick.mirror.summary import MirrorReport
from foreclick.mirror.verdicts import Verdicts
from foreclick.reports.html import is_page, page_output, templates_of
from foreclick.sites.mirrors.folder import read_manifest
from foreclick.sites.mirrors.rules import MirrorRules

REPORT = "report.html"
_TEMPLATES = templates_of("foreclick.mirror")


class ScreenshotPair(NamedTuple):
    name: str
    source: str
    mirror: str


def check_report(folder: Path) -> Output:
    """Raise if the folder's report is the user's, or was edited. Call it before capturing."""
    return Output(folder, "mirror", is_earlier=is_page).check(REPORT)


def write_report(folder: Path, report: MirrorReport, found: Verdicts, rules: MirrorRules) -> None:
    shown = {
        "report": report,
        "checks": found.checks,
        "shots": _shots(folder),
        "source": read_manifest(folder).source,
    }
    every_rule = (*rules.writes, *rules.forwards, *rules.listings)
    output = check_report(folder)
    output.write(REPORT, _TEMPLATES.get_template("mirror.html").render(shown, rules=every_rule))
    output.finish()


def blind_comparison(one: str | Path, other: str | Path, out: str | Path) -> int:
    """Writes a page on which a person picks the closer of two mirrors. Returns the number of states on it."""
    page = page_output(out, "blind", "Which is closer?")
    first, second = (
        {e.name: e for e in _shots(Path(folder).expanduser()).values()} for folder in (one, other)
    )
    if not (shared := sorted(first.keys() & second.keys())):
        raise ForeclickError(
            f"{one} and {other} have no verified state in common. Give two mirrors of one site."
        )
    questions = [
        (
            name,
            first[name].source,
            Random().sample(list(enumerate((first[name].mirror, second[name].mirror))), 2),
        )
        for name in shared
    ]
    page.write(
        _TEMPLATES.get_template("blind.html").render(questions=questions, names=[str(one), str(other)])
    )
    return len(shared)


def _shots(folder: Path) -> dict[str, ScreenshotPair]:
    read_manifest(folder)
    with Capture(folder) as evidence:
        files = (
            (each, folder / verdicts.SCREENSHOTS / f"{each.key}.png") for each in evidence.notes(PageCapture)
        )
        return {
            sight.key: ScreenshotPair(
                described(sight), _inline(evidence.blob(sight.screenshot)), _inline(file.read_bytes())
            )
            for sight, file in files
            if file.exists()
        }


def _inline(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
