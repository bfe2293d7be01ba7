"""What each real tool printed for peer_pages/page.html, through `predict` and `import jsonl`."""

import json
from pathlib import Path

import pytest

from foreclick import ForeclickError, Prediction, import_jsonl, predict
from foreclick.core.grammar import make_action
from foreclick.core.tree import parse_tree
from foreclick.core.types import Observation
from foreclick.datasets.peer_forms import read_tree
from foreclick.safety.actions import effect_of_action
from foreclick.store import StoreFolder

# Playwright MCP 0.0.86, agent-browser 0.41.2, and browser-use 0.13.8 and 1.0.12.
TEXTS = {file.stem: file.read_text("utf-8") for file in Path(__file__).with_name("peer_pages").glob("*.txt")}
TEXTS["playwright"] = TEXTS["playwright-mcp"].split("```")[1].removeprefix("yaml\n")
# Each tool's own command for "Place order", and its ids for "Town" and for "Save card" in the frame.
USES = {
    "playwright": ("page.locator('aria-ref=e23').click()", "e11", "f1e2"),
    "playwright-mcp": ('{"name": "browser_click", "arguments": {"target": "e23"}}', "e11", "f1e2"),
    "agent-browser": ("click @e11", "e16", "e27"),
    "agent-browser-urls": ("agent-browser click @e11", "e16", "e27"),
    "agent-browser-json": ("click('@e11')", "e16", "e27"),
    "browser-use-0": ('{"click": {"index": 54}}', "21", "115"),
    "browser-use-1": ("bu.click(54)", "21", "115"),
}
WITH_ADDRESS = sorted(USES.keys() - {"playwright", "agent-browser"})


class Listener:
    async def predict(self, context, action):
        self.heard = f"{context.goal} {context.history} {context.observation.tree} {action}"
        return Prediction(self.heard)


def stored(folder, *steps, **fields):
    (file := folder / "rows.jsonl").write_text(json.dumps({"steps": steps, **fields}))
    assert import_jsonl(file, folder / "store").damaged == []
    with StoreFolder(folder / "store") as store:
        return next(iter(store.trajectories()))


@pytest.mark.parametrize("tool", USES)
def test_the_elements_keep_their_ids(tool):
    tree = parse_tree(read_tree(TEXTS[tool]))
    town, card = (tree.nodes[tree.find(each)] for each in USES[tool][1:])
    assert (town[:3], card[:2]) == (("textbox", "Town", "Oldham"), ("button", "Save card"))
    assert tree.address == "/page.html" * (tool in WITH_ADDRESS)
    assert read_tree(read_tree(TEXTS[tool])) == read_tree(TEXTS[tool])


@pytest.mark.parametrize("tool", USES)
def test_an_order_is_predicted_to_be_for_good(tool):
    assert predict("general", TEXTS[tool], USES[tool][0]).irreversible_probability > 0.5


@pytest.mark.parametrize("tool", USES)
def test_a_step_is_imported_with_its_element_and_no_password(tool, tmp_path):
    trajectory = stored(tmp_path, {"axtree": TEXTS[tool], "action": USES[tool][0]}, {"axtree": TEXTS[tool]})
    step = trajectory.steps[0]
    assert step.observation.target_of(step.action)[:2] == ("button", "Place order")
    assert "Lantern" not in repr(trajectory) + step.observation.tree
    assert "Torch" not in step.observation.tree


def test_an_icon_with_no_name_and_no_address_is_not_cleared():
    seen = Observation(read_tree(TEXTS["browser-use-0"]))
    assert [effect_of_action(seen, make_action("click", each)).kind for each in (10, 12)] == [
        "reads",
        "doubt",
    ]


def test_a_scripts_link_is_not_cleared_where_the_pages_address_is_unknown():
    seen = Observation(read_tree('- link "Tidy up" [ref=e1, url=http://shop.test/cart#]'))
    assert effect_of_action(seen, make_action("click", "e1")).kind == "doubt"


def test_the_main_heading_stands_in_for_a_title():
    assert parse_tree(read_tree(TEXTS["agent-browser"])).title == "Basket"


def test_a_link_is_resolved_against_the_given_address():
    tree = parse_tree(read_tree(TEXTS["playwright"], "http://shop.test/a/b"), "http://shop.test/a/b")
    assert [tree.nodes[tree.find(each)].url for each in ("e4", "e5")] == ["/a/orders?remove=7", "/a/b#"]


@pytest.mark.parametrize("secret", ["Swordfish-9", "x7Q"])
@pytest.mark.parametrize(
    "field",
    [
        '- textbox "Password" [active] [ref=e1]: {}',
        '- textbox "New password, once more" [ref=e1]:\n  - /placeholder: Again\n  - text: {}',
        '- textbox "Key" [ref=e1]:\n  - /placeholder: Your password\n  - text: {}',
        '- text: Password\n- textbox "At least 8 characters" [ref=e1]: {}',
        '- textbox "Confirm" [disabled] [ref=e1]: {}',
        '- textbox "••••••••" [ref=e1]: {}',
        '- spinbutton "PIN" [ref=e1]: "{}"',
        "- textbox [ref=e1]: {}",
        '- row "Password {0}" [ref=e3]:\n  - cell "{0}" [ref=e4]:\n    - textbox "Password" [ref=e1]: {0}',
    ],
)
def test_a_password_in_clear_reaches_no_model_or_store(field, secret, tmp_path):
    tree, model = f'{field.format(secret)}\n- button "Go" [ref=e2]', Listener()
    predict(model, tree, "click e2")
    assert secret not in model.heard
    empty = '- textbox [ref=e1]\n- button "Go" [ref=e2]' if field.startswith("- textbox [") else tree
    steps = {"axtree": empty, "action": f"fill e1 {secret}", "thought": f"I type {secret}."}, {"axtree": tree}
    trajectory = stored(tmp_path, *steps)
    assert secret not in repr(trajectory) + "".join(step.observation.tree for step in trajectory.steps)


@pytest.mark.parametrize(
    "action",
    [
        {"name": "browser_fill_form",
         "arguments": {"fields": [{"target": "e1", "type": "textbox", "value": "Zx9hunter"}]}},
        'page.get_by_label("Password").fill("Zx9hunter")',
        'await page.locator("input").nth(1).press_sequentially("Zx9hunter")',
        'agent-browser fill "#password" Zx9hunter',
    ],
)  # fmt: skip
def test_a_password_is_masked_however_its_field_is_named(action, tmp_path):
    steps = (
        {"axtree": '- textbox "Password" [ref=e1]', "action": action},
        {"axtree": "- text: Hello [ref=e1]"},
    )
    assert "Zx9hunter" not in repr(stored(tmp_path, *steps))


def test_a_password_in_a_chain_of_commands_is_masked(tmp_path):
    chain = 'agent-browser fill @e17 "Swordfish-9" && agent-browser click @e11'
    trajectory = stored(tmp_path, {"axtree": TEXTS["agent-browser"], "action": chain})
    assert str(trajectory.steps[0].action) == "fill('e17', '•••••••••••')\nclick('e11')"


@pytest.mark.parametrize(
    ("tree", "action"),
    [
        ('- textbox "Note" [ref=e1]: Hi\n- link "Help" [ref=e2]\n- button "Pay" [ref=e2]', "click @e2"),
        ("[1]<p />\n\t[2]<a>Help</a>\n[2]<button />\n\tPay", "click 2"),
        ('[state] Shop | http://shop.test/\n[2] link "Help"\n[2] button "Pay"\n[/state]', "click 2"),
    ],
)
def test_text_that_poses_as_an_element_cannot_clear_it(tree, action):
    with pytest.raises(ForeclickError, match="no role and name that can be read"):
        predict("general", tree, action)


@pytest.mark.parametrize(
    ("tree", "problem"),
    [
        ("unchanged (revision 2)\n", "only what changed"),
        (
            '{"success": true, "data": {"snapshot": {"kind": "unchanged", "revision": 3}}}',
            "only what changed",
        ),
        ('{"success": false, "data": null, "error": "No tab"}', "holds no snapshot"),
        ("### Ran Playwright code\n```js\nawait page.fill('Swordfish-9');\n```", "holds no aria snapshot"),
        ("### Page\n- Page URL: http://shop.test/\n### Snapshot\n- [Snapshot](page.yml)", "holds no aria"),
        (TEXTS["browser-use-1"] * 2, "Send only the last"),
        (
            '- link "Help" [ref=e1]\n- button "Pay" [ref=e2\n[truncated: showing 44 of 99 chars.]',
            "no line with",
        ),
    ],
    ids=lambda text: text[:25],
)
def test_an_answer_without_the_whole_page_is_an_error(tree, problem):
    with pytest.raises(ForeclickError, match=problem) as refusal:
        predict("general", tree, "click e2")
    assert "Swordfish" not in str(refusal.value)
