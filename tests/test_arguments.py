"""A Python function takes the values that its command takes, and refuses any other."""

import asyncio
import inspect
import pickle
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import pytest
from support.site import sample_store
from typer.main import get_command

import foreclick
from foreclick import Agent, ForeclickError, Setup, Split, bench_match, predict, train_world
from foreclick.cli import app

FUNCTIONS = {name: each for name in foreclick.__all__ if inspect.isfunction(each := getattr(foreclick, name))}
COMMANDS = {
    "bench match": "bench_match",
    "bench rank": "bench_rank",
    "blame": "blame",
    "compare": "compare",
    "demo": "run_demo",
    "explore": "explore",
    "improve": "improve",
    "mirror": "mirror_site",
    "replay": "replay",
    "run": "run",
    "score": "score",
    "train policy": "train_policy",
    "train ranker": "train_ranker",
    "train world": "train_world",
    "view": "export_view",
}
TREE = "RootWebArea 'Home'\n\t[1] link 'Help', url='/help'"
TASK = foreclick.Task(id="t", goal="Unused", start="map", checks=[{"kind": "impossible"}])


def call(function, **given):
    """The other required arguments get values of the right type, which are never used."""
    needed = {
        name: {"agents": {}, "task": TASK}.get(name, "unused")
        for name, each in inspect.signature(function).parameters.items()
        if each.default is each.empty and each.kind != each.VAR_KEYWORD
    }
    result = function(**needed | given)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def limited_flags():
    """Each comes with a value that the command refuses, and with what an error should name."""
    for words, name in COMMANDS.items():
        command = get_command(app)
        for word in words.split():
            command = command.commands[word]
        for flag, hint in get_type_hints(inspect.unwrap(command.callback), include_extras=True).items():
            if flag not in inspect.signature(FUNCTIONS[name]).parameters:
                continue
            kind, option = get_args(hint)
            for choices in (
                get_args(each) for each in (kind, *get_args(kind)) if get_origin(each) is Literal
            ):
                yield name, flag, choices[0].upper(), choices
            for limit, step in ((option.min, -1), (option.max, 1)):
                if limit is not None:
                    yield name, flag, limit + step, [f"{limit:,}"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_what_a_command_refuses_its_function_refuses_with_the_right_values():
    flags = list(limited_flags())
    assert len(flags) > 30
    for name, parameter, wrong, right in flags:
        with pytest.raises(ForeclickError, match=f"`{parameter}` of {name}") as refusal:
            call(FUNCTIONS[name], **{parameter: wrong})
        assert all(each in str(refusal.value) for each in right)


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"check_site", "preview", "preview_sync"}))
def test_every_parameter_refuses_a_value_of_another_type(name, tmp_path):
    for parameter, each in inspect.signature(FUNCTIONS[name]).parameters.items():
        if each.kind != each.VAR_KEYWORD:
            with pytest.raises(
                ForeclickError, match=f"`{parameter}` of {name} must be .*, and not this object"
            ):
                call(FUNCTIONS[name], **{parameter: object()})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Split("All"), "'state', 'page', 'site' or 'all', and not 'All'"),
        (lambda: Split(seed=-1), "at least 0"),
        (lambda: Setup(best_of="5"), "a whole number"),
        (lambda: Agent("llm"), "a Proposer"),
        (lambda: foreclick.run("arena", "store", policy="idle", allow_writes="no"), "True or False"),
    ],
)
def test_records_and_switches_are_checked_too(make, message):
    with pytest.raises(ForeclickError, match=message):
        make()


def test_words_and_folders_work_as_on_the_command_line(tmp_path):
    sample_store(store := tmp_path / "store", count=30).close()
    report = train_world(store, folder := tmp_path / "model", split="all", overrides=None)
    assert (report.split, report.held_out_transitions) == (Split("all"), 0)
    result = bench_match(store, "rules", split="page", judges=iter(["lexical"]), limit=np.int64(3))
    assert (result.split, result.questions) == (Split("page"), 3)
    for model in ("rules", folder, str(folder)):
        assert predict(model, TREE, "click('1')") == predict(
            foreclick.load_world_model(model), TREE, "click('1')"
        )


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(predict)) is predict
