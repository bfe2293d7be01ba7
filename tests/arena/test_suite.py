from collections import Counter

import gymnasium
import pytest

import foreclick
from foreclick.arena.catalogue import SITES
from foreclick.arena.suite import TEMPLATES, arena_task, splits, template_of
from foreclick.core.checks import Impossible
from foreclick.core.tasks import ANSWER_FORM, RESTATE, Evidence
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.graders.grade import Graders
from foreclick.improvement.improve import _goal_and_checks
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.usefixtures("with_kept_apps", "with_kept_chromium")
MEANING = {"id", "split", "goal", "checks"}
MANY_VALUES = " ".join(["Yes", *map(str, range(501))])


def test_the_splits_have_their_sizes_and_share_no_held_out_template():
    sizes = Counter(splits().values())
    assert len(TEMPLATES) >= 80 and sizes.total() >= 1200
    assert sizes["unseen-instances"] == sizes["unseen-templates"] == 200
    unseen = {template_of(each) for each, split in splits().items() if split == "unseen-templates"}
    assert unseen.isdisjoint(
        template_of(each) for each, split in splits().items() if split != "unseen-templates"
    )


def test_released_tasks_keep_their_ids_goals_checks_and_splits():
    tasks = [arena_task(name) for name, split in splits().items() if split not in ("foresight", "hard")]
    assert (
        digest(*sorted(e.model_dump_json(include=MEANING, exclude_defaults=True) for e in tasks))[:16]
        == "db1f68d94fcc69ec"
    )


def test_a_released_improve_folder_still_knows_the_tasks():
    tasks = [arena_task(name) for name, split in splits().items() if split not in ("foresight", "hard")]
    assert digest(*map(_goal_and_checks, tasks))[:12] == "cbe518bfb190"


def test_every_site_and_kind_of_task_is_there():
    assert {each.start[0].partition("/")[0] for each in TEMPLATES.values()} == SITES.keys()
    checks = {check.kind for each in TEMPLATES.values() for check in each.tasks()[0].checks}
    assert checks >= {"exact", "database", "url", "impossible"}
    assert any(len(each.start) > 1 for each in TEMPLATES.values())


@pytest.mark.anyio
@pytest.mark.parametrize("answer", ["", "N/A", MANY_VALUES], ids=["nothing", "N/A", "many values"])
async def test_a_fixed_answer_passes_no_task_that_can_be_done(answer):
    graders, passed, impossible = Graders(Roles()), set(), set()
    for task in map(arena_task, splits()):
        evidence = Evidence(answer=answer, url=task.start[0])
        if (await graders.grade(task, evidence, Trajectory("", "", task.goal, ()))).passed:
            passed.add(task.id)
        if Impossible() in task.checks:
            impossible.add(task.id)
    assert passed == (impossible if answer == "N/A" else set())


def test_the_reference_passes_and_idle_fails_in_one_store(tmp_path):
    assert foreclick.run("arena", tmp_path, policy="reference", only="map.*", limit=2).success == 1
    assert foreclick.run("arena", tmp_path, policy="idle", only="map.*", limit=2).success == 0
    assert {name: each.value for name, each in foreclick.score(tmp_path).by["policy"].items()} == {
        "reference": 1,
        "idle": 0,
    }


def test_gymnasium_rewards_the_end_of_an_episode():
    with gymnasium.make("foreclick.gym:foreclick/Arena-v0", only="map.unlisted-phone.*") as environment:
        seen, about = environment.reset(seed=1)
        assert seen["goal"] == arena_task(about["task"]).goal and "textbox" in seen["tree"].replace(
            "search", "text"
        )
        assert environment.step("click('no such id')")[1:4] == (0, False, False)
        assert environment.step("report_infeasible('It is not there.')")[1:4] == (1, True, False)
        assert environment.reset(options=about)[1] == about
        seen, *outcome, _ = environment.step("stop('It is not there.')")
        assert (seen["answer_form"], seen["error"], outcome) == (ANSWER_FORM, RESTATE, [0, False, False])
        assert seen in environment.observation_space
        assert environment.step("stop('7')")[1:4] == (0, True, False)
