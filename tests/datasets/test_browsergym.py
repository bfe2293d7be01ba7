import gzip
import json
import pickle
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from foreclick.cli import app
from foreclick.core.errors import ForeclickError
from foreclick.datasets.importers import browsergym, import_browsergym
from foreclick.store import StoreCounts, StoreFolder

NAME = "2025-01-02_03-04-05_Agent_on_openended_7"
SUMMARY = {"n_steps": 3, "cum_reward": 1.0, "err_msg": None, "terminated": True, "truncated": False}


def packed(value):
    return gzip.compress(pickle.dumps(value))


def step(number, action="click('5')", **seen):
    obs = {
        "goal": "Buy tea",
        "goal_object": None,
        "url": f"http://shop.test:8000/{number}",
        "axtree_txt": f"RootWebArea 'Page {number}'\n\t[5] link 'Next'\n\t[6] textbox 'Password'",
        "last_action_error": "TimeoutError" if number == 1 else "",
        "elapsed_time": np.asarray([1.5]),
    }
    last = number == 3
    return SimpleNamespace(
        obs=obs | seen,
        action=None if last else action,
        agent_info={} if last else SimpleNamespace(think=f"Thought {number}"),
        reward=np.float64(last),
        terminated=last,
    )


def write_episode(folder, **seen):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(4):
        (folder / f"step_{number}.pkl.gz").write_bytes(packed(step(number, **seen)))
    (folder / "summary_info.json").write_text(json.dumps(SUMMARY))
    return folder


@pytest.fixture
def episode(tmp_path):
    return write_episode(tmp_path / "study" / "agent" / NAME)


@pytest.fixture
def importing(tmp_path):
    def run():
        report = import_browsergym(tmp_path / "study", tmp_path / "store", allow_pickles=True)
        with StoreFolder(tmp_path / "store") as store:
            return SimpleNamespace(**vars(report), stored=list(store.trajectories()), edges=store.edges())

    return run


def test_an_episode_becomes_a_trajectory(episode, importing, caplog):
    done = importing()
    [walk] = done.stored
    assert (walk.site, walk.goal, walk.reward, len(done.edges)) == ("shop.test:8000", "Buy tea", 1, 3)
    second = walk.steps[1]
    assert (second.observation.url, second.observation.error) == ("http://shop.test:8000/1", "TimeoutError")
    assert (str(second.action), second.thought, walk.steps[3].action) == ("click('5')", "Thought 1", None)
    assert not caplog.messages


def test_importing_twice_or_from_a_copy_adds_nothing(episode, importing, tmp_path):
    importing()
    shutil.copytree(episode, tmp_path / "study" / NAME)
    again = importing()
    assert (again.trajectories, again.steps, again.total) == (0, 0, StoreCounts(1, 4))


@pytest.mark.parametrize("command", ["browsergym", "agentlab"])
def test_the_command_reads_pickles_only_with_the_flag(episode, tmp_path, command):
    arguments = ["import", command, str(episode), "--store", str(tmp_path / "store")]
    assert "--allow-pickles" in str(CliRunner().invoke(app, arguments).exception)
    assert not (tmp_path / "store").exists()
    done = CliRunner().invoke(app, [*arguments, "--allow-pickles", "--json"])
    assert json.loads(done.stdout)["steps"] == 4


DAMAGED = {
    "is missing": None,
    "is empty": b"",
    "not a whole gzip": packed(step(1))[:-20],
    "not a whole pickle": gzip.compress(pickle.dumps(step(1))[:-20]),
    "no binary pickle": gzip.compress(b"{}"),
    "no `obs`": packed([1]),
    "has no tree": packed(step(1, axtree_txt=None)),
    "without `nodes`": packed(step(1, axtree_txt=None, axtree_object={})),
    "`action` of the type types.SimpleNamespace": packed(step(1, SimpleNamespace())),
    "`axtree_txt` over the limit": packed(step(1, axtree_txt="x" * 5_000_001)),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_step_is_named_and_mending_it_fills_the_gap(episode, importing, cause):
    file = episode / "step_1.pkl.gz"
    file.unlink() if DAMAGED[cause] is None else file.write_bytes(DAMAGED[cause])
    done = importing()
    [damage] = done.damaged
    assert (damage.file, cause in damage.problem) == (str(file), True)
    assert (done.steps, [edge.number for edge in done.edges]) == (3, [2])
    write_episode(episode)
    assert importing().total == StoreCounts(1, 4)


def test_steps_missing_at_the_end_are_one_report(episode, importing):
    (episode / "summary_info.json").write_text(json.dumps(SUMMARY | {"n_steps": 900_000_000}))
    assert [damage.place for damage in importing().damaged] == ["steps 4 to 900000000"]


@pytest.mark.parametrize("text", ["", "null", "[" * 100_000, '{"n_steps": 3}'], ids=range(4))
def test_without_a_readable_summary_the_steps_give_the_reward(episode, importing, text):
    (episode / "summary_info.json").write_text(text)
    done = importing()
    assert (done.stored[0].reward, [damage.place for damage in done.damaged]) == (1, ["the summary"])


@pytest.mark.parametrize("killed", [False, True])
def test_a_crash_is_not_a_zero(episode, importing, caplog, killed):
    (episode / "step_3.pkl.gz").write_bytes(packed(SimpleNamespace(obs=None, reward=0)))
    summary = episode / "summary_info.json"
    summary.write_text(json.dumps({"n_steps": 3, "cum_reward": 0, "err_msg": "Down", "terminated": None}))
    if killed:
        summary.unlink()
    done = importing()
    assert (done.steps, done.stored[0].reward, done.damaged) == (3, None, [])
    assert "failed or did not finish: 1" in caplog.text


def test_an_episode_that_never_saw_a_page_gives_its_error(tmp_path, importing):
    (tmp_path / "study").mkdir()
    summary = {"n_steps": 0, "cum_reward": 0, "err_msg": "No\nbrowser"}
    (tmp_path / "study" / "summary_info.json").write_text(json.dumps(summary))
    with pytest.raises(ForeclickError, match=r"failed before it saw a page\. No browser"):
        importing()


def test_a_tree_that_was_not_kept_as_text_is_flattened(episode, importing):
    root = {"nodeId": "1", "role": {"value": "RootWebArea"}, "name": {"value": "Shop"}, "childIds": []}
    write_episode(episode, axtree_txt=None, axtree_object={"nodes": [root]})
    assert importing().stored[0].steps[0].observation.tree == "RootWebArea 'Shop'"


PARTS = ({"type": "text", "text": "Find this"}, {"type": "image_url", "image_url": {"url": "data:,"}})
CHAT = ({"role": "assistant", "message": "Hi"}, {"role": "user", "message": "Find this"})


@pytest.mark.parametrize(
    "seen",
    [
        {"goal": "Find\nWARNING: This goal cannot be converted to a text-only goal format."},
        {"goal_object": PARTS},
        {"goal": "", "goal_object": (), "chat_messages": CHAT},
    ],
)
def test_the_goal_is_found_wherever_it_was_kept(episode, importing, seen):
    write_episode(episode, **seen)
    (episode / "goal_object.pkl.gz").write_bytes(packed(PARTS))
    assert importing().stored[0].goal == "Find this"


@pytest.mark.parametrize(
    ("task", "url", "site"),
    [
        ("renamed", "file:///data/html/miniwob/click-test.html", "miniwob"),
        ("A_on_webarena.12_3", "http://host.test:8023/", "gitlab"),
        ("A_on_workarena.servicenow.sort_3", "https://dev1.test/", "workarena"),
        ("A_on_openended_3", "http://localhost:3000/", "localhost:3000"),
        ("A_on_openended_3", "about:blank", "unknown"),
    ],
)
def test_the_site(tmp_path, importing, task, url, site):
    write_episode(tmp_path / "study" / task, url=url)
    assert importing().stored[0].site == site


def test_several_actions_in_a_step_make_no_transition_and_keep_no_password(episode, importing, caplog):
    (episode / "step_0.pkl.gz").write_bytes(packed(step(0, "fill('6', 'hunter2!')\nclick('5')")))
    (episode / "step_1.pkl.gz").write_bytes(packed(step(1, "# not click('6')\nclick('5')")))
    (episode / "step_2.pkl.gz").write_bytes(packed(step(2, "fill('5', \"hunter2! click('6')\")")))
    done = importing()
    first, second, *_ = done.stored[0].steps
    assert (first.action.reaches_page, str(second.action)) == (False, "click('5')")
    assert [edge.number for edge in done.edges] == [1, 2]
    assert "hunter2" not in repr(done.stored)
    assert caplog.messages == ["Steps with several actions: 1. They are kept, but make no transition."]


def test_an_attempt_that_a_relaunch_replaced_is_skipped_unless_named(episode, importing, tmp_path, caplog):
    old = write_episode(episode.with_name("_old"))
    assert importing().trajectories == 1
    assert str(old) in caplog.text
    assert import_browsergym(old, tmp_path / "store", allow_pickles=True).trajectories == 1


def test_an_episode_is_cut_at_its_limit(episode, importing, monkeypatch):
    monkeypatch.setattr(browsergym, "MAX_EPISODE_CHARS", 300)
    done = importing()
    assert (done.steps, [damage.place for damage in done.damaged]) == (2, ["step 2 and all after it"])


def test_a_wrong_folder_is_explained(tmp_path):
    (tmp_path / "runs.zip").touch()
    for name, cause in {"runs.zip": "is a file", "nowhere": "does not exist", "": "holds no episode"}.items():
        with pytest.raises(ForeclickError, match=cause):
            import_browsergym(tmp_path / name, tmp_path / "store", allow_pickles=True)
