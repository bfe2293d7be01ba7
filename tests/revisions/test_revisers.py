"""Revisions on a site that is no part of the arena: order, strategies, model judges and drafts."""

import json
import re

import pytest
from support.chat_server import ChatServer
from support.revised import dynarev_file, shop_with_tents
from support.web import Web

import foreclick
from foreclick.revisions.writer import is_spelled_out
from foreclick.store import StoreFolder
from foreclick.suites.files import read_tasks

pytestmark = pytest.mark.usefixtures("with_kept_chromium")


class Scripted:
    """Opens the links in turn, and then answers as often as it takes."""

    def __init__(self, *links):
        self.links, self.shown = list(links), []

    async def act(self, context):
        self.shown.append(context)
        if not self.links:
            return "stop('Done.')"
        [link] = re.findall(rf"\[(\w+)\] link '{self.links.pop(0)}'", context.observation.tree)
        return f"click('{link}')"


@pytest.fixture
def web(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Web() as server:
        yield shop_with_tents(server)


def shows(word):
    return [{"kind": "page", "shows": [word]}]


def changed(web, **fields):
    return {
        "id": "tent",
        "goal": "Open the green tent.",
        "start": [f"{web.url}/"],
        "revisions": [{"type": "override", "text": "Make it red.", "when": {"checks": shows("Olive")}}],
        "constraints": [
            {"text": "It is green.", "until": 1, "checks": shows("Olive")},
            {"text": "It is red.", "round": 1, "checks": shows("Crimson")},
        ],
    } | fields


def saved(folder, *rows):
    (file := folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return file


def turns():
    with StoreFolder("S") as store:
        return [(turn.step, turn.is_forced) for each in store.trajectories() for turn in each.turns]


def test_only_the_first_unfired_milestone_is_checked_and_one_fires_at_a_step(web):
    revisions = [
        {"type": "override", "text": word, "when": {"checks": shows(word)}}
        for word in ("Olive", "Olive", "Pitches")
    ]
    task = foreclick.Task(**changed(web, revisions=revisions))
    foreclick.run([task], "S", policy=Scripted("Tents", "Green", "Green", "Tents", "Red"))
    assert turns() == [(2, False), (3, False), (4, False)]


def test_an_early_answer_is_withheld_and_fires_the_next_revision(web):
    report = foreclick.run([foreclick.Task(**changed(web))], "S", policy=(policy := Scripted()))
    assert turns() == [(1, True)]
    assert "was not sent" in policy.shown[1].observation.error
    assert (report.score, report.revisions.forced, report.effort.steps) == (0, 1, 2)


def test_an_answer_at_the_last_step_does_not_end_a_task_with_revisions_left(web):
    report = foreclick.run([foreclick.Task(**changed(web, max_steps=2))], "S", policy=Scripted("Red"))
    assert (report.score, report.revisions.unfired) == (0, 1)


@pytest.mark.parametrize(
    ("strategy", "is_rewritten", "remembered", "path"),
    [
        ("baseline", False, 2, "/green"),
        ("rewrite", True, 2, "/green"),
        ("clear", False, 0, "/green"),
        ("clear-rewrite", True, 0, "/green"),
        ("reset", False, 0, "/"),
        ("reset-rewrite", True, 0, "/"),
        ("rewind", False, 1, "/tents"),
    ],
)
def test_what_a_strategy_leaves_the_agent(web, strategy, is_rewritten, remembered, path):
    policy, task = Scripted("Tents", "Green", "Red"), foreclick.Task(**changed(web))
    with ChatServer(["<instruction>Open the red tent.</instruction> <action>2</action>"]) as writer:
        report = foreclick.run([task], "S", policy=policy, strategy=strategy, model="m", base_url=writer.url)
    after = policy.shown[2]
    said = "Open the red tent." if is_rewritten else "Open the green tent.\nUpdate: Make it red."
    assert (after.goal, len(after.history), after.observation.url) == (said, remembered, web.url + path)
    assert (report.score, report.effort.steps) == (1, 4)
    assert foreclick.score("S") == report
    assert [each.same_end for each in foreclick.replay("S").episodes] == [True]


def judge(request):
    """Reads the pages in the prompt, as a model would. Every update counts as taken up."""
    pages = " ".join(re.findall(r"<page>(.*?)</page>", request.text, re.DOTALL))
    claim = re.findall(r"<(?:milestone|constraint|condition|update)>\n(.*?)\n", request.text)[-1]
    is_true = "<update>" in request.text or re.findall(r'"(.+)"', claim)[0] in pages
    return f"I looked. <verdict>{'yes' if is_true else 'no'}</verdict>"


@pytest.mark.parametrize(("last", "score"), [("Red", 1), ("Tents", 1 / 2)])
def test_a_task_in_dynarevs_format_is_judged_by_a_model_throughout(web, tmp_path, last, score):
    with ChatServer(judge) as server:
        policy = Scripted("Tents", "Green", last)
        report = foreclick.run(
            dynarev_file(web, tmp_path), "S", policy=policy, model="m", base_url=server.url
        )
    assert turns() == [(1, False)]
    assert (report.score, report.revisions.wra.value, report.unscored) == (score, 1, 0)


def test_a_judge_that_cannot_be_read_leaves_the_episode_unscored(web, tmp_path):
    with ChatServer(["Perhaps."]) as server:
        file = dynarev_file(web, tmp_path)
        report = foreclick.run(file, "S", policy=Scripted(), model="m", base_url=server.url)
    assert (report.score, report.unscored) == (None, 1)


def test_a_model_drafts_revisions_that_keep_the_tasks_own_checks(web, tmp_path):
    plain = {"goal": "Open the red tent.", "start": f"{web.url}/", "checks": shows("Crimson")}
    file = saved(tmp_path, {"id": "one", **plain}, {"id": "two", **plain, "goal": "Show the red tent."})
    draft = {
        "goal": "Open a tent.",
        "revisions": [{"type": "additive", "text": "The red one.", "when": 'The page says "Pitches".'}],
        "constraints": [{"text": 'It is "Crimson".', "round": 1}],
    }
    good = f"<draft>{json.dumps(draft)}</draft>"
    for replies, failed in ((["{}", good, "Sorry."], ["two"]), ([good], [])):
        with ChatServer(replies) as writer:
            report = foreclick.draft_revisions(
                file, "out.jsonl", type="additive", model="m", base_url=writer.url
            )
        assert (report.drafted, list(report.failed)) == (2 - len(failed), failed)
    assert len(writer.requests) == 1
    with ChatServer(judge) as server:
        policy = Scripted("Tents", "Red", "Green")
        report = foreclick.run("out.jsonl", "S", policy=policy, only="one", model="m", base_url=server.url)
    assert report.score == 1 / 2  # The judge saw the red tent, but the exact check wants it open.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"constraints": []}, "`constraints`"),
        ({"constraints": [{"text": "Red.", "round": 2}]}, "constraints.0.*rounds go from 0 to 1"),
        ({"constraints": [{"text": "Red.", "branch": "default"}]}, "conditional_override"),
        ({"revisions": [{"type": "swap", "text": "Red.", "when": "Now."}]}, "revisions.0.type"),
        ({"revisions": [{"type": "override", "text": "Red.", "when": " "}]}, "write a sentence"),
    ],
)
def test_a_task_that_cannot_work_is_refused_with_its_row(web, tmp_path, change, message):
    with pytest.raises(foreclick.ForeclickError, match=f"tasks.jsonl.* 2.*{message}"):
        read_tasks(saved(tmp_path, changed(web, id="good"), changed(web, **change)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"default_constraint_ids": [2]', '"default_constraint_id": "2"', None),
        ('"inject_revision_id": "r1"', '"inject_revision_id": "R1"', None),
        ('"default_constraint_ids": [2]', '"default_constraint_ids": [7]', "names '7'"),
        ('"inject_revision_id": "r1"', '"inject_revision_id": "r2"', "no milestone has"),
        ('"revision_id": "r1"', '"revision_id": "i0"', "used twice"),
        ('"conditional_override"', '"override"', "`branch_policy`"),
    ],
)
def test_dynarevs_ids_are_read_in_any_spelling_and_must_lead_somewhere(web, tmp_path, old, new, message):
    clean = read_tasks(file := dynarev_file(web, tmp_path))
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    if not message:
        assert read_tasks(file) == clean
        return
    with pytest.raises(foreclick.ForeclickError, match=message):
        read_tasks(file)


def test_a_goal_that_its_constraints_do_not_spell_out_is_not_rewritten_from_them(web):
    task = changed(web)
    for each in task["constraints"]:
        each["values"] = {"colour": each["text"]}
    assert is_spelled_out(foreclick.Task(**task))
    assert not is_spelled_out(foreclick.Task(**task, checks=shows("Tent")))
