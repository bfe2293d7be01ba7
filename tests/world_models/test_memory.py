"""The memory model, really trained on the sample store."""

import asyncio
import json
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.site import Screen, sample_store, write_lines

from foreclick import ForeclickError, Split, bench_match, import_jsonl, load_world_model, predict, train_world
from foreclick.core.grammar import recorded_action
from foreclick.core.tree import without_urls
from foreclick.core.types import Context, Observation
from foreclick.world_models import memory
from foreclick.world_models.general import shipped
from foreclick.world_models.train import memory as training

HOME = Screen()
UNSEEN = Screen("Spring sale", "/sale", "Half price", typed="twine")
TYPED = HOME.after("Find", "twine")
ELEMENTS = ["Home", "Help", "Account", "Find", "Go", "Print", "Hammer"]
DIE_AT_THE_THIRD_CHECKPOINT = """
import os, signal, sys, numpy
from foreclick import train_world
from foreclick.world_models.train import memory
memory._BRANCHES_A_CHECKPOINT = 50
save, written = numpy.savez_compressed, []
def dying(stream, **arrays):
    if len(written) == 2:
        stream.write(b"half")
        stream.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    written.append(save(stream, **arrays))
numpy.savez_compressed = dying
train_world(*sys.argv[1:])
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with sample_store(tmp_path_factory.mktemp("store")) as store:
        return store.folder


@pytest.fixture(scope="module")
def folder(store, tmp_path_factory):
    train_world(store, out := tmp_path_factory.mktemp("model"))
    return out


@pytest.fixture(scope="module")
def model(folder):
    return load_world_model(folder)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture
def remembered(monkeypatch):
    """The branches that training reads, in checkpoints of 50."""
    edges, remember = [], training._remember
    monkeypatch.setattr(training, "_BRANCHES_A_CHECKPOINT", 50)
    monkeypatch.setattr(
        training, "_remember", lambda store, edge, finder: edges.append(edge) or remember(store, edge, finder)
    )
    return edges


def ask(model, screen, name, host="http://shop.test:8000", first_id=10, shown=str):
    element = screen.id_of(name, first_id)
    action = f"fill('{element}', 'solder')" if name == "Find" else f"click('{element}')"
    history = [f"fill('{screen.id_of('Find', first_id)}', '{screen.typed}')"] if screen.typed else []
    return predict(model, shown(screen.tree(host, first_id)), action, history=history)


def unchecked(model, tree, action):
    """`predict` refuses an action that does not fit the tree, and a run does not."""
    return asyncio.run(model.predict(Context("", (), Observation(tree)), recorded_action(action)))


def predictions(model, **options):
    return [ask(model, screen, name, **options) for screen in (HOME, UNSEEN) for name in ELEMENTS]


def assert_same_model(one, other):
    assert sorted(file.name for file in one.iterdir()) == sorted(file.name for file in other.iterdir())
    assert (one / "foreclick.json").read_text() == (other / "foreclick.json").read_text()
    assert predictions(load_world_model(one)) == predictions(load_world_model(other))


def test_on_held_out_states_it_beats_echo_where_the_outcome_is_not_a_link(store, folder):
    [lead] = bench_match(store, folder, judges=["lexical"]).leads
    assert lead.over == "echo"
    assert lead.not_links.low > 0.05


def test_on_held_out_states_it_says_what_is_new_and_seldom_what_is_false(store, folder):
    truth = bench_match(store, {"memory": folder, "rules": "rules"}, judges=["lexical"]).truth
    assert truth["memory"].false_plain.value < 0.05 < truth["rules"].false_plain.value
    assert truth["memory"].true_and_new.value > 0.3 > truth["rules"].true_and_new.value


def test_it_knows_what_the_page_does_not_show(model):
    assert ask(model, UNSEEN, "Help").text.startswith('Opens "Common questions" at /faq.')
    assert '"Gift vouchers"' in ask(model, UNSEEN, "Account").text


def test_it_carries_an_outcome_over_to_text_that_it_never_saw(model):
    said = ask(model, TYPED, "Go").text
    assert '"Results for twine"' in said and "at /search?q=twine." in said
    assert '"Find" set to "solder"' in ask(model, UNSEEN, "Find").text


def test_it_writes_a_few_short_sentences(model):
    for prediction in predictions(model):
        assert re.fullmatch(r"([A-Z][^.\n]+\. ?){1,6}", prediction.text)
        assert len(prediction.text) < 300


def test_it_says_when_nothing_will_change(model):
    assert "nothing changes" in ask(model, UNSEEN, "Print").text.lower()


@pytest.mark.parametrize(
    ("action", "reason"),
    [("click('999')", "no element 999"), ("dance()", "not a valid action"), ("stop('3')", "only answers")],
)
def test_an_action_that_cannot_reach_the_page_surely_changes_nothing(model, action, reason):
    prediction = unchecked(model, HOME.tree(), action)
    assert reason in prediction.text
    assert "Nothing changes" in prediction.text
    assert prediction.confidence == 1


def test_it_is_surer_of_what_it_has_seen_than_of_a_guess(model):
    guess = predict(model, "RootWebArea 'Mixer'\n\t[1] slider 'Volume'", "click('1')")
    assert 0 < guess.confidence < 0.9 < ask(model, HOME, "Help").confidence <= 1


def test_other_ids_change_no_prediction_and_another_host_only_its_evidence(model):
    assert predictions(model, first_id=7000) == predictions(model)
    here, elsewhere = (
        ask(model, HOME, "Help", host) for host in ("http://shop.test:8000", "https://b.example")
    )
    assert '"Returns and delivery"' in elsewhere.text
    assert "another or an unknown address" in elsewhere.evidence
    assert re.fullmatch(
        r"Recalled from \d+ like steps on this site, without .* link Help on /.*", here.evidence
    )
    assert {claim.source for claim in here.claims} == {"memory"}


@pytest.mark.parametrize("host", ["https://bank.example", "http://shop.test:9000"])
def test_on_another_site_it_recalls_nothing_and_answers_as_the_general_model(model, host):
    lines = [
        "link 'Help'",
        "button 'Account', expanded=False",
        "link 'Home'",
        "link 'Loans'",
        "heading 'Rates'",
    ]
    tree = f"RootWebArea 'Bank', url='{host}/'" + "".join(f"\n\t[{at}] {e}" for at, e in enumerate(lines))
    for action in ("click('0')", "click('1')"):
        said = predict(model, tree, action)
        assert said == predict("general", tree, action)
        assert said.evidence.startswith("Nothing like this is remembered")


def test_an_address_of_another_host_is_not_taken_for_this_sites(model):
    own, other = (
        predict(model, HOME.tree(), f"goto('{e}/faq')")
        for e in ("http://shop.test:8000", "https://b.example")
    )
    assert "Common questions" in own.text
    assert "Common questions" not in other.text


def test_a_folder_of_the_first_format_recalls_all_that_it_held():
    old = load_world_model(Path(__file__).with_name("memory_of_format_1"))
    assert len(old.recall.recollections) == 35
    assert '"Returns and delivery"' in ask(old, UNSEEN, "Help").text


def test_it_works_on_trees_without_any_url(model):
    def without_any(name):
        return ask(model, TYPED, name, shown=lambda tree: without_urls(tree, keep_root=False)).text

    assert "Common questions" in without_any("Help")
    assert "Results for twine" in without_any("Go")
    assert "nothing changes" in without_any("Print").lower()


@pytest.mark.parametrize("tree", ["", replace(HOME, title="\ud83d\0", heading="(a+[").tree()])
@pytest.mark.parametrize(
    "action", ["click('14')", "fill('13', '\\\\1 (')", "scroll(0, 9)", "goto('')", "go_back()"]
)
def test_odd_pages_and_actions_get_an_answer(model, tree, action):
    assert unchecked(model, tree, action).text.encode()


@pytest.mark.parametrize("tree", ["<html>", '- button "Pay" [ref=14]'])
def test_a_model_that_is_called_directly_has_no_result_on_a_tree_in_another_form(model, tree):
    for each in (model, load_world_model("rules")):
        with pytest.raises(ForeclickError, match="not in BrowserGym's or WebArena's form"):
            unchecked(each, tree, "click('14')")


def test_the_folder_needs_neither_its_store_nor_torch(tmp_path):
    sample_store(tmp_path / "store", count=30).close()
    code = f"""
import shutil, sys, foreclick
foreclick.train_world("store", "model", split=foreclick.Split("all"))
shutil.rmtree("store")
model = foreclick.load_world_model(shutil.move("model", "shipped"))
assert "Common questions" in foreclick.predict(model, {HOME.tree()!r}, "click('11')").text
assert not {{"torch", "transformers"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_a_larger_store_fits_forests_that_serve_only_beside_their_general_model(store, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_LEAST_REHEARSED", 50)
    monkeypatch.setattr(training, "_TREES", 10)
    train_world(store, tmp_path)
    fitted = load_world_model(tmp_path)
    assert fitted.rater is not None
    monkeypatch.setattr(memory, "shipped", lambda: replace(shipped(), edition="a later one"))
    later = load_world_model(tmp_path)
    assert later.rater is None
    said = [ask(each, UNSEEN, "Account") for each in (fitted, later)]
    assert all('"Gift vouchers"' in each.text for each in said)
    assert said[0].claims != said[1].claims


def test_one_decision_point_is_enough_to_train(tmp_path):
    walks = [
        {
            "goal": "",
            "steps": [{"axtree": HOME.tree(), "action": action}, {"axtree": HOME.after(name).tree()}],
        }
        for name, action in [("Help", "click('11')"), ("Account", "click('12')")]
    ]
    import_jsonl(write_lines(tmp_path / "walks.jsonl", walks), tmp_path / "store")
    train_world(tmp_path / "store", tmp_path / "model")
    assert "/faq" in ask(load_world_model(tmp_path / "model"), HOME, "Help").text


def test_after_a_kill_training_goes_on_from_its_checkpoints_to_the_same_model(
    store, folder, tmp_path, remembered
):
    killed = subprocess.run([sys.executable, "-c", DIE_AT_THE_THIRD_CHECKPOINT, store, tmp_path])
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(ForeclickError, match="no finished world model"):
        load_world_model(tmp_path)
    train_world(store, tmp_path)
    assert len(remembered) == len(load_world_model(folder).recall.recollections) - 100
    assert_same_model(tmp_path, folder)


def test_ctrl_c_keeps_the_earlier_model_and_a_damaged_checkpoint_is_redone(
    store, folder, copy, remembered, monkeypatch
):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "_fit_own_rater", interrupted)
        train_world(store, copy)
    assert predictions(load_world_model(copy)) == predictions(load_world_model(folder))
    remembered.clear()
    max(copy.glob("*/*.npz"), key=lambda file: file.stat().st_size).write_bytes(b"")
    train_world(store, copy)
    assert 0 < len(remembered) <= 50
    assert_same_model(copy, folder)


def test_training_again_replaces_the_model(store, copy):
    train_world(store, copy, split=Split("page"))
    assert len(list(copy.glob("[!.]*"))) == 2
    assert json.loads((copy / "foreclick.json").read_text())["split"]["by"] == "page"


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:-500]),
        lambda file: file.write_bytes(file.read_bytes()[:500] + bytes(99) + file.read_bytes()[599:]),
        lambda file: np.savez(file, other=np.zeros(1)),
        lambda file: np.savez(file, recollections=np.array([print], object)),
    ],
    ids=["missing", "empty", "cut short", "overwritten", "another archive", "a pickle"],
)
def test_damaged_arrays_are_named(copy, damage):
    damage(next(copy.glob("*.npz")))
    with pytest.raises(ForeclickError, match=r"memory-\w+\.npz is missing or damaged"):
        load_world_model(copy)


def test_a_damaged_card_is_named_and_training_over_it_says_what_to_do(store, copy):
    (copy / "foreclick.json").write_text('{"version": 1, "met')
    with pytest.raises(ForeclickError, match=r"foreclick\.json is damaged"):
        load_world_model(copy)
    with pytest.raises(ForeclickError, match="another `--out`, or delete"):
        train_world(store, copy)


def test_a_model_of_a_newer_format_is_neither_read_nor_overwritten(store, copy):
    (copy / "foreclick.json").write_text(card := '{"version": 99, "method": "oracle"}')
    with pytest.raises(ForeclickError, match=r"format 99.*Upgrade"):
        load_world_model(copy)
    with pytest.raises(ForeclickError):
        train_world(store, copy)
    assert (copy / "foreclick.json").read_text() == card
