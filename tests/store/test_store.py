import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from support.site import Screen

from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.types import (
    Candidate,
    Cost,
    Decision,
    Observation,
    Prediction,
    Ranking,
    Step,
    Trajectory,
    Turn,
)
from foreclick.store import StoreCounts, StoreFolder
from foreclick.store.schema import FILE_NAME, LATER_TABLES, VERSION


def path_through(*actions, name="walk"):
    steps = (
        Step(number, Observation(Screen(f"Page {number}").tree()), action and recorded_action(action))
        for number, action in enumerate([*actions, None])
    )
    return Trajectory(name, "shop", "Look around", tuple(steps), 1.0)


@pytest.fixture
def store(tmp_path):
    with StoreFolder(tmp_path, create=True) as opened:
        yield opened


def test_a_trajectory_comes_back_as_it_went_in(store):
    first = Step(0, Observation("café 🙂", "http://a.test/", "Timeout"), recorded_action("oops"), "Hm")
    trajectories = [path_through("fill('13', 'a\\nb')"), Trajectory("other", "a.test", "", (first,))]
    assert store.add(trajectories) == StoreCounts(2, 3)
    with StoreFolder(store.folder) as reopened:
        assert list(reopened.trajectories()) == trajectories


def test_why_each_wait_ended_belongs_to_the_step_and_not_to_the_tree(store):
    reasons = ["quiet after navigation", "capped: requests", ""]
    steps = tuple(
        Step(number, Observation(Screen().tree(), settled=reason), recorded_action("click('15')"))
        for number, reason in enumerate(reasons)
    )
    store.add([Trajectory("walk", "shop", "", steps)])
    assert [each.steps for each in store.trajectories()] == [steps]
    transitions = map(store.transition, sorted(store.edges()))
    assert [[each.before.settled, each.after.settled] for each in transitions] == [reasons[:2], reasons[1:]]


def test_trajectories_are_picked_by_the_start_of_their_name(store):
    store.add([path_through(name=name) for name in ("a%/2", "ab/1", "a%/1")])
    assert [each.name for each in store.trajectories("a%/")] == ["a%/2", "a%/1"]


@pytest.mark.parametrize("name", ["walk", ""])
def test_adding_twice_adds_nothing_but_another_path_of_the_same_name_is_kept(store, name):
    store.add([path_through("click('11')", name=name)])
    assert store.add([path_through("click('11')", name=name)]) == StoreCounts(0, 0)
    assert store.add([path_through("click('12')", name=name)]) == StoreCounts(1, 2)


def test_no_transition_spans_a_gap_until_the_lost_step_arrives(store):
    whole = path_through("click('11')", "click('12')", "click('13')")
    store.add([replace(whole, steps=(whole.steps[0], *whole.steps[2:]))])
    assert [edge.number for edge in store.edges()] == [2]
    assert store.add([whole]) == StoreCounts(0, 1)
    assert sorted(edge.number for edge in store.edges()) == [0, 1, 2]


def test_answers_and_invalid_actions_are_history_but_no_edges(store):
    whole = path_through("stop('done')", "oops", "click('11')")
    store.add([whole])
    [transition] = map(store.transition, store.edges())
    assert list(map(str, transition.context.history)) == ["stop('done')", "oops"]
    assert (transition.before, transition.after) == tuple(step.observation for step in whole.steps[2:])


def test_a_batch_is_stored_whole_or_not_at_all(store):
    def interrupted():
        yield path_through("click('11')")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.add(interrupted())
    assert store.counts() == StoreCounts(0, 0)
    assert store.add([path_through("click('11')")]) == StoreCounts(1, 2)


def test_half_an_emoji_is_stored(store):
    step = Step(0, Observation("RootWebArea 'a\ud83d'"), recorded_action("b\ud83d"), "c\ud83d")
    store.add([Trajectory("", "shop", "d\ud83d", (step,))])
    [stored] = store.trajectories()
    assert (stored.goal, stored.steps[0].observation.tree) == ("d?", "RootWebArea 'a?'")


@pytest.mark.parametrize("create", [False, True])
def test_a_newer_format_is_refused(store, create):
    with closing(sqlite3.connect(store.folder / FILE_NAME)) as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")
    with pytest.raises(ForeclickError, match=f"format {VERSION + 1}.*Upgrade Foreclick"):
        StoreFolder(store.folder, create=create)


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("damage", [lambda content: content[:5000], lambda content: b"Not a database" * 99])
def test_a_damaged_file_is_named_and_left_as_it_is(store, damage, create):
    store.add([path_through("click('11')")])
    store.close()
    file = store.folder / FILE_NAME
    file.write_bytes(damaged := damage(file.read_bytes()))
    with pytest.raises(ForeclickError, match=r"store\.sqlite is damaged.*Restore"):
        StoreFolder(store.folder, create=create).edges()
    assert file.read_bytes() == damaged


def test_reading_never_makes_a_store(tmp_path):
    with pytest.raises(ForeclickError, match=r"is not a store.*foreclick import"):
        StoreFolder(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def signing_in(password, label="Password"):
    form = f"RootWebArea 'Sign in'\n\t[1] textbox '{label}'"
    filled = Observation(f"{form} value={password!r}", f"http://a.test/?p={password}", f"{password} is wrong")
    steps = (
        Step(0, Observation(form), recorded_action(f"fill('1', {password!r})"), f"I type {password}"),
        Step(1, filled, recorded_action(f"stop({password!r})")),
    )
    return Trajectory("", "shop", f"Sign in with {password}", steps)


def test_a_typed_password_is_masked_wherever_it_shows(store):
    store.add([signing_in("hunter2-xyz")])
    [stored] = store.trajectories()
    assert stored.steps[0].action.text == "•" * 11
    assert "hunter2" not in repr(stored)
    assert not any(b"hunter2" in file.read_bytes() for file in store.folder.rglob("*") if file.is_file())


def test_a_short_password_is_masked_where_it_was_typed_and_spares_the_page(store):
    store.add([signing_in("in")])
    [stored] = store.trajectories()
    assert str(stored.steps[0].action) == "fill('1', '••')"
    assert stored.steps[1].observation.parsed.title == "Sign in"


def test_other_fields_are_not_masked(store):
    store.add([signing_in("hunter2-xyz", label="Nickname")])
    assert "•" not in repr(list(store.trajectories()))


@pytest.mark.parametrize(
    ("version", "lacks"), [(1, LATER_TABLES), (2, ("turns", "autopsies")), (3, list(LATER_TABLES)[-5:])]
)
def test_a_store_of_an_earlier_format_is_read_as_it_is_and_upgraded_by_a_writer(store, version, lacks):
    old = path_through("click('15')")
    store.add([old])
    with closing(sqlite3.connect(store.folder / FILE_NAME, isolation_level=None)) as db:
        db.executescript(
            "".join(f"DROP TABLE {name};" for name in lacks) + f"PRAGMA user_version = {version}"
        )
        with StoreFolder(store.folder) as reader:
            assert list(reader.trajectories()) == [old]
        assert db.execute("PRAGMA user_version").fetchone() == (version,)

    candidates = (Candidate(old.steps[0].action, "Hm", Prediction("Opens \ud83d", 0.5), 0.9),)
    decision = Decision(
        candidates, 0, Ranking((1.0,), ("A",)), {"policy": Cost(7, 3)}, "", (None,), ("Opens",)
    )
    new = replace(
        old, name="new", steps=(replace(old.steps[0], decision=decision),), turns=(Turn(0, "Now this"),)
    )
    with StoreFolder(store.folder, create=True) as writer:
        writer.add([new])
    with StoreFolder(store.folder) as reader:
        assert list(reader.trajectories()) == [old, new]
