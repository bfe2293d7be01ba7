"""`explore` and `login`: record what actions do on a site."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from foreclick.cli.access import AccessFlags, with_access_flags
from foreclick.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Cluster,
    Login,
    NewStore,
    OtherOrigins,
    Reset,
    Shard,
    Url,
)
from foreclick.cli.output import print_json, say
from foreclick.core.text import legible

if TYPE_CHECKING:
    from foreclick.exploration import ExploreReport


_REASONS_SHOWN = 5


@with_access_flags
def explore(
    url: Annotated[
        str, Argument(metavar="SITE_OR_URL", help="A site.toml, an arena site, or the page to start on.")
    ],
    store: NewStore = DEFAULT_STORE,
    budget: Annotated[int, Option(min=1, help="Actions to record, with those of earlier runs.")] = 500,
    rate: Annotated[float, Option(help="Requests a second, for pages and data.")] = 5,
    login: Login = None,
    allow: OtherOrigins = None,
    reset: Reset = None,
    seed: Annotated[int, Option(min=0, help="Breaks ties between actions, and picks values.")] = 0,
    timeout: Annotated[float, Option(help="Seconds after which a step is given up.")] = 30,
    walks: Annotated[int, Option(min=1, help="Split the budget into separate walks of a local site.")] = 1,
    cluster: Cluster = None,
    shard: Shard = None,
    *,
    access: AccessFlags,
    as_json: AsJson = False,
) -> None:
    """Walk a site, and record what many actions do from each state. The same command resumes."""
    from foreclick.exploration import explore

    report = explore(
        url,
        store,
        budget=budget,
        rate=rate,
        login=login,
        allow=allow or (),
        reset=reset,
        seed=seed,
        timeout=timeout,
        walks=walks,
        cluster=cluster,
        shard=shard,
        **access,
    )
    (print_json if as_json else _print_exploration)(report)
    if not report.actions:
        cause = "every action failed" if report.failures else "the page has no control that may be used"
        say(f"error: Nothing was recorded, because {cause}. Try another start page, --login or --allow.")
        raise Exit(1)


@with_access_flags
def login(
    url: Url,
    out: Annotated[Path, Option(metavar="FILE", help="Only you can read it.")] = Path("foreclick-login.json"),
    allow: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="Save its cookies and storage too. Repeatable.")
    ] = None,
    *,
    access: AccessFlags,
    as_json: AsJson = False,
) -> None:
    """Sign in by hand in a browser window, and save the session for `explore --login`."""
    from foreclick.browser.login import login

    report = login(url, out, allow=allow or (), **access)
    if as_json:
        print_json(report)
        return
    print(f"Saved {report.file}. Cookies: {report.cookies}. Sites with storage: {len(report.origins)}.")
    if report.left_out:
        print(
            legible(f"Not saved: {', '.join(report.left_out)}. If the site needs one, name it with --allow.")
        )
    print("Anyone who has this file is signed in as you. Keep it out of version control.")


def _print_exploration(report: "ExploreReport") -> None:
    print(f"{report.store} holds {report.actions:,} actions on {report.site}, {report.new_actions:,} new.")
    if report.walks > 1:
        print(f"These are sums over {report.walks:,} walks, which overlap.")
    print(
        f"States: {report.states:,}. Kinds of page: {report.page_kinds:,}. "
        f"Decision points: {report.decision_points:,}. Patterns of varying text, masked: {report.masks:,}."
    )
    if report.writes or not report.blocked:
        print(f"Distinct writes: {report.writes:,}.")
    if report.blocked:
        print(f"Writes that were not sent: {report.blocked:,}. On a disposable site, --reset allows them.")
    for control in report.signs_out:
        print(legible(f"Left alone, because it ended the session: {control}"))
    for text in report.ignored[:_REASONS_SHOWN]:
        print(legible(f"Varies by itself, so forks did not compare it: {text}"))
    if report.failures:
        print(f"Failed and left out: {sum(report.failures.values()):,}. --json lists every reason.")
    for reason, count in list(report.failures.items())[:_REASONS_SHOWN]:
        print(f"  {count:,}  {legible(reason)}")
    print(
        "The budget is spent. Raise --budget to go on."
        if report.stopped == "budget"
        else "Nothing is left to try."
    )
    if report.decision_points:
        print(f"Next: foreclick train world {report.store} --out MODEL")
