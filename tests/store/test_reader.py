"""The public `Store`."""

from dataclasses import replace

import pytest
from support.site import Screen

from foreclick import ForeclickError, Grade, Observation, Step, Store, Task, Trajectory, parse_action
from foreclick.core.tasks import Evidence
from foreclick.store import StoreCounts, StoreFolder
from foreclick.store.runs import Grading
from foreclick.store.schema import FILE_NAME

TASK = Task(id="look", goal="Look around", start="shop", checks=[{"kind": "exact", "value": "2"}])
FAILED = Grade(failures=("It is wrong.",))


def walk(name, screenshot=None):
    first = Observation(Screen("Home").tree(), screenshot=screenshot)
    steps = Step(0, first, parse_action("go_back()")), Step(1, Observation(Screen(name).tree()), None)
    return Trajectory(name, "shop", TASK.goal, steps)


@pytest.fixture
def folder(tmp_path):
    with StoreFolder(tmp_path, create=True) as store:
        store.add([walk("explored", b"PNG")])
        store.add_episode(walk("first"), "mine", 0, TASK, Evidence(), Grading("It timed out.", is_void=True))
        store.add_episode(walk("second"), "mine", 0, TASK, Evidence(), FAILED)
        store.add_episode(walk("other"), "theirs", 3, TASK, Evidence(), "The grader failed.")
        store.runs.ask_for("mine", 0, "", [TASK.id], [TASK])
    return tmp_path


def test_it_reads_trajectories_and_transitions_and_changes_nothing(folder):
    before = (folder / FILE_NAME).read_bytes()
    with Store(folder) as store:
        assert store.counts() == StoreCounts(4, 8)
        assert [each.name for each in store.trajectories()] == ["explored", "first", "second", "other"]
        assert [each.after.parsed.title for each in store.transitions()] == ["explored", "second", "other"]
        assert next(store.trajectories()).steps[0].observation.screenshot is None
        assert next(store.trajectories(screenshots=True)).steps[0].observation.screenshot == b"PNG"
    assert (folder / FILE_NAME).read_bytes() == before


def test_an_episode_that_counts_has_its_task_and_its_grade_or_the_reason(folder):
    with Store(folder) as store:
        assert store.policies() == ["mine", "theirs"]
        mine, theirs = store.episodes()
        assert store.episodes("mine") == [mine]
        assert replace(store.trajectory(mine.trajectory_id), reward=None) == walk("second")
    assert (mine.task, mine.grade, mine.why_unscored) == (TASK, FAILED, "")
    assert (theirs.seed, theirs.grade, theirs.why_unscored) == (3, None, "The grader failed.")


def test_mistakes_are_explained(folder):
    with pytest.raises(ForeclickError, match="is not a store"):
        Store(folder / "missing")
    assert not (folder / "missing").exists()
    with Store(folder) as store:
        with pytest.raises(ForeclickError, match="Its policies: mine; theirs"):
            store.episodes("nobody")
        with pytest.raises(ForeclickError, match="no trajectory 99"):
            store.trajectory(99)
        unread = store.transitions()
    with pytest.raises(ForeclickError, match="is closed"):
        next(unread)
    store.close()
