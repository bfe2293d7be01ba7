"""An import reads a step as it was meant, or says that it cannot."""

import json

import pytest

from foreclick import import_go_browse, import_jsonl
from foreclick.datasets.graph import decision_points
from foreclick.store import StoreFolder

FORM = "RootWebArea 'Log in'\n\t[3] textbox 'Password'\n\t[4] button 'Go'"


def plain(number, tree, action):
    return [{"steps": [{"axtree": tree, "action": action}, {"axtree": f"RootWebArea 'Page {number}'"}]}]


def go_browse(number, tree, action):
    steps = enumerate([(tree, action), (f"RootWebArea 'Page {number}'", "stop()")])
    return [
        {
            "step_idx": 2 * number + at,
            "step_number": at,
            "step_data": {"goal": "Go", "axtree_txt": seen, "action": text},
        }
        for at, (seen, text) in steps
    ]


@pytest.fixture(params=[(plain, import_jsonl), (go_browse, import_go_browse)], ids=["jsonl", "go-browse"])
def importing(request, tmp_path):
    rows_of, run_import = request.param

    def run(*steps):
        rows = [row for number, step in enumerate(steps) for row in rows_of(number, *step)]
        (file := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        report = run_import(file, tmp_path / "store")
        with StoreFolder(tmp_path / "store") as store:
            return report, list(store.trajectories()), store.edges()

    return run


@pytest.mark.parametrize("between", ["\n", "; "])
def test_several_actions_are_kept_whole_and_counted_but_make_no_transition(importing, caplog, between):
    _, [stored], edges = importing((FORM, f"fill('3', 'hunter22'){between}click('4')"))
    assert (str(stored.steps[0].action), edges) == (f"fill('3', '••••••••'){between}click('4')", [])
    assert caplog.messages == ["Steps with several actions: 1. They are kept, but make no transition."]


@pytest.mark.parametrize(
    "tree",
    ['- link "Cart" [ref=7]\n- link "Help" [ref=8]', "[7]<a>Cart</a>\n[8]<a>Help</a>", FORM],
    ids=["aria snapshot", "browser-use", "unknown ids"],
)
def test_clicks_on_two_elements_are_two_actions(importing, tree):
    report, _, edges = importing((tree, "click('7')"), (tree, "click('8')"))
    assert (report.damaged, len(decision_points(edges))) == ([], 1)


@pytest.mark.parametrize("tree", ["", "<button id=7>Pay</button>", "Pay now", "[7] Pay now\n[8] link 'Help'"])
def test_a_step_on_a_tree_that_is_not_understood_is_damage(importing, tree):
    report, _, edges = importing((FORM, "click('4')"), (tree, "click('7')"))
    [damage] = report.damaged
    assert "The forms that are read" in damage.problem
    assert len(edges) == 1


@pytest.mark.parametrize(
    "tree",
    ['- textbox "Password" [ref=7]: hunter22', "[7]<input type=password name=word value=hunter22 />"],
)
def test_a_password_in_another_form_is_masked(importing, tree):
    assert "hunter22" not in repr(importing((tree, "fill('7', 'hunter22')"))[1])
