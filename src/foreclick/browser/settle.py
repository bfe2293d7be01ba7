"""Waiting until a page has done what an action started. Nothing here sleeps for a fixed time."""

from collections.abc import Callable
from time import monotonic

from foreclick.browser.cdp import Json, Refused, unless_refused
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import WATCHER, call
from foreclick.browser.tab import Tab

QUIET, CAPPED = "quiet", "capped"
_SHARE_FOR_A_SLOW_COPY = 2 / 3  # Of `step_seconds`.
# When several were waited for, the one that says most about the action is reported.
_CAUSES = ("navigation", "requests", "timers", "animations", "mutations")


async def settle(
    profile: Profile, step: int, passes_ms: float, only_typed: bool, on_loaded: Callable[[Tab], None] | None
) -> list[Json]:
    """Wait for quiet, set `events.settled`, and return the frames' reports. `passes_ms` moves the clock.

    `on_loaded` is called when a navigation has ended, before the new page is waited for.
    """
    options = profile.options
    deadline = monotonic() + options.cap_seconds
    latest_end = monotonic() + options.step_seconds * _SHARE_FOR_A_SLOW_COPY if options.site else 0.0
    waited: set[str] = set()
    reports: list[Json] = []
    pauses = -1
    while True:
        if profile.pause.changes != pauses:  # The time that a person took to answer is not the page's.
            await profile.pause.until_over()
            deadline, pauses = monotonic() + options.cap_seconds, profile.pause.changes
        tab, activity = await profile.live_tab(), profile.activity
        if tab.navigating:  # There is nothing to observe yet, so only the step's own deadline applies.
            waited.add("navigation")
            left = deadline - monotonic()
            await activity.change()
            deadline = monotonic() + left
            continue
        # A slow copy of a site is given longer while it gets on. Under a clock it would never finish later.
        progressed_at = monotonic() if options.clock and not tab.traffic.busy else tab.traffic.progressed_at
        deadline = max(deadline, min(progressed_at + options.cap_seconds, latest_end))
        cause = "navigation" if tab.loading or activity.expecting else "requests" if tab.traffic.busy else ""
        if cause and monotonic() < deadline:
            waited.add(cause)
            await activity.change(deadline)
            continue
        before = activity.count
        if on_loaded and "navigation" in waited and not any(report["waited"] for report in reports):
            on_loaded(tab)
        until = max(deadline, latest_end) if options.clock and not cause else deadline
        latest = await _ask_frames(tab, step, until, passes_ms, only_typed and not waited)
        reports += latest
        waited.update(report["waited"] for report in latest)
        if sum(report["downloads"] for report in latest) > len(profile.events.downloads):
            activity.expect("download")
        capped = cause or next((report["waited"] for report in latest if report["capped"]), "")
        undisturbed = activity.count == before and not _clock_has_more(profile, latest)
        if tab is not await profile.live_tab() or tab.navigating or profile.pause.changes != pauses:
            continue
        if not (capped or undisturbed or monotonic() >= until):
            continue
        if capped or not undisturbed:
            tab.traffic.give_up()
            tab.loading.clear()
            profile.events.settled = f"{CAPPED}: {capped or 'requests'}"
        else:
            main = next((each for each in _CAUSES if each in waited), "")
            profile.events.settled = f"{QUIET} after {main}" if main else QUIET
        for frame in tab.scripted_frames:  # The page is read next.
            frame.put_off += call(f"{WATCHER}?.endStep", profile.events.settled.startswith(CAPPED)) + ";"
        return reports


def skip_settling(profile: Profile) -> None:
    """Typing on a page without scripts sets nothing off but its styles' transitions."""
    profile.tab.top.put_off += f"{WATCHER}.finishAnimations(); {WATCHER}.endStep(false);"
    profile.events.settled = QUIET


def tell_frames(tab: Tab, message: str, *values: object) -> None:
    """Call a method of each frame's watcher, and wait for no answer."""
    for frame in tab.scripted_frames:
        frame.send(call(f"{WATCHER}?.{message}", *values))


def _clock_has_more(profile: Profile, reports: list[Json]) -> bool:
    """Under a controlled clock a frame returns early to let a request finish, so it is asked until idle."""
    return profile.options.clock is not None and any(report["waited"] for report in reports)


async def _ask_frames(tab: Tab, step: int, deadline: float, passes_ms: float, only_typed: bool) -> list[Json]:
    budget_ms = round(max(0.0, deadline - monotonic()) * 1000)
    question = call(f"{WATCHER}?.quiet", step, budget_ms, passes_ms, only_typed)
    replies = [await unless_refused(each) for each in [frame.send(question) for frame in tab.scripted_frames]]
    reports = (reply["result"].get("value") for reply in replies if reply and "exceptionDetails" not in reply)
    return list(filter(None, reports))


async def ask(frame: Frame, question: str) -> Json | None:
    """Evaluate an expression in a frame. None if the frame has gone."""
    try:
        report: Json | None = await frame.evaluate(question)
    except Refused:  # It navigated or went away, and an event says so.
        return None
    return report
