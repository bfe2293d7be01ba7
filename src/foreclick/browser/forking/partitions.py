"""Copying all that a profile has stored, for a fork that cannot come by it through a replay.

A browser keeps an origin's storage apart for each chain of sites that embeds it. That is a partition.
"""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Frame, Partition, ScriptError
from foreclick.browser.forking.restore_points import RestorePoint
from foreclick.browser.profile import Profile
from foreclick.browser.storage import load_storage, save_storage
from foreclick.core.errors import ForkError


@dataclass
class Stored:
    """What a fork is given in each partition, and when."""

    at_start: dict[Partition, Json] = field(default_factory=dict)
    # What is known only as it is now. A replay could add to it a second time, so it is put back afterwards.
    at_end: dict[Partition, Json] = field(default_factory=dict)
    unopened: dict[Partition, Json] = field(default_factory=dict)  # As saved, of those that no frame shows.


async def read_partitions(profile: Profile, point: RestorePoint, latest: RestorePoint | None) -> Stored:
    """Read what each partition held at `point`, or else what it holds now.

    A document remembers its databases as they were at the `latest` point alone.
    """
    frames, stored = _frames_of(profile), Stored()
    async with AsyncExitStack() as stack:
        aside: Profile | None = None
        for partition, saved in list(profile.partitions.items()):
            if frame := frames.get(partition):
                saved = await _save(frame, partition)
            elif saved is None:
                aside = aside or await stack.enter_async_context(profile.aside())
                saved = await _save(await aside.open_partition(partition), partition)
                saved["now"]["sessionStorage"] = profile.left_behind.get(partition, [])
            if not frame:
                profile.partitions[partition] = stored.unopened[partition] = saved
            start, end = dict(saved["now"]), saved["now"] | {"workers": []}
            if frame and frame.parent and not point.is_route:
                start |= saved.get("loaded") or {}
            if partition == point.partition:  # The point has these.
                for area in ("localStorage", "sessionStorage"):
                    start.pop(area, None), end.pop(area, None)
            if frame is point.document and point is latest:
                end["indexedDB"] = [
                    each for each in end["indexedDB"] if each["name"] not in saved["databases"]
                ]
                start["indexedDB"] = [*end["indexedDB"], *filter(None, saved["databases"].values())]
            if not point.had_worker:  # Its page installs them itself.
                start["workers"] = []
            if any(start.values()):
                stored.at_start[partition] = start
            if frame and any(end.values()):
                stored.at_end[partition] = end
    return stored


async def write_partitions(profile: Profile, states: dict[Partition, Json]) -> None:
    """Fill each from an empty page in the current tab."""
    for partition, state in states.items():
        await _load(await profile.open_partition(partition), partition, state)


async def rewrite_partitions(profile: Profile, states: dict[Partition, Json]) -> None:
    """Fill those that a frame shows, and leave the pages as they are."""
    frames = _frames_of(profile) if states else {}
    for partition in states.keys() & frames.keys():
        await _load(frames[partition], partition, states[partition] | {"workers": []})


def _frames_of(profile: Profile) -> dict[Partition, Frame]:
    """Of several in one partition, the first tab's outermost."""
    frames = [frame for tab in profile.tabs for frame in tab.scripted_frames if frame.origin]
    return {frame.partition: frame for frame in reversed(frames)}


async def _save(frame: Frame, partition: Partition) -> Json:
    try:
        saved = await save_storage(frame, for_fork=True)
    except ScriptError as error:
        if "SecurityError" not in str(error):
            raise ForkError(f"what {partition[-1]} has stored could not be read: {error}") from None
        return {"now": {"indexedDB": []}, "databases": {}}  # A sandbox may store nothing.
    if saved["lost"]:
        lost = " and ".join(saved["lost"])
        raise ForkError(f"{partition[-1]} keeps {lost} in IndexedDB, which cannot be copied.")
    return saved


async def _load(frame: Frame, partition: Partition, state: Json) -> None:
    try:
        await load_storage(frame, state)
    except ScriptError as error:
        raise ForkError(f"what {partition[-1]} has stored could not be copied: {error}") from None
