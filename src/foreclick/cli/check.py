"""`check`: prove that the app of a `site.toml` can be forked."""

from typing import Annotated

from typer import Argument, Exit

from foreclick.cli.options import AsJson
from foreclick.cli.output import print_json
from foreclick.core.text import legible

_LABELS = {"proved": "ok", "failed": "FAILED", "untried": "untried", "note": "note"}


def check(
    site: Annotated[str, Argument(metavar="SITE_TOML", help="The site.toml of your app.")],
    as_json: AsJson = False,
) -> None:
    """Prove that your app starts, signs in, forks and keeps its forks apart."""
    from foreclick.app_check import check_app

    report = check_app(site)
    if as_json:
        print_json(report)
    for each in () if as_json else report.findings:
        # Only the app's own output is indented.
        first, *others = map(legible, f"{each.text} {each.fix}".rstrip().split("\n  "))
        print(f"{_LABELS[each.status]:9}{first}", *others, sep=f"\n{'':11}")
    if not report.passed:
        raise Exit(1)
