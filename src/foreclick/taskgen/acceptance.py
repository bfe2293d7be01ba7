"""The test for a drafted task: its script must pass its checks, and doing nothing must fail them."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from foreclick.core.access import Access
from foreclick.core.errors import Unscored
from foreclick.core.tasks import IMPOSSIBLE, Evidence, Grade, Task, site_of
from foreclick.core.types import Trajectory
from foreclick.environment.apps import OwnApps
from foreclick.environment.browser import Browser, open_episode
from foreclick.environment.episode import play_to_end
from foreclick.environment.settings import EpisodeSettings
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.safety.consent import Consent
from foreclick.store import StoreFolder
from foreclick.taskgen.scripts import Solver, TaskScript

TRAIN = "train"  # The split of the tasks that are made to learn from.


class HeldOut(Protocol):
    """What is kept apart to measure an agent. A new task must give none of it away."""

    def is_held_out_goal(self, goal: str) -> bool: ...

    def has_held_out_writes(self, task: Task) -> bool: ...


@dataclass(frozen=True)
class Draft:
    """A task that is yet to be accepted, and the script that should solve it."""

    task: Task
    script: TaskScript

    def complete(self, end: Evidence) -> Task:
        """Return the task with any checks that only the script's outcome can give."""
        return self.task

    def find_flaw(self, task: Task, end: Evidence, trajectory: Trajectory) -> str:
        """Return a reason to refuse the completed task even if it is passed, or nothing."""
        return ""


@dataclass(frozen=True)
class Acceptance:
    """Tests drafts, and stores each run under the name `policy`, failed ones too."""

    browser: Browser
    store: StoreFolder
    policy: str
    screenshots: bool = False
    access: Access = field(default_factory=Access)

    async def test(self, draft: Draft, name: str) -> bool:
        """Solve a draft, store the run as `name`, and return whether its task is accepted."""
        try:
            untouched, end, trajectory = await self._solve(draft)
            # An app has a real clock and real chance, so what one run gave may not come again.
            again = await self._solve(draft) if OwnApps.has(draft.task.start[0]) else None
        except Unscored:
            return False
        task = draft.complete(end)
        idle, grade = [await Graders(Roles()).grade(task, each, trajectory) for each in (untouched, end)]
        if end.answer == IMPOSSIBLE:
            grade = Grade(failures=("A page lacks what the script needs.",))
        elif flaw := "Doing nothing passes it." if idle.passed else draft.find_flaw(task, end, trajectory):
            grade = Grade(failures=(flaw,))
        elif again and grade.passed and not (await Graders(Roles()).grade(task, *again[1:])).passed:
            grade = Grade(failures=("A second run of its script does not pass it.",))
        trajectory = replace(trajectory, name=name, reward=float(grade.passed))
        self.store.add_episode(trajectory, self.policy, 0, task, end, grade)
        return grade.passed

    async def _solve(self, draft: Draft) -> tuple[Evidence, Evidence, Trajectory]:
        """Return the evidence before and after the script, and its steps."""
        settings = EpisodeSettings(self.browser.arena, screenshots=self.screenshots)
        live = Consent(access=self.access).options
        async with open_episode(self.browser, draft.task, settings, live) as episode:
            untouched = await episode.evidence()
            await play_to_end(episode, Solver(draft.script, episode))
            return untouched, await episode.evidence(), episode.trajectory(screenshots=True)


def task_site(task: Task) -> str:
    """Return the name of the site on which a task starts."""
    return site_of(task.start[0])


def start_fields(task: Task) -> dict[str, Any]:
    """Return the fields that another task needs to begin where this one does."""
    return task.model_dump(include={"start", "login", "allow", "search_page"}) | Access.of(task).options
