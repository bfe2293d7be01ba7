"""`explore`: from a URL to decision points in a store."""

import asyncio
import logging
import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from tqdm import tqdm

from foreclick.arena.catalogue import SITES, site_in
from foreclick.browser.login import read_login
from foreclick.browser.options import Options, read_options
from foreclick.cluster.distribution import shard_of
from foreclick.core.access import CREDENTIALS_OPTION, GivenCredentials, GivenProxy, read_access
from foreclick.core.concurrency import sync_twin
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.types import Observation
from foreclick.core.urls import origin_of
from foreclick.environment.browser import Browser
from foreclick.environment.sites import Arena, is_local
from foreclick.exploration.explorer import Explorer
from foreclick.exploration.log import ExplorationLog
from foreclick.exploration.sample_files import sample_folder
from foreclick.exploration.walker import SignedOut, Walker, after_loading, has_lost_login, repeatable
from foreclick.exploration.walks import take_walks, walks_of
from foreclick.safety.consent import Consent
from foreclick.safety.sessions import asks_for_password, looks_signed_out
from foreclick.sites.command.site import CommandSite
from foreclick.store import StoreFolder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExploreReport:
    """What `explore` has recorded. Counts include the runs that it continued, and sum over the walks.

    Attributes:
        store, site: Where it is recorded, and under which site's name.
        stopped: Whether the budget ran out, or nothing was left to try.
        actions, new_actions, blocked: All actions, this run's, and those whose write was held back.
        states, page_kinds: The distinct pages, and the kinds of address among them.
        decision_points: The states with two or more distinct outcomes.
        masks: The rules learned for text that varies by itself.
        signs_out: The controls that ended the session, and are left alone.
        failures: This run's, counted by reason.
        walks: How many separate walks there were.
        writes: The distinct writes. Two are the same if one kind of control made the same kinds of change
            to the same tables. With `reset` the data cannot be read, so the kind of page stands for them.
        ignored: What this run's forks left out of their comparison, as `Page.ignored` lists it.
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
    ignored: list[str] = field(default_factory=list)
    writes: int = 0


async def explore_async(
    url: str,
    store: str | Path,
    *,
    budget: int = 500,
    rate: float = 5,
    login: str | Path | None = None,
    allow: Sequence[str] = (),
    reset: str | None = None,
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
    seed: int = 0,
    timeout: float = 30,  # noqa: ASYNC109
    walks: int = 1,
    cluster: str | None = None,
    shard: str | None = None,
) -> ExploreReport:
    """Walk a site, record what its actions do, and report what the store now has. Calling it again resumes.

    Args:
        url: A live site, which is only read; or a `site.toml`, an arena site or a mirror's folder, of which
            copies are written to.
        store: The folder to record in.
        budget: How many actions to record.
        rate: The most requests a second to a live site.
        login: A file that `login` saved.
        allow: Other origins that may be visited.
        reset: A shell command that puts the site's data back. With it, writes are sent.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.
        seed: Decides the order of actions, and the words that are typed.
        timeout: The most seconds for one step.
        walks: How many walks of a local site share the budget, each with its own seed.
        cluster: Where Ray takes the walks: "local", "auto" or a head's address.
        shard: The share of the walks to take here, such as "0/8".

    Raises:
        ForeclickError: The site could not be opened, or the login has expired. What was recorded is kept.
    """
    if not (origin_of(url) or is_local(url)):
        raise ForeclickError(
            "The URL must start with http:// or https://, and hold no user name or password, "
            f"or be a site.toml, a mirror's folder or one of the arena's sites: {', '.join(SITES)}. "
            f"To sign in, use `foreclick login`, or {CREDENTIALS_OPTION}."
        )
    for name, number in {"budget": budget, "walks": walks, "rate": rate, "timeout": timeout}.items():
        if not 0 < number < math.inf:
            raise ForeclickError(f"The {name} must be a number above 0, not {number}.")
    access = read_access(http_credentials, proxy, ignore_https_errors)
    # A yes to a dialog shows the write that follows it, which is held back or undone.
    consent = Consent(reset=reset, accept_dialogs=True, access=access)
    if is_local(url):
        if login or allow or reset:
            raise ForeclickError(
                "A local site signs in and resets by itself. Drop --login, --allow and --reset."
            )
        if access.options:
            raise ForeclickError(f"A local site is reached directly. Drop `{min(access.options)}`.")
        url = url if site_in(url) else str(Path(url).expanduser().resolve())  # noqa: ASYNC240
        own = shard_of(walks_of(budget, walks, seed), shard, "walks")
        walk = partial(explore_site, step_seconds=timeout)
        reports = await take_walks(walk, url, Path(store), own, cluster)
        return replace(_sum_reports(reports), store=str(store))
    if walks > 1 or cluster or shard:
        raise ForeclickError(
            "A live site has one rate limit, so it gets one walk. For --walks, --cluster or --shard, "
            "make a copy with `foreclick mirror`."
        )
    given = {"login": login, "allow": allow, "requests_per_second": rate, "step_seconds": timeout}
    options = read_options(url, given | consent.options)
    read_login(options.login)  # A bad file is reported before a store is made.
    return await _explore(options, Path(store), budget, seed)


explore = sync_twin(explore_async)


async def explore_site(
    place: str,
    folder: Path,
    budget: int,
    seed: int = 0,
    walk: int = 0,
    step_seconds: float = 30,
    *,
    seeks_writes: bool = True,
) -> ExploreReport:
    """Take one walk of a site that is started for it, and stopped afterwards.

    Without `seeks_writes` it finishes fewer forms, and so finds more decision points for its budget.
    """
    with Arena() as arena:
        given = await asyncio.to_thread(arena.options, [place])
        given["step_seconds"] = step_seconds
        if isinstance(site := given.get("site"), CommandSite):
            site.expect_no_pauses()
            given["step_seconds"] += site.starting_allowance
            given |= repeatable(seed)
        options = read_options(given.pop("url"), given)
        return await _explore(options, folder, budget, seed, place, walk, seeks_writes=seeks_writes)


async def _explore(
    options: Options,
    folder: Path,
    budget: int,
    seed: int,
    place: str | None = None,
    walk: int = 0,
    *,
    seeks_writes: bool = True,
) -> ExploreReport:
    with StoreFolder(folder, create=True) as store, sample_folder() as samples:
        options = options.model_copy(update={"uploads": samples}) if options.writes else options
        explored = ExplorationLog(store, options, seed, place, walk, seeks_writes=seeks_writes)
        explorer, earlier = Explorer(explored, options, budget, seed), explored.frontier.actions
        if earlier:
            log.info("Going on from %s recorded actions.", f"{earlier:,}")
        if earlier < budget:
            label, pause = f"Exploring {explored.site}", 0.2 if sys.stderr.isatty() else 10.0
            with tqdm(None, label, budget, initial=earlier, unit="", leave=False, mininterval=pause) as bar:

                def show_progress() -> None:
                    bar.set_postfix_str(f"{explored.frontier.decision_points} decision points", refresh=False)
                    bar.update(explorer.spent - bar.n)

                await _run_signed_in(explorer, explored, options, show_progress)
        frontier = explored.frontier
    return ExploreReport(
        store=str(folder),
        site=explored.site,
        stopped="budget" if explorer.spent >= budget else "exhausted",
        actions=frontier.actions,
        new_actions=max(frontier.actions - earlier, 0),
        blocked=frontier.blocked,
        states=len(frontier.places),
        page_kinds=len({place.kind.address for place in frontier.places.values()}),
        decision_points=frontier.decision_points,
        masks=explored.mask.size,
        signs_out=explored.signs_out,
        failures=dict(explorer.failures.most_common()),
        ignored=sorted(explorer.ignored),
        writes=len(frontier.search.writes) if frontier.search else 0,
    )


async def _run_signed_in(
    explorer: Explorer, explored: ExplorationLog, options: Options, on_progress: Callable[[], None]
) -> None:
    """A new browser runs the reset command, which may bring back a session that was ended."""
    while True:
        try:
            async with Browser() as browser, browser.browse(**dict(options)) as page:
                start = await after_loading(page, await page.observe(), options)
                _check_login(start, explored, options)
                return await explorer.run(Walker(browser, page, options, explored.mask, start), on_progress)
        except Unscored as failure:
            advice = (
                "" if options.site else " Check the URL, that the site is up, and any --allow or --reset."
            )
            raise ForeclickError(f"{explored.mask.text(failure.reason).rstrip('.')}.{advice}") from None
        except SignedOut as ending:
            is_new = bool(ending.control) and ending.control not in explored.signs_out
            if is_new:
                explored.signs_out.append(ending.control)
                explored.save_notes()
            cause = f" after {ending.control} was used, which is left alone from now on" if is_new else ""
            if not (is_new and options.reset):
                raise ForeclickError(f"The session ended{cause}. {_sign_in_again(options)}") from None
            log.warning("The session ended%s. Resetting the site.", cause)


def _check_login(start: Observation, explored: ExplorationLog, options: Options) -> None:
    if not options.login:
        return
    tree = (start := explored.mask.observation(start)).parsed
    was_signed_in = explored.paths and has_lost_login(explored.paths[-1][0].observation, start, options)
    if was_signed_in or (looks_signed_out(tree) and asks_for_password(tree)):
        raise ForeclickError(f"The start page does not show a signed-in user. {_sign_in_again(options)}")
    if looks_signed_out(tree):
        log.warning("The start page offers to sign in, so the login in %s may have expired.", options.login)


def _sign_in_again(options: Options) -> str:
    how = f"Sign in again with `foreclick login URL --out {options.login}`."
    if options.site:
        how = "Save the file that `login` names in the site.toml again, together with its `state`."
    return f"{how} What was recorded is kept, and the same command goes on from there."


def _sum_reports(reports: Sequence[ExploreReport]) -> ExploreReport:
    counts = (
        "actions",
        "new_actions",
        "blocked",
        "states",
        "page_kinds",
        "decision_points",
        "masks",
        "writes",
    )
    sums: dict[str, Any] = {name: sum(getattr(each, name) for each in reports) for name in counts}
    return replace(
        reports[0],
        **sums,
        stopped="budget" if any(each.stopped == "budget" for each in reports) else "exhausted",
        signs_out=sorted({control for each in reports for control in each.signs_out}),
        failures=dict(sum((Counter(each.failures) for each in reports), Counter[str]()).most_common()),
        walks=len(reports),
        ignored=sorted({text for each in reports for text in each.ignored}),
    )
