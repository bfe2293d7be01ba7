"""Whatever has happened to a store, `run`, `score`, `compare`, the viewer and the rewards give one figure.

No browser is started: an episode is the policy's one answer, and all that follows it is the real code.
"""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

import pytest

import foreclick
from foreclick import ForeclickError, Task, Unscored
from foreclick.core.concurrency import run_sync
from foreclick.core.grammar import make_action
from foreclick.core.tasks import Evidence
from foreclick.core.types import Context, Observation, Step, Trajectory
from foreclick.environment.policies import act, crash_in, make_policy
from foreclick.environment.record import EpisodeRecord, grade_of, unplayed
from foreclick.graders.grade import Graders
from foreclick.rollout.runner import Runner
from foreclick.rollout.tables import print_run
from foreclick.store import StoreFolder
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.request import ViewRequest
from foreclick.viewer.views import runs

START = "http://127.0.0.1:1/"  # Never opened.


@dataclass
class Says:
    answer: str
    crashes_on: str = "nothing"

    async def act(self, context):
        if self.crashes_on in context.goal:
            raise KeyError("price")
        return make_action("stop", text=self.answer)


@dataclass
class World:
    """The ids of the tasks whose site is down, and of those whose grader is. `played` has every episode's."""

    down: set = field(default_factory=set)
    ungraded: set = field(default_factory=set)
    played: list = field(default_factory=list)


@pytest.fixture
def world(monkeypatch, tmp_path):
    world, real_grade = World(), Graders.grade

    async def play(runner, browser, task, keep, on_write):
        world.played.append(task.id)
        if task.id in world.down:
            keep(unplayed(task, "site: it is down."))
            return
        seen, actions = Observation("RootWebArea 'Shop'", START), []

        async def answer():
            policy = runner.policy.for_task(task, None)
            policy = make_policy(policy) if isinstance(policy, type) else policy
            actions.append(await act(policy, Context(task.goal, (), seen)))

        try:
            crash = await crash_in(answer())
        except Unscored as failure:
            keep(unplayed(task, str(failure)))
            return
        action = next(iter(actions), None)
        evidence = Evidence(answer=action and action.text, crash=crash)
        trajectory = Trajectory("", "shop", task.goal, (Step(0, seen, action),))
        keep(
            EpisodeRecord(
                task, trajectory, evidence, *await grade_of(runner.graders, task, evidence, trajectory)
            )
        )

    async def grade(graders, task, *ending):
        if task.id in world.ungraded:
            raise Unscored("grader", "it answered 500.")
        return await real_grade(graders, task, *ending)

    monkeypatch.setattr(Runner, "run_task", play)
    monkeypatch.setattr(Graders, "grade", grade)
    monkeypatch.chdir(tmp_path)
    return world


@pytest.fixture
def catalogue():
    with closing(Catalogue({})) as opened:
        yield opened


def task(identifier, goal, value):
    return Task(id=identifier, goal=goal, start=(START,), checks=[{"kind": "exact", "value": value}])


def written(name, *tasks):
    Path(name).write_text("\n".join(json.dumps(each.model_dump(mode="json")) for each in tasks))
    return name


def figure(report):
    return report.tasks, report.unscored, len(report.failures)


def view(catalogue, page, **asked):
    with StoreFolder("S") as store:
        catalogue.refresh(store)
        return run_sync(page(ViewRequest(store, catalogue, {}, asked)))


def rows_of(catalogue):
    with StoreFolder("S") as store:
        catalogue.refresh(store)
    return [row for rows in runs.runs_by_split(catalogue).values() for row in rows]


def rewards(store="S"):
    with StoreFolder(store) as opened:
        return [each.reward for each in opened.headings().values()]


@pytest.mark.parametrize("seed", range(4))
def test_every_reader_gives_the_figure_that_the_events_imply(world, catalogue, seed):
    random = Random(seed)
    files = {name: {key: (f"{name} {key}?", "1") for key in "abc"} for name in ("one.jsonl", "two.jsonl")}
    agents = {"x": Says("1"), "y": Says("2", crashes_on=" a")}
    played, graded, asked = set(), set(), {}  # What the store should have, kept apart from how it does so.

    def expected(key):
        answer, crashes_on = key[1:3]
        episodes = [(*key[:3], *each) for each in asked[key]]
        scored = [each[-2:] for each in episodes if each in graded]
        failed = sum(crashes_on in goal or value != answer for goal, value in scored)
        return len(episodes), len(episodes) - len(scored), failed

    for turn in range(10):
        file, label, identifier = random.choice([*files]), random.choice([*agents]), random.choice("abc")
        match random.choice(("task", "task", "removal", "agent", "nothing")):
            case "task":
                files[file][identifier] = f"{file} {identifier}{random.choice('?!')}", random.choice("12")
            case "removal" if identifier != "a":
                files[file].pop(identifier, None)
            case "agent":
                agents[label] = Says(random.choice("12"), random.choice((" b", "nothing")))
        world.down, world.ungraded = ({e for e in "abc" if random.random() < 0.25} for _ in range(2))
        tasks = [(key, *rest) for key, rest in files[file].items()]
        written(file, *(task(*each) for each in tasks))
        who = label, agents[label].answer, agents[label].crashes_on
        own = [(*who, *each) for each in tasks]
        world.played.clear()

        # Sometimes the run goes into a copy, which is then merged back.
        into = shutil.copytree("S", f"copy-{turn}") if turn and random.random() < 0.3 else "S"
        report = foreclick.run(file, into, policy=replace(agents[label]), name=label)
        if into != "S":
            foreclick.merge([into], "S")
        assert set(world.played) == {each[3] for each in own if each not in played}
        played |= {each for each in own if each[3] not in world.down}
        graded |= {each for each in own if each in played and each[3] not in world.ungraded}
        asked[*who, file] = tasks

        wanted = expected((*who, file))
        assert figure(report) == figure(foreclick.score("S", tasks=file, policy=label)) == wanted
        copy = shutil.copytree("S", f"compared-{turn}")
        standing = foreclick.compare(file, copy, {label: agents[label], "other": Says("0")}).agents[label]
        assert (standing.unscored, standing.success and standing.success.value) == (wanted[1], report.success)

        whole = foreclick.score("S")  # It grades what waited for a grader, in every run.
        graded |= {
            episode
            for key, each in asked.items()
            for episode in ((*key[:3], *one) for one in each)
            if episode in played and episode[3] not in world.ungraded
        }
        figures = sorted(map(expected, asked))
        total, unscored, failed = map(sum, zip(*figures, strict=True))
        assert figure(whole) == (total, unscored, failed)
        rows = rows_of(catalogue)
        pages = [view(catalogue, runs.run, id=run.id)["report"] for run, _ in rows]
        assert sorted(map(figure, pages)) == figures
        assert [(run.unscored, bar and bar.value) for run, bar in rows] == [
            (e.unscored, e.success) for e in pages
        ]
        assert (rewards().count(1), rewards().count(0)) == (total - unscored - failed, failed)
    assert foreclick.verify_store("S").problems == []


def test_several_agents_are_never_pooled_and_compare_shares_their_episodes(world, capsys):
    tasks = [task("1", "Mug?", "42"), task("2", "Cup?", "42")]
    agents = {"good": Says("42"), "bad": Says("42", crashes_on="Cup")}
    for name, agent in agents.items():
        foreclick.run(tasks, "S", policy=agent, name=name)
    [difference] = foreclick.compare(tasks, "S", agents).differences
    assert (difference.lead.value, difference.lost, len(world.played)) == (-0.5, ["2"], 4)
    report = foreclick.score("S")
    assert report.success is None
    assert {name: each.success for name, each in report.policies.items()} == {"good": 1, "bad": 0.5}
    print_run(report)
    said = capsys.readouterr().out
    assert "2 failed for bad." in said and "Episodes: 4" not in said


def test_an_object_is_known_by_what_it_holds_and_not_by_its_label(world):
    tasks = [task("1", "Mug?", "42")]
    assert [foreclick.run(tasks, "S", policy=Says(e)).success for e in ("42", "7", "42")] == [1, 0, 1]
    assert len(world.played) == 2
    for answers in (("42", "7"), ("7", "42")):
        result = foreclick.compare(tasks, "S", dict(zip(("old", "new"), map(Says, answers), strict=True)))
        assert [each.success.value for each in result.agents.values()] == [e == "42" for e in answers]


def test_a_name_stands_for_one_policy_and_a_merge_keeps_two_of_one_name_apart(world):
    class Other(Says): ...

    tasks = [task("1", "Mug?", "42")]
    foreclick.run(tasks, "S", policy=Says("42"), name="x")
    with pytest.raises(ForeclickError, match=r"the name x stands for .*Says.*another --name"):
        foreclick.run(tasks, "S", policy=Other("7"), name="x")
    foreclick.run(tasks, "T", policy=Other("7"), name="x")
    assert [foreclick.merge(["S", "T"], "M").added for _ in range(2)] == [2, 0]
    assert [each.success for each in foreclick.score("M").policies.values()] == [1, 0]
    assert foreclick.run(tasks, "M", policy=Says("42"), name="x").success == 1
    assert len(world.played) == 2


@pytest.mark.parametrize("given", [written, lambda _, *tasks: tasks], ids=["files", "lists"])
def test_two_suites_may_share_an_id_and_an_edited_task_counts_once(world, catalogue, given):
    mugs = task("1", "Mug?", "42"), task("2", "Cup?", "42")
    moons = task("1", "Moons?", "2"), task("3", "Suns?", "1"), task("4", "Rings?", "0")
    foreclick.run(given("mugs.jsonl", mugs[0], task("2", "Cpu?", "7")), "S", policy=Says("42"))
    for name, tasks in (("mugs.jsonl", mugs), ("moons.jsonl", moons)):
        foreclick.run(given(name, *tasks), "S", policy=Says("42"))
    assert figure(foreclick.score("S")) == (5, 0, 3)
    assert figure(foreclick.score("S", tasks=given("mugs.jsonl", *mugs))) == (2, 0, 0)
    assert [(run.episodes, bar.value) for run, bar in rows_of(catalogue)] == [(2, 1), (3, 0)]
    reworded = foreclick.score("S", tasks=[task("1", "Mars?", "42"), task("2", "Cup?", "7")])
    assert (figure(reworded), reworded.not_run) == ((1, 0, 1), 1)
    assert rewards().count(1) == 2  # A grade by other checks is not stored.


def test_a_file_that_has_moved_is_the_same_suite(world):
    foreclick.run(written("a.jsonl", task("1", "Mug?", "42"), task("2", "Cpu?", "7")), "S", policy=Says("42"))
    Path("a.jsonl").unlink()
    foreclick.run(
        written("b.jsonl", task("1", "Mug?", "42"), task("2", "Cup?", "42")), "S", policy=Says("42")
    )
    assert (figure(foreclick.score("S")), len(world.played)) == ((2, 0, 0), 3)


def test_the_viewer_pairs_only_episodes_of_one_version_of_a_task(world, catalogue):
    same = task("1", "Mug?", "42")
    foreclick.run([same, task("2", "Cup?", "7")], "S", policy=Says("42"), name="A")
    foreclick.run([same, task("2", "Jug?", "42")], "S", policy=Says("42"), name="B")
    a, b = (run.id for run, _ in rows_of(catalogue))
    page = view(catalogue, runs.compare, a=a, b=b)
    assert (page["result"].tasks, page["left_out"], any(page["flips"].values())) == (1, 2, False)


def test_a_store_of_format_3_keeps_its_figure_and_resumes(world, caplog):
    mended = [task("1", "Mug?", "42"), task("2", "Cup?", "7")]
    for tasks in ([task("1", "Mug?", "41")], mended):
        report = foreclick.run(tasks, "S", policy=Says("42"), name="x")
    with closing(sqlite3.connect("S/store.sqlite")) as db:
        tables = ("episodes", "agents", "suite_tasks", "live_writes")
        db.executescript("".join(f"DROP TABLE {each};" for each in tables) + "PRAGMA user_version = 3")
    assert foreclick.score("S") == report
    assert foreclick.run(mended, "S", policy=Says("42"), name="x", screenshots=True) == report
    assert foreclick.score("S") == report and len(world.played) == 3
    assert "2 episodes without screenshots" in caplog.text


def test_an_edit_or_a_renaming_holds_for_every_seed_and_each_suite_has_its_figure(world):
    foreclick.run(written("a.jsonl", task("1", "Mug?", "7")), "S", policy=Says("42"))
    foreclick.run(written("a.jsonl", task("1", "Mug?", "42")), "S", policy=Says("42"), seed=1)
    assert figure(foreclick.score("S")) == (1, 0, 0)
    foreclick.run(written("a.jsonl", task("mug", "Mug?", "42")), "S", policy=Says("42"))
    assert figure(foreclick.score("S")) == (1, 0, 0)
    foreclick.run(written("b.jsonl", task("cup", "Cup?", "7")), "S", policy=Says("42"))
    assert {name: e.value for name, e in foreclick.score("S").by["suite"].items()} == {
        "a.jsonl": 1,
        "b.jsonl": 0,
    }


def test_a_name_still_means_its_own_policy_after_a_merge(world):
    class Other:
        async def act(self, context):
            return make_action("stop", text="7")

    for store, policy in (("S", Says("42")), ("T", Other)):
        foreclick.run([task("1", "Mug?", "42")], store, policy=policy, name="x")
    foreclick.merge(["T"], "S")
    assert foreclick.score("S", policy="x").success == 1


def test_an_outage_inside_a_task_group_is_no_crash(world):
    class Grouped:
        async def ask(self):
            raise Unscored("model", "it is down.")

        async def act(self, context):
            async with asyncio.TaskGroup() as group:
                group.create_task(self.ask())

    assert figure(foreclick.run([task("1", "Mug?", "42")], "S", policy=Grouped)) == (1, 1, 0)


def test_an_object_that_learns_on_other_tasks_is_tested_afresh(world):
    class Learner(Says):
        async def act(self, context):
            self.answer = "42" if context.goal == "Learn." else self.answer
            return await super().act(context)

    agent, test, training = Learner("0"), [task("1", "Mug?", "42")], [task("2", "Learn.", "42")]
    assert [foreclick.run(each, "S", policy=agent).success for each in (test, training, test)] == [0, 1, 1]
