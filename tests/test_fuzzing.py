"""Whatever the parsers are given, they answer with a result or with an error of ours."""

import copy
import json
import os

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.saved import TASKS

from foreclick.core.actions import INVALID, PARAMETERS
from foreclick.core.elements import ElementKey
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import parse_action, recorded_action
from foreclick.core.tasks import Task, site_of
from foreclick.core.tree import heading_of, node_with, parse_tree, root_url, source_lines
from foreclick.suites.files import read_tasks, runnable

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "60"))
fuzz = settings(derandomize=True, max_examples=EXAMPLES, deadline=None, database=None)


def made_of(*fragments):
    return st.lists(st.sampled_from(fragments) | st.text(max_size=2), max_size=10).map("".join)


AWKWARD = ("'", '"', "\\", " ", "\ud83d", "\0", "é", "[", "]")
lines = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "\t", "\t\t", "  "]),
    st.sampled_from(["", "[1] ", "[a2] "]),
    st.sampled_from(["RootWebArea 'a'", "link 'a'", "link '", "InlineTextBox ", "Tab 0", "x"]),
    made_of(*AWKWARD, ", url='http://a.test/b'", ", k=", " url: ", "\\N{", "\\d'", "[1] ").map(
        lambda rest: rest.replace("\n", "")
    ),
)
trees = st.lists(lines, max_size=5)
action_texts = st.builds(
    "{}{}{}".format,
    st.sampled_from([f"{name}(" for name in PARAMETERS] + ["type [1] [", "stop [", "Answer; ", "```\n"]),
    made_of(*AWKWARD, "'1'", "1", ", ", "1e999", "-", "**{}", "*", "b'", "text=", "True", "{", "}", "(", ")"),
    st.sampled_from([")", "')", "]", "```"]),
)
odd_texts = made_of(*AWKWARD, "~", "~nobody-/", "/", "http://", "func:", "__MAP__", "x" * 300, " |AND| ")
values = st.recursive(
    st.none() | st.booleans() | st.sampled_from([0, -1, 1, 2**70]) | st.floats() | odd_texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(odd_texts, inner, max_size=2),
    max_leaves=3,
)


@fuzz
@example(["InlineTextBox ", "RootWebArea 'a\\d'"])
@given(trees)
@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("no_earlier_garbage")
def test_every_way_of_reading_a_tree_agrees(written):
    tree = parse_tree(text := "\n".join(written))
    assert len(source_lines(text)) == len(tree.nodes)
    assert heading_of(text, "").title == tree.title
    for element_id in filter(None, tree.ids):
        assert node_with(text, element_id)
        assert ElementKey.of(tree, element_id).find(tree) == element_id


@fuzz
@example(["Tab 0", "RootWebArea 'a', url='/b'"], "\r\n \r\n")
@given(trees, st.sampled_from(["\r\n", "\n\n", "\r\n \r\n", " \n"]))
def test_line_ends_and_blank_lines_do_not_change_a_tree(written, end):
    clean, saved = "\n".join(written), "\ufeff" + end + end.join(written) + end
    assert (parse_tree(saved).key, root_url(saved)) == (parse_tree(clean).key, root_url(clean))


@fuzz
@given(action_texts)
@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("no_earlier_garbage")
def test_text_is_kept_whole_or_is_an_action_that_reads_back(text):
    action = recorded_action(text)
    assert action.text == text if action.name == INVALID else parse_action(str(action)) == action


def places_in(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places_in(data[key])


@pytest.mark.parametrize("form", TASKS)
@fuzz
@example(at=1, value="\ud83d")
@example(at=4, value="~nobody-/")
@example(at=4, value="x" * 300)
@given(at=st.integers(0, 999), value=odd_texts | values)
def test_a_task_with_one_odd_value_can_be_stored_or_is_refused_by_its_line(tmp_path_factory, form, at, value):
    places = list(places_in(row := copy.deepcopy(TASKS[form])))
    holder, key = places[at % len(places)]
    holder[key] = value
    (file := tmp_path_factory.getbasetemp() / "fuzzed.jsonl").write_text(json.dumps(row))
    try:
        [task] = read_tasks(file)
        assert Task.model_validate_json(task.model_dump_json()) == task
        assert all(isinstance(site_of(start), str) for start in task.start)
        runnable([task])
    except ForeclickError as error:
        assert str(error).startswith((f"{file}, line 1: ", "No task can run."))
