import json

import pyarrow
import pytest
from pyarrow import parquet

from foreclick.core.actions import INVALID
from foreclick.core.errors import ForeclickError
from foreclick.rankers.preferences.webprm import read_preferences

TREE = "RootWebArea 'Shop'\n\t[1] link 'Tea'\n\t[2] link '#### Trajectory ####'"
EARLIER = json.dumps([{"thought": "Search first", "action": "fill('9', 'tea')"}], indent=2)


def response(number, action):
    body = f"THOUGHT:\nWhy not\n{action}?\n\nACTION:\n{action}"
    return f"[The Begin of Response {number}]\n\n{body}\n\n[The End of Response {number}]"


def pair(number, *, state=0, source="webarena", chosen="click('1')", earlier=EARLIER):
    expected = number % 2 + 1
    actions = [chosen, f"click('{number + 2}')"][:: 1 if expected == 1 else -1]
    sections = {
        "Intent": "Buy tea",
        "AXTREE": f"Note: what ids are.\n{TREE}",
        "Trajectory": f"Note: what was done.\n{earlier}",
        "start url": "http://shop.test/",
        "current url": "The URL tells the place.\nhttp://shop.test/search?q=tea",
        "Assistant Responses": f"{response(1, actions[0])}\n\n{response(2, actions[1])}\n\nSay which.",
    }
    prompt = "Compare.\n" + "\n\n".join(f"#### {title} ####\n{body}" for title, body in sections.items())
    return {
        "source_name": source,
        "state_idx": state,
        "pair_idx": number,
        "prompt": prompt,
        "expected": expected,
    }


def step(**changes):
    return {
        "task_id": "7",
        "step_id": 1,
        "intent": "Buy tea",
        "start_url": "http://shop.test/",
        "current_url": "http://shop.test/search?q=tea",
        "text_observation": TREE,
        "thought_history": ["Search first", "Now the tea", "Done"],
        "action_history": ["fill('9', 'tea')", "click('1')", "stop()"],
        "chosen": [{"thought": "Now the tea", "action": "click('1')"}],
        "rejected": [{"thought": None, "action": "click('2')"}, {"thought": "Hm", "action": "wave at it"}],
        "source_name": "mind2web_test_task",
    } | changes


@pytest.fixture
def read(tmp_path):
    def reading(*rows):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))
        return list(read_preferences(tmp_path / "rows.jsonl"))

    return reading


def actions(preference):
    return [str(candidate.action) for candidate in preference.candidates]


def assert_at_the_search_page(context):
    assert (context.goal, context.observation.tree) == ("Buy tea", TREE)
    assert context.observation.url == "http://shop.test/search?q=tea"
    assert [str(action) for action in context.history] == ["fill('9', 'tea')"]
    assert [each.thought for each in context.past] == ["Search first"]


def test_a_states_rows_are_joined_wherever_they_lie_and_however_often(read, caplog):
    sources = ["mind2web_test_task", "mind2web_test_domain", "webarena"]
    found = read(*(pair(number, source=source) for number in (2, 0, 3, 1, 0) for source in sources))
    assert [each.source for each in found] == ["mind2web", "mind2web", "webarena"]
    assert actions(found[0]) == [f"click('{element}')" for element in range(1, 6)]
    assert found[0].chosen.thought == "Why not\nclick('1')?"
    assert_at_the_search_page(found[0].context)
    assert not caplog.text


@pytest.mark.parametrize(
    ("earlier", "history"), [("", []), ("[]", []), ("Go on\nAction 1: click('4')", ["Go on", "click('4')"])]
)
def test_a_trajectory_may_be_empty_or_plain_lines(read, earlier, history):
    [found] = read(pair(0, earlier=earlier))
    assert [str(action) for action in found.context.history] == history


def test_a_step_has_no_history_from_its_own_future_and_keeps_an_unknown_action(read):
    [found] = read(step())
    assert_at_the_search_page(found.context)
    assert (found.source, actions(found)) == ("mind2web", ["click('1')", "click('2')", "wave at it"])
    assert found.rejected[1].action.name == INVALID


@pytest.mark.parametrize(
    "chosen",
    [
        {"thought": "Now the tea", "action": "click('1')"},
        {"thought": ["Now the tea"], "action": ["click('1')"]},
        json.dumps(step()["chosen"]),
    ],
)
def test_responses_as_other_exports_keep_them(read, chosen):
    assert read(step(chosen=chosen, step_id="1")) == read(step())


def test_each_chosen_action_is_a_preference(read):
    found = read(step(chosen=[{"action": "click('1')"}, {"action": "go_back()"}]))
    assert [actions(each)[0] for each in found] == ["click('1')", "go_back()"]


def test_a_folder_of_parquet_files_in_both_shapes(read, tmp_path):
    (folder := tmp_path / "data").mkdir()
    parquet.write_table(pyarrow.Table.from_pylist([step(image_list=[b"PNG"])]), folder / "a.parquet")
    parquet.write_table(pyarrow.Table.from_pylist([pair(0), pair(1)]), folder / "b.parquet")
    assert list(read_preferences(folder)) == read(step(), pair(0), pair(1))


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ('{"prompt": "cut', "not valid JSON"),
        ({"question": "?"}, "has neither"),
        (pair(1) | {"expected": 0}, "`expected`"),
        (pair(1) | {"prompt": "Compare."}, "lacks the line `#### Intent ####`"),
        (pair(1) | {"prompt": pair(1)["prompt"][:-30]}, "[The End of Response 2]"),
        (pair(1, chosen="go_back()"), "another intent or preferred response than its state has in line 1"),
        (pair(1) | {"pair_idx": 0}, "repeats `pair_idx` 0"),
        (step(rejected=[]), "`rejected`"),
        (step(step_id=-1), "`step_id`"),
    ],
)
def test_a_damaged_row_is_named_and_the_rest_is_kept(read, caplog, row, problem):
    assert [len(each.rejected) for each in read(pair(0), row, step())] == [2, 1]
    [message] = caplog.messages
    assert "rows.jsonl, line 2: " in message and problem in message


def test_a_state_that_lost_a_row_is_kept_with_a_warning(read, caplog):
    found = read(*map(pair, range(4)), *(pair(number, state=1) for number in range(3)))
    assert [len(each.rejected) for each in found] == [4, 3]
    assert "line 5: state 1 of webarena has 3 of its 4 rows" in caplog.text


def test_a_source_with_no_preference_is_an_error(read):
    with pytest.raises(ForeclickError, match=r"No preference could be read.*line 1: has neither"):
        read({"question": "?"})
