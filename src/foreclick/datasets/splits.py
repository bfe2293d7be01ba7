"""Dividing a store into parts for training, validation and testing: by state, page, site or goal.

An edge goes by where it starts, so that no held-out state lends training an action.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from foreclick.core.errors import ForeclickError
from foreclick.core.text import digest, words
from foreclick.core.types import Part, Split
from foreclick.datasets.graph import decision_points
from foreclick.store import Edge, StoreFolder

SHARES: dict[Part, float] = {"train": 0.7, "test": 0.2, "validation": 0.1}
_SHARES_BESIDE_A_HELD_OUT_SITE: dict[Part, float] = {"train": 0.9, "validation": 0.1}


def split_edges(edges: list[Edge], split: Split) -> dict[Part, list[Edge]]:
    """Divide edges into parts. With `by="all"` each part is everything, for testing on another store."""
    if split.site and split.by != "site":
        raise ForeclickError("A held-out site needs the split by site. Add `--split site`.")
    if split.by == "all":
        return dict.fromkeys(SHARES, edges)
    deciding = {point.origin.state for point in decision_points(edges)}
    by_site: dict[str, list[Edge]] = defaultdict(list)
    for edge in _one_edge_per_state(edges):
        by_site[edge.site].append(edge)

    held_out = _held_out_site(by_site, deciding, split) if split.by == "site" else None
    shares = _SHARES_BESIDE_A_HELD_OUT_SITE if held_out else SHARES
    group_of = attrgetter("state" if split.by == "state" else "page")
    part_of: dict[str, Part] = {}
    for site, states in by_site.items():
        own: dict[Part, float] = {"test": 1} if site == held_out else shares
        part_of |= _assign_parts(states, group_of, deciding, own, split.seed)

    parts: dict[Part, list[Edge]] = {part: [] for part in SHARES}
    for edge in edges:
        parts[part_of[edge.state]].append(edge)
    return parts


def places(edges: list[Edge], *kinds: Literal["page", "site"]) -> set[str]:
    """Keys of the pages or sites that these edges start from."""
    starts = _one_edge_per_state(edges)
    return {digest(kind, edge.site, getattr(edge, kind)) for edge in starts for kind in kinds}


def _one_edge_per_state(edges: list[Edge]) -> list[Edge]:
    """One edge a state: an error page that two sites share must still fall on one side."""
    return list({edge.state: edge for edge in sorted(edges, reverse=True)}.values())


def _assign_parts(
    states: list[Edge],
    group_of: Callable[[Edge], str],
    deciding: set[str],
    shares: dict[Part, float],
    seed: int,
) -> dict[str, Part]:
    """Deal one site's groups in seeded order, each to the part that is furthest below its share."""
    points = Counter(group_of(edge) for edge in states if edge.state in deciding)
    dealt: Counter[tuple[Part, bool]] = Counter()
    part_of: dict[str, Part] = {}
    for group in sorted(set(map(group_of, states)), key=lambda group: digest(seed, group)):
        # Groups with decision points are balanced apart from the rest: they are what is measured.
        measured, size = group in points, points.get(group, 1)
        part_of[group] = min(shares, key=lambda part: (dealt[part, measured] + size / 2) / shares[part])
        dealt[part_of[group], measured] += size
    return {edge.state: part_of[group_of(edge)] for edge in states}


def _held_out_site(by_site: dict[str, list[Edge]], deciding: set[str], split: Split) -> str:
    sites = sorted(site for site, states in by_site.items() if any(edge.state in deciding for edge in states))
    known = ", ".join(sites) or "none"
    if len(sites) < 2:
        raise ForeclickError(
            f"A split by site needs decision points on two sites; this store has them on: {known}. "
            "Use `--split state` or `--split page`."
        )
    if split.site and split.site not in sites:
        raise ForeclickError(f"No site named {split.site!r} has decision points here. Choose from: {known}.")
    return split.site or sites[split.seed % len(sites)]


def goal_key(goal: str) -> str:
    """Equal for goals that differ only in case, spacing or punctuation."""
    return digest(*words(goal))


def reserved_goals(store: StoreFolder) -> frozenset[str]:
    """Keys of the goals of stored tasks that their suite holds out. Nothing may learn from them."""
    tasks = (episode.task for episode in store.episode_headings())
    return frozenset(goal_key(task.goal) for task in tasks if task.split not in ("", "train"))


@dataclass(frozen=True)
class GoalSplit:
    """Divides goals by their words and the seed alone, so that a goal's part holds as a store grows.

    `reserved` goals are always test goals. Without `keeps_test`, they are the only ones.
    """

    seed: int = 0
    reserved: frozenset[str] = frozenset()
    keeps_test: bool = True

    def part_of(self, goal: str) -> Part:
        key = goal_key(goal)
        if key in self.reserved:
            return "test"
        if not words(goal):  # Exploration has no goal to give away.
            return "train"
        draw = int(digest(self.seed, "part", key)[:8], 16) / 16**8
        if draw < SHARES["validation"]:
            return "validation"
        return "test" if self.keeps_test and draw >= 1 - SHARES["test"] else "train"
