"""What an episode needs besides its task and its page."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foreclick.core.types import Decision
from foreclick.environment.miniwob import MiniWob
from foreclick.environment.sites import Arena, LocalSite
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.revisions import AtMilestones, Reviser

if TYPE_CHECKING:
    from foreclick.environment.episode import Episode


@dataclass(frozen=True)
class EpisodeSettings:
    """Who grades and revises an episode, and the site that it is on."""

    arena: Arena
    graders: Graders = field(default_factory=lambda: Graders(Roles()))
    reviser: Reviser = field(default_factory=AtMilestones)
    seed: int = 0
    screenshots: bool = False  # Whether to take one at each step that a policy plays.
    label: Callable[["Episode", Decision], Awaitable[Decision]] | None = None  # It adds to each decision.
    site: LocalSite | None = None
    site_copy: str = ""  # Only where another program drives the page.
    scorer: MiniWob | None = None  # Where the page ends the episode, and gives the reward.
