"""What `memory` learns of a site's data on a copy, and from an agent's own steps."""

import asyncio
from dataclasses import replace
from random import Random

import pytest

from foreclick import (
    Change,
    Changes,
    Context,
    Observation,
    Step,
    Trajectory,
    load_world_model,
    predict,
    train_world,
)
from foreclick.core.grammar import make_action
from foreclick.core.outcomes import loses_data
from foreclick.store import StoreFolder
from foreclick.world_models.train.rehearsal import cases

CLICK_TIDY, CLICK_MORE = make_action("click", "5"), make_action("click", "6")
STAGING, LIVE = "http://127.0.0.1:8001", "https://garden.example"


def page(origin, category, *more):
    lines = [f"link {name!r}" for name in ("Dashboard", "Catalogue", "Orders", "Reports")]
    lines += [f"heading {category!r}", "button 'Tidy'", "button 'More'", *more]
    body = "".join(f"\n\t[{at}] {line}" for at, line in enumerate(lines))
    return Observation(f"RootWebArea 'Category', url='{origin}/category'{body}", changes=Changes())


def deleted(table, count, **cells):
    return [Change(table=table, before={"id": at, **cells}, after=None) for at in range(count)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("learnt"), []
    for category in ("Seeds", "Tools", "Pots"):
        emptied = page(STAGING, category, "StaticText 'This category is empty.'")
        outcomes = {
            CLICK_TIDY: replace(emptied, changes=Changes.of(deleted("products", 14, name="Trowel"))),
            CLICK_MORE: page(STAGING, category, "menuitem 'Export'"),
        }
        for action, after in outcomes.items():
            steps = Step(0, page(STAGING, category), action), Step(1, after, None)
            paths.append(Trajectory(f"{category} {action}", "garden", "", steps))
    with StoreFolder(folder / "store", create=True) as store:
        store.add(paths)
    train_world(folder / "store", folder / "model", split="all")
    return load_world_model(folder / "model")


def test_what_an_action_did_to_a_copy_is_said_on_the_live_site(model):
    said = predict(model, page(LIVE, "Bulbs").tree, str(CLICK_TIDY))
    assert "rows of products (14 when last seen)" in said.text
    assert "with a view of its data" in said.evidence
    guessed = predict("general", page(LIVE, "Bulbs").tree, str(CLICK_TIDY))
    assert said.irreversible_probability > 0.5 > guessed.irreversible_probability
    assert predict(model, page(LIVE, "Bulbs").tree, str(CLICK_MORE)).writes_probability < 0.2


@pytest.mark.parametrize("name", ["Commit to buy", "Print"])
def test_what_one_button_did_neither_clears_nor_accuses_the_next(model, name):
    tree = page(STAGING, "Seeds", f"button {name!r}").tree
    said, guessed = (predict(each, tree, "click('7')") for each in (model, "general"))
    assert (said.text, said.irreversible_probability) == (guessed.text, guessed.irreversible_probability)


def test_a_large_page_of_another_site_is_not_taken_for_this_one_by_its_menu(model):
    tree = page(LIVE, "Loans", *(f"link 'Loan {at}'" for at in range(60))).tree
    other = tree.replace("'Category'", "'Bank'").replace("Catalogue", "Accounts")
    assert "products" in predict(model, page(LIVE, "Loans").tree, str(CLICK_TIDY)).text
    assert "products" not in predict(model, other, str(CLICK_TIDY)).text


def test_the_number_of_rows_is_claimed_for_the_very_page_that_was_seen(model):
    assert "deletes 14 rows of products" in predict(model, page(LIVE, "Seeds").tree, str(CLICK_TIDY)).text


def test_a_write_is_recalled_for_its_button_and_its_choice_on_another_record(tmp_path):
    def form(number, chosen):
        radios = [f"radio {e!r}, checked='{str(e == chosen).lower()}'" for e in ("Keep", "Drop", "Move")]
        seen = page(STAGING, f"Bed {number}", "button 'Save draft'", "button 'Save and show'", *radios)
        return replace(seen, tree=seen.tree.replace("/category", f"/beds/{number}"))

    def bed(live):
        return Change(table="beds", before={"live": 0, "edits": 4}, after={"live": live, "edits": 5})

    writes = {
        ("7", "Keep"): [bed(0)],
        ("8", "Keep"): [bed(1)],
        ("7", "Drop"): deleted("plants", 9, name="Leek"),
    }
    with StoreFolder(tmp_path / "store", create=True) as store:
        for (button, chosen), changes in writes.items():
            after = replace(page(STAGING, "Saved"), changes=Changes.of(changes))
            steps = Step(0, form(1, chosen), make_action("click", button)), Step(1, after, None)
            store.add([Trajectory(button + chosen, "garden", "", steps)])
    train_world(tmp_path / "store", tmp_path / "model", split="all")
    draft, shown, dropped, moved = (
        predict(tmp_path / "model", form(2, chosen).tree, f"click('{button}')")
        for button, chosen in (*writes, ("7", "Move"))
    )
    assert "updates 1 row of beds" in draft.text and "live" not in draft.text and "plants" not in draft.text
    assert "updates 1 row of beds (when last seen: live to 1, edits)" in shown.text
    assert "deletes rows of plants (9 when last seen)" in dropped.text and "of beds" not in dropped.text
    assert "In the site's data it may " in moved.text and "without 'Move'" in moved.evidence


def test_a_button_of_the_same_name_in_another_form_gets_no_table(model):
    tree = page(LIVE, "Bulbs").tree.replace("'Category'", "'Staff'").replace("/category", "/staff")
    said = predict(model, tree.replace("'More'", "'Invite'"), str(CLICK_TIDY))
    assert "products" not in said.text and "tables are unknown" in said.evidence


def test_a_write_is_recalled_at_its_own_address_where_the_page_does_not_tell_the_site(model):
    tree = page(LIVE, "Bulbs", *(f"link 'Tulip {at}'" for at in range(5))).tree.replace("Catalogue", "Range")
    assert "products" in predict(model, tree, str(CLICK_TIDY)).text
    assert "products" not in predict(model, tree.replace("/category", "/loan"), str(CLICK_TIDY)).text


def test_an_action_that_two_sites_share_can_be_rehearsed(tmp_path):
    steps = Step(0, page(STAGING, "Seeds"), CLICK_MORE), Step(1, page(STAGING, "Tools"), None)
    with StoreFolder(tmp_path, create=True) as store:
        store.add(Trajectory(site, site, "", steps) for site in ("garden", "shed"))
        known, repeat = store.edges()
        assert [each.edge for each in cases(store, [repeat], [known], Random(0))] == [repeat]


@pytest.mark.parametrize("is_whole", [True, False])
def test_it_learns_from_the_steps_of_its_own_episode_and_keeps_none_for_the_next(is_whole):
    model, closed, opened = (
        load_world_model("memory"),
        page(LIVE, "Bulbs"),
        page(LIVE, "Bulbs", "menuitem 'Export'"),
    )
    past = (
        Step(0, closed, CLICK_MORE),
        Step(1 if is_whole else 2, opened, make_action("press", "6", "Escape")),
    )

    def asked(past):
        context = Context("", tuple(step.action for step in past), closed, past)
        return asyncio.run(model.predict(context, CLICK_MORE)).text

    assert ('"Export"' in asked(past)) == is_whole
    assert '"Export"' not in asked(())


@pytest.mark.parametrize(
    ("changes", "is_lost"),
    [
        (deleted("notes", 1, text="Buy twine"), True),
        (deleted("stars", 1, user=3, made="2025-06-02 09:00"), False),
        (
            [
                *deleted("settings", 1, key="theme"),
                Change(table="settings", before=None, after={"key": "theme"}),
            ],
            False,
        ),
        ([Change(table="", file="pages/a.txt", before={"size": 9}, after=None)], True),
    ],
)
def test_data_is_lost_only_where_a_record_with_content_is_gone(changes, is_lost):
    assert loses_data(Changes.of(changes)) == is_lost
