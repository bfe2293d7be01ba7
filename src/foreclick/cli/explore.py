"""`explore` and `login`: record what actions do on a site."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from foreclick.cli import options
from foreclick.cli.output import fail, print_json
from foreclick.core.text import legible

if TYPE_CHECKING:
    from foreclick.exploration import ExploreReport


_REASONS_SHOWN = 5


def explore(
    url: Annotated[str, Argument(metavar="SITE_OR_URL", help="An arena site, or the page to start on.")],
    store: options.NewStore = options.DEFAULT_STORE,
    budget: Annotated[int, Option(min=1, help="Actions to record, with those of earlier runs.")] = 500,
    rate: Annotated[float, Option(help="Requests a second, for pages and data.")] = 5,
    login: options.Login = None,
    allow: options.OtherOrigins = None,
    reset: options.Reset = None,
    seed: Annotated[int, Option(min=0, help="Breaks ties between actions, and picks values.")] = 0,
    timeout: Annotated[float, Option(help="Seconds after which a step is given up.")] = 30,
    walks: Annotated[int, Option(min=1, help="Split the budget into separate walks of a local site.")] = 1,
    cluster: options.Cluster = None,
    shard: options.Shard = None,
    as_json: options.AsJson = False,
) -> None:
    """Walk a site, and record what many actions do from each state. The same command resumes."""
    keywords = options.keywords(locals())
    from foreclick.exploration import explore

    report = explore(**keywords)
    (print_json if as_json else _print_exploration)(report)
    if not report.actions:
        cause = "every action failed" if report.failures else "the page has no control that may be used"
        fail(f"Nothing was recorded, because {cause}. Try another start page, --login or --allow.")


def login(
    url: options.Url,
    out: Annotated[Path, Option(metavar="FILE", help="Only you can read it.")] = Path("foreclick-login.json"),
    allow: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="Save its cookies and storage too. Repeatable.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Sign in by hand in a browser window, and save the session for `explore --login`."""
    from foreclick.browser.login import login

    report = login(url, out, allow=allow or ())
    if as_json:
        print_json(report)
        return
    print(f"Saved {report.file}. Cookies: {report.cookies}. Sites with local storage: {len(report.origins)}.")
    if report.left_out:
        names = legible(", ".join(report.left_out))
        print(f"Not saved: {names}. If the site needs one, name it with --allow.")
    print("Anyone who has this file is signed in as you. Keep it out of version control.")


def _print_exploration(report: "ExploreReport") -> None:
    print(f"{report.store} holds {report.actions:,} actions on {report.site}, {report.new_actions:,} new.")
    if report.walks > 1:
        print(f"These are sums over {report.walks:,} walks, which overlap.")
    print(
        f"States: {report.states:,}. Kinds of page: {report.page_kinds:,}. "
        f"Decision points: {report.decision_points:,}. Patterns of varying text, masked: {report.masks:,}."
    )
    if report.blocked:
        print(f"Writes that were not sent: {report.blocked:,}. On a disposable site, --reset allows them.")
    for control in report.signs_out:
        print(legible(f"Left alone, because it ended the session: {control}"))
    if report.failures:
        print(f"Failed and left out: {sum(report.failures.values()):,}. --json lists every reason.")
    for reason, count in list(report.failures.items())[:_REASONS_SHOWN]:
        print(f"  {count:,}  {legible(reason)}")
    is_spent = report.stopped == "budget"
    print("The budget is spent. Raise --budget to go on." if is_spent else "Nothing is left to try.")
    if report.decision_points:
        print(f"Next: foreclick train world {report.store} --out MODEL")
