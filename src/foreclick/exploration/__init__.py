"""`explore`: from a URL to decision points in a store."""

import asyncio
import logging
import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from tqdm import tqdm

from foreclick.arena.catalogue import SITES, site_in
from foreclick.browser.login import read_login
from foreclick.browser.options import Options, read_options
from foreclick.cluster.distribution import shard_of
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.types import Observation
from foreclick.core.urls import origin_of
from foreclick.environment.browser import Browser
from foreclick.environment.sites import Arena, is_local
from foreclick.exploration.explorer import Explorer
from foreclick.exploration.log import ExplorationLog
from foreclick.exploration.walker import SignedOut, Walker
from foreclick.exploration.walks import take_walks, walks_of
from foreclick.safety.sessions import asks_for_password, looks_signed_out, lost_session
from foreclick.store import StoreFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExploreReport:
    """`new_actions` and `failures` are this run's. The rest includes the runs that it continued.

    Each count is a sum over the `walks`.
    """

    store: str
    site: str
    stopped: Literal["budget", "exhausted"]
    actions: int
    new_actions: int
    blocked: int
    states: int
    page_kinds: int
    decision_points: int
    masks: int
    signs_out: list[str]
    failures: dict[str, int]
    walks: int = 1


def explore(
    url: str,
    store: str | Path,
    *,
    budget: int = 500,
    rate: float = 5,
    login: str | Path | None = None,
    allow: Sequence[str] = (),
    reset: str | None = None,
    seed: int = 0,
    timeout: float = 30,
    walks: int = 1,
    cluster: str | None = None,
    shard: str | None = None,
) -> ExploreReport:
    """Walk a site and record what its actions do. Calling it again resumes.

    `budget` counts actions, `rate` is in requests a second, and `timeout` is a step's, in seconds. The site
    is only read, unless `reset` is a shell command that puts its data back. `url` may also name an arena
    site, which is written to, at any rate.

    On a local site, `walks` share the budget, each with its own seed. They are what a `cluster` or a `shard`
    divides.
    """
    if not (origin_of(url) or is_local(url)):
        raise ForeclickError(
            "The URL must start with http:// or https://, and hold no user name or password, "
            f"or be a mirror's folder or one of the arena's sites: {', '.join(SITES)}. "
            "To sign in, use `foreclick login`."
        )
    for name, number in {"budget": budget, "walks": walks, "rate": rate, "timeout": timeout}.items():
        if not 0 < number < math.inf:
            raise ForeclickError(f"The {name} must be a number above 0, not {number}.")
    if reset is not None and not reset.strip():
        raise ForeclickError("The reset command is empty. Give one that restores the site, or leave it out.")
    if is_local(url):
        if login or allow or reset:
            raise ForeclickError(
                "A local site signs in and resets by itself. Drop --login, --allow and --reset."
            )
        url = url if site_in(url) else str(Path(url).expanduser().resolve())
        own = shard_of(walks_of(budget, walks, seed), shard, "walks")
        reports = take_walks(partial(explore_site, step_seconds=timeout), url, Path(store), own, cluster)
        return replace(_summed(reports), store=str(store))
    if walks > 1 or cluster or shard:
        raise ForeclickError(
            "A live site has one rate limit, so it gets one walk. For --walks, --cluster or --shard, "
            "make a copy with `foreclick mirror`."
        )
    given = {"login": login, "allow": allow, "reset": reset, "writes": reset is not None}
    given["accept_dialogs"] = True  # A yes shows the write that follows it, which is held back or undone.
    options = read_options(url, given | {"requests_per_second": rate, "step_seconds": timeout})
    read_login(options.login)  # A bad file is reported before a store is made.
    return run_sync(_explore(options, Path(store), budget, seed))


def _summed(reports: Sequence[ExploreReport]) -> ExploreReport:
    counts = ("actions", "new_actions", "blocked", "states", "page_kinds", "decision_points", "masks")
    sums: dict[str, Any] = {name: sum(getattr(each, name) for each in reports) for name in counts}
    return replace(
        reports[0],
        **sums,
        stopped="budget" if any(each.stopped == "budget" for each in reports) else "exhausted",
        signs_out=sorted({control for each in reports for control in each.signs_out}),
        failures=dict(sum((Counter(each.failures) for each in reports), Counter[str]()).most_common()),
        walks=len(reports),
    )


async def explore_site(
    place: str, folder: Path, budget: int, seed: int = 0, walk: int = 0, step_seconds: float = 30
) -> ExploreReport:
    with Arena() as arena:
        given = await asyncio.to_thread(arena.options, [place])
        given["step_seconds"] = step_seconds
        return await _explore(read_options(given.pop("url"), given), folder, budget, seed, place, walk)


async def _explore(
    options: Options, folder: Path, budget: int, seed: int, place: str | None = None, walk: int = 0
) -> ExploreReport:
    with StoreFolder(folder, create=True) as store:
        book = ExplorationLog(store, options, seed, place, walk)
        explorer, earlier = Explorer(book, options, budget, seed), book.atlas.actions
        if earlier:
            log.info("Going on from %s recorded actions.", f"{earlier:,}")
        if earlier < budget:
            pause = 0.2 if sys.stderr.isatty() else 10.0
            with tqdm(
                desc=f"Exploring {book.site}",
                total=budget,
                initial=earlier,
                unit="",
                leave=False,
                mininterval=pause,
            ) as bar:

                def show_progress() -> None:
                    bar.set_postfix_str(f"{book.atlas.decision_points} decision points", refresh=False)
                    bar.update(explorer.spent - bar.n)

                await _run_signed_in(explorer, book, options, show_progress)
        atlas = book.atlas
    return ExploreReport(
        store=str(folder),
        site=book.site,
        stopped="budget" if explorer.spent >= budget else "exhausted",
        actions=atlas.actions,
        new_actions=max(atlas.actions - earlier, 0),
        blocked=atlas.blocked,
        states=len(atlas.places),
        page_kinds=len({place.kind.address for place in atlas.places.values()}),
        decision_points=atlas.decision_points,
        masks=len(book.mask.rules),
        signs_out=book.signs_out,
        failures=dict(explorer.failures.most_common()),
    )


async def _run_signed_in(
    explorer: Explorer, book: ExplorationLog, options: Options, on_progress: Callable[[], None]
) -> None:
    """A new browser runs the reset command, which may bring back a session that was ended."""
    while True:
        try:
            async with Browser() as browser, browser.browse(**dict(options)) as page:
                start = await page.observe()
                _check_login(start, book, options)
                return await explorer.run(Walker(browser, page, options, book.mask, start), on_progress)
        except Unscored as failure:
            advice = "Check the URL, that the site is up, and any --allow or --reset"
            raise ForeclickError(f"{book.mask.text(failure.reason).rstrip('.')}. {advice}.") from None
        except SignedOut as ending:
            is_new = bool(ending.control) and ending.control not in book.signs_out
            if is_new:
                book.signs_out.append(ending.control)
                book.save_notes()
            cause = f" after {ending.control} was used, which is left alone from now on" if is_new else ""
            if not (is_new and options.reset):
                raise ForeclickError(f"The session ended{cause}. {_sign_in_again(options)}") from None
            log.warning("The session ended%s. Resetting the site.", cause)


def _check_login(start: Observation, book: ExplorationLog, options: Options) -> None:
    if not options.login:
        return
    tree = book.mask.observation(start).parsed
    was_signed_in = book.paths and lost_session(book.paths[-1][0].observation.parsed, tree)
    if was_signed_in or (looks_signed_out(tree) and asks_for_password(tree)):
        raise ForeclickError(f"The start page does not show a signed-in user. {_sign_in_again(options)}")
    if looks_signed_out(tree):
        log.warning("The start page offers to sign in, so the login in %s may have expired.", options.login)


def _sign_in_again(options: Options) -> str:
    return (
        f"Sign in again with `foreclick login URL --out {options.login}`. "
        "What was recorded is kept, and the same command goes on from there."
    )
