"""One whole run on a small live site, stopped at every stage. The teacher, writer and judge are scripted."""

import json
import logging
import signal
import threading
from statistics import fmean
from types import SimpleNamespace

import pytest
from support.chat_server import ChatServer

import foreclick
from foreclick.agents.train.recipes import SMALL_POLICY
from foreclick.core.checks import Impossible, Url
from foreclick.core.tasks import IMPOSSIBLE
from foreclick.improvement.learners import train_agent
from foreclick.improvement.report import JudgeQuality, print_cycles
from foreclick.reports.stored import listed, read_kept
from foreclick.store import StoreFolder

pytestmark = pytest.mark.usefixtures("with_kept_chromium")
WRITTEN = (
    "Name the mayor who runs the town of Cedar.",
    "Name the mayor who runs the town of Cedar today.",
    'Now how high is "Hazel"?',
)
SETTINGS = [
    "written_tasks=1",
    "walked_tasks=3",
    "tasks_per_site=3",
    "tries=2",
    "max_steps=3",
    "screenshots=3",
]
# Each stage, by what it leaves in the folder, and how many episodes it stores before it is stopped.
STAGES = {
    "imitating": ("cycle-0/episodes.json", 5),  # The sixth is the teacher's second try.
    "testing cycle 0": ("cycle-0/report.json", 1),
    "finding tasks": ("cycle-1/tasks.json", 1),
    "exploring": ("cycle-1/episodes.json", 1),
    "testing cycle 1": ("cycle-1/report.json", 1),
    "testing the control": ("cycle-1/world", 1),
}


class Interrupter(logging.Handler):
    """Presses Ctrl-C once in each stage: when the site, the writer or the log shows that it is under way."""

    def __init__(self, out):
        super().__init__()
        self.out, self.stops, self.visits, self.has_stopped = out, [], 0, threading.Event()
        self._stored_at_start = {}

    @property
    def stage(self):
        return next((name for name, (file, _) in STAGES.items() if not (self.out / file).exists()), "")

    def stored(self):
        with StoreFolder(self.out / "store") as one, StoreFolder(self.out / "evaluation") as other:
            return len(one.episode_headings()) + len(other.episode_headings())

    def on_visit(self):
        self.visits += 1
        stage, stored = self.stage, self.stored()
        if stage and stored - self._stored_at_start.setdefault(stage, stored) == STAGES[stage][1]:
            self.stop(stage)

    def emit(self, record):
        if (word := record.getMessage().split()[0]) in ("Training", "Refitting"):
            self.stop(f"{word} before {self.stage}")

    def stop(self, name):
        if name not in self.stops:
            self.stops.append(name)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            self.has_stopped.wait(60)  # The request is answered only after the command has ended.


def reply(towns, interrupter, request):
    if "Write 2 more" in request.text or "Write 1 more" in request.text:
        interrupter.stop("writing tasks")
        return "".join(f"<task>{each}</task>" for each in WRITTEN)
    return "<verdict>correct</verdict>" if "You grade" in request.text else towns.teach(request)


def with_a_sure_pass(towns):
    """Add two tasks that no teacher shows. They get the same episode, and any episode passes one of them."""
    checks = {"stay": Url(any_of=tuple(towns.url + path for path in towns.routes)), "quit": Impossible()}
    twins = ({"id": k, "goal": "Look around.", "checks": (v,), "template": k} for k, v in checks.items())
    return [*towns.tasks, *(towns.tasks[0].model_copy(update=each) for each in twins)]


def run_until_done(improve, interrupter):
    """Return the report, and what each call did."""
    calls, stored = [], 0
    while True:
        interrupter.visits, interrupter.has_stopped, report = 0, threading.Event(), None
        try:
            report = improve()
        except KeyboardInterrupt:
            assert len(interrupter.stops) > len(calls), "Someone else pressed Ctrl-C."
        interrupter.has_stopped.set()
        agents = {(each, each.stat().st_mtime_ns) for each in interrupter.out.glob("*/agent/*")}
        stop, new = "" if report else interrupter.stops[-1], interrupter.stored() - stored
        calls.append(SimpleNamespace(stop=stop, visits=interrupter.visits, episodes=new, agents=agents))
        stored += new
        if report:
            return report, calls


@pytest.fixture(scope="module")
def made(towns, tmp_path_factory):
    interrupter = Interrupter(out := tmp_path_factory.mktemp("improved") / "out")
    log, tasks = logging.getLogger("foreclick.improvement"), with_a_sure_pass(towns)
    with ChatServer(lambda request: reply(towns, interrupter, request)) as model:
        options = {"cycles": 1, "overrides": SETTINGS, "control": True, "model": "m", "base_url": model.url}

        def improve(**changes):
            return foreclick.improve(tasks, out, imitate=["height.*"], concurrency=1, **options | changes)

        usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        towns.on_visit = interrupter.on_visit
        log.addHandler(interrupter)
        log.setLevel(logging.INFO)
        try:
            report, calls = run_until_done(improve, interrupter)
        finally:
            del towns.on_visit
            log.removeHandler(interrupter)
            log.setLevel(logging.NOTSET)
            signal.signal(signal.SIGINT, usual)
        yield SimpleNamespace(out=out, report=report, calls=calls, model=model, improve=improve)


def test_a_stop_at_each_stage_repeats_no_episode_and_no_training(towns, made):
    trainings = (f"Training before {each}" for each in STAGES if each.startswith("testing"))
    assert {each.stop for each in made.calls} == {
        *STAGES,
        *trainings,
        "writing tasks",
        "Refitting before testing the control",
        "",
    }
    for call in made.calls:
        if call.stop != "finding tasks":  # The explorer's own visits are no episodes.
            assert call.visits == call.episodes + (call.stop in STAGES), call.stop
        assert call.agents <= made.calls[-1].agents
    asked = len(towns.requests), len(made.model.requests)
    assert made.improve() == made.report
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
        explored = [store.episode_heading(each).task for each in found["walked"]]
        assert {each.task.split for each in store.episode_headings()} == {"train"}
    assert {each.checks[0].kind for each in explored} == {"url", "exact"}


def test_the_report_has_each_cycle_the_judges_quality_and_a_curve(made, capsys):
    cycle = made.report.cycles[1]
    with StoreFolder(made.out / "store") as store:
        tried = [e for e in store.episode_headings() if e.policy.startswith("cycle 1") and e.task.template]
        # The judge approves every answer. Episodes with the same actions have one verdict.
        verdicts = {
            (e.task.id, *(step.action for step in store.trajectory(e.trajectory).steps)): (
                store.evidence(e).answer not in (None, IMPOSSIBLE),
                store.grade(e.trajectory).passed,
            )
            for e in tried
        }
    approvals = [is_approved for is_approved, has_passed in verdicts.values() if has_passed]
    passes = [has_passed for is_approved, has_passed in verdicts.values() if is_approved]
    assert approvals
    assert cycle.judge == JudgeQuality(len(verdicts), fmean(passes) if passes else None, fmean(approvals))
    assert made.report.control.tasks == 2
    assert made.report.exploration_steps > cycle.sampled.steps > 0
    [kept] = listed(made.out / "store")
    assert [each["step"] for each in read_kept(made.out / "store", kept).curve.stages["cycles"]] == [0, 1]
    print_cycles(made.report)
    assert "control" in capsys.readouterr().out
    assert foreclick.load_world_model(made.report.world_model)


def test_an_agent_that_falls_on_validation_is_not_kept(towns, made, tmp_path):
    options = {"teacher": made.out / "store", "overrides": ["walked_tasks=0", "tasks_per_site=0"]}
    foreclick.improve(towns.tasks, tmp_path, cycles=0, **options)
    with StoreFolder(tmp_path / "store") as store:  # The next cycle finds an agent that has learnt nothing.
        train_agent(store, [], tmp_path / "cycle-1/agent", SMALL_POLICY, None, [])
    report = foreclick.improve(towns.tasks, tmp_path, cycles=1, **options)
    assert [(each.is_kept, each.validation, each.success) for each in report.cycles] == [
        (True, 1, 1),
        (False, 0, 1),
    ]
    assert report.agent.endswith("cycle-0/agent")


def test_other_settings_and_other_folders_are_refused(towns, made):
    with pytest.raises(foreclick.ForeclickError, match="tries was 2, now 4"):
        made.improve(overrides=[*SETTINGS, "tries=4"])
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
