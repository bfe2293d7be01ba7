"""One whole run on a small live site, killed at every stage. The teacher, writer and judge are scripted."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest
from support.chat_server import ChatServer

import foreclick
from foreclick.improvement import improve, learners, loop, tasks
from foreclick.improvement.report import print_cycles
from foreclick.reports.stored import listed, read_kept
from foreclick.rollout import schedule
from foreclick.rollout.runner import Runner
from foreclick.store import StoreFolder
from foreclick.taskgen.explored import ExploredTasks

WRITTEN = (
    "Name the mayor who runs the town of Cedar.",
    "Name the mayor who runs the town of Cedar today.",
    'Now how high is "Hazel"?',
)
SETTINGS = [
    "written_tasks=1",
    "walked_tasks=3",
    "tasks_per_site=2",
    "tries=2",
    "temperature=0.05",  # So that the one unsolved task is passed by skill, and not by luck.
    "max_steps=3",
    "screenshots=3",
]


def reply(towns, request):
    if "Write 2 more" in request.text or "Write 1 more" in request.text:
        return "".join(f"<task>{each}</task>" for each in WRITTEN)
    return "<verdict>correct</verdict>" if "You grade" in request.text else towns.teach(request)


@pytest.fixture(scope="module")
def made(towns, tmp_path_factory):
    out, done, killed = tmp_path_factory.mktemp("improved") / "out", Counter(), set()

    def once(stage):
        if stage not in killed:
            killed.add(stage)
            raise KeyboardInterrupt

    def before(owner, name, stage):
        real = getattr(owner, name)
        patch.setattr(owner, name, lambda *given, **named: once(stage(*given)) or real(*given, **named))

    play, save = Runner.run_task, learners.save_policy

    async def counted(cast, browser, task, *rest):
        await play(cast, browser, task, *rest)
        done[cast.policy.name, cast.spec.seed, task.id] += 1

    with ChatServer(lambda request: reply(towns, request)) as model, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(out.parent))
        patch.setattr(Runner, "run_task", counted)
        patch.setattr(learners, "save_policy", lambda *given: done.update([given[1]]) or save(*given))
        before(schedule._Schedule, "run", lambda own, *_: (own.runner.policy.name, own.spec.seed))
        before(loop, "train", lambda _, __, folder, *rest: folder)
        before(ExploredTasks, "make", lambda *_: "walking")
        before(tasks.TaskFinder, "find", lambda *_: "finding")
        before(improve, "train_world", lambda *_: "refitting")
        options = {"cycles": 1, "overrides": SETTINGS, "control": True, "model": "m", "base_url": model.url}
        while True:
            try:
                report = foreclick.improve(towns.tasks, out, **options)
                break
            except KeyboardInterrupt:
                continue
        patch.undo()
        yield SimpleNamespace(out=out, report=report, done=done, killed=killed, model=model, options=options)


def test_a_kill_at_each_stage_repeats_no_episode_and_no_training(towns, made):
    assert {
        "walking",
        "finding",
        "refitting",
        ("teacher", 1),
        ("cycle 1", 1000),
        ("cycle-1", 0),
    } <= made.killed
    assert set(made.done.values()) == {1}
    asked = len(towns.requests), len(made.model.requests)
    assert foreclick.improve(towns.tasks, made.out, **made.options) == made.report
    assert (len(towns.requests), len(made.model.requests)) == asked


def test_imitation_keeps_wrong_answers_and_samples_the_unfinished_once_more(made):
    first = made.report.cycles[0]
    assert (first.sampled.episodes, first.sampled.accepted, first.trained_on) == (6, 3, 4)
    assert (first.sampled.finished_at_first, first.sampled.restarts) == (0.8, pytest.approx(2 / 6))
    assert first.success == 1


def test_the_teacher_sees_three_screenshots_and_one_tree(made):
    longest = max(
        (e for e in made.model.requests if "Thought:" in e.text), key=lambda e: len(e.body["messages"])
    )
    assert (longest.text.count("data:image/png"), longest.text.count("RootWebArea")) == (3, 1)


def test_new_tasks_repeat_neither_each_other_nor_an_evaluation_task(made):
    found = json.loads((made.out / "cycle-1/tasks.json").read_text())
    written = [e["goal"] for e in (*found["tasks"], *found["spare"]) if ".written." in e["id"]]
    assert written == [WRITTEN[0]]
    with StoreFolder(made.out / "store") as store:
        walked = [store.episode_heading(each).task for each in found["walked"]]
        assert {each.task.split for each in store.episode_headings()} == {"train"}
    assert {each.checks[0].kind for each in walked} == {"url", "exact"}


def test_the_report_has_each_cycle_the_judges_quality_and_a_curve(made, capsys):
    cycle = made.report.cycles[1]
    with StoreFolder(made.out / "store") as store:
        tried = [e for e in store.episode_headings() if e.policy == "cycle 1" and e.task.template]
        passed = sum(store.grade(each.trajectory).passed for each in tried)
    assert (cycle.judge.recall, passed > 0, made.report.control.tasks) == (1, True, 2)
    assert made.report.exploration_steps > cycle.sampled.steps > 0
    [kept] = listed(made.out / "store")
    assert [each["step"] for each in read_kept(made.out / "store", kept).curve.stages["cycles"]] == [0, 1]
    print_cycles(made.report)
    assert "control" in capsys.readouterr().out
    assert foreclick.load_world_model(made.report.world_model)


def test_an_agent_that_falls_on_validation_is_not_kept(towns, made, tmp_path, monkeypatch):
    train = loop.train

    def forgetful(store, episodes, out, recipe, start, goals):
        train(store, episodes[:0] if start else episodes, out, recipe, None, goals)

    monkeypatch.setattr(loop, "train", forgetful)
    options = {"teacher": made.out / "store", "overrides": ["walked_tasks=0", "tasks_per_site=0"]}
    report = foreclick.improve(towns.tasks, tmp_path, cycles=1, **options)
    assert [(each.is_kept, each.validation, each.success) for each in report.cycles] == [
        (True, 1, 1),
        (False, 0, 1),
    ]
    assert report.agent.endswith("cycle-0/agent")


def test_other_settings_and_other_folders_are_refused(towns, made):
    with pytest.raises(foreclick.ForeclickError, match="tries was 2, now 4"):
        foreclick.improve(towns.tasks, made.out, **made.options | {"overrides": [*SETTINGS, "tries=4"]})
    with pytest.raises(foreclick.ForeclickError, match="not empty"):
        foreclick.improve(towns.tasks, made.out / "store", teacher="idle")


@pytest.mark.parametrize("format", ["chat", "openwebvoyager"])
def test_finished_episodes_are_exported_a_step_a_row(made, tmp_path, format):
    report = foreclick.export_conversations(made.out / "store", tmp_path, format=format)
    first, second, *_ = map(json.loads, (tmp_path / "train.jsonl").read_text().splitlines())
    assert [(tmp_path / each).read_bytes()[:4] for each in second["images"]] == [b"\x89PNG"] * 2
    assert report.rows > report.trajectories >= 4
    if format == "chat":
        assert [each["role"] for each in second["prompt"] + second["completion"]] == ["user", "assistant"] * 2
        return
    turns = [each["value"] for each in second["conversations"]]
    assert ["Task:" in each for each in turns] == [True, False, False, False]
    assert ["RootWebArea" in each for each in turns] == [False, False, True, False]
    assert "\nAction: Click [" in first["conversations"][1]["value"]
    assert "\nAction: ANSWER; 10" in turns[-1]


def test_a_language_model_learns_from_the_agents_turns_and_then_acts(towns, made, tmp_path, monkeypatch):
    from support.tiny_model import end_each_reply, tiny_model

    from foreclick.agents.train import sft

    end_each_reply(monkeypatch)
    batches, batch = [], sft._Encoder.batch

    def noted(encoder, rows):
        batches.append((encoder.processor, made := batch(encoder, rows)))
        return made

    monkeypatch.setattr(sft._Encoder, "batch", noted)
    settings = [
        f"model={tiny_model()}",
        "sft.steps=2",
        "max_new_tokens=4",
        "max_prompt_tokens=600",
        "tries=1",
    ]
    options = {"recipe": "two-cores", "overrides": settings, "teacher": made.out / "store", "limit": 2}
    report = foreclick.improve(towns.tasks, tmp_path, cycles=1, **options)
    for tokenizer, each in batches:
        taught = tokenizer.decode(each["labels"][each["labels"] >= 0])
        assert (taught[:8], taught.count("Action:"), "Task:" in taught) == ("Thought:", 1, False)
    weights = [(tmp_path / f"cycle-{each}/agent/model.safetensors").read_bytes() for each in (0, 1)]
    assert (len(batches) >= 8, weights[0] != weights[1]) == (True, True)
    assert [each.test["test"].unscored for each in report.cycles] == [0, 0]
