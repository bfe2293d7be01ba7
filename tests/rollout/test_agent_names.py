"""An agent's name changes with all that shapes its episodes, and its own model never grades it unasked."""

import importlib
import sys
from pathlib import Path

import pytest
from support.chat_server import ChatServer

from foreclick import Agent, Setup, Task, Unscored, load_world_model
from foreclick.agents.baselines import Idle
from foreclick.core.checks import Exact, Fuzzy
from foreclick.rollout.load import load_graders, open_policy
from foreclick.rollout.names import names_of
from foreclick.rollout.runner import Runner
from foreclick.rollout.spec import RunSpec

POLICY = """\
import json
from my_parts import ANSWER

class A:
    async def act(self, context):
        from my_package import late
        return ANSWER

    async def propose(self, context, count): ...
"""
FILES = {
    "my_policy.py": POLICY,
    "my_parts.py": "ANSWER = 'stop(4)'\n",
    "my_package/__init__.py": "",
    "my_package/late.py": "from . import deep\n",
    "my_package/deep.py": "",
}


@pytest.fixture(autouse=True)
def _own_modules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("my_package").mkdir()
    for name, source in {**FILES, "my_notes.py": ""}.items():
        Path(name).write_text(source)
    yield
    forget_modules()


@pytest.fixture
def server():
    with ChatServer(["Hi"]) as running:
        yield running


def forget_modules():
    for name in [each for each in sys.modules if each.startswith("my_")]:
        del sys.modules[name]
    importlib.invalidate_caches()


def edit(file):
    Path(file).write_text(Path(file).read_text() + "EDITED = True\n")


def names():
    policies = ("my_policy:A", Setup("my_policy:A", max_chars=2000))
    named = [open_policy(each).name for each in policies]
    return [*named, open_policy(sys.modules["my_policy"].A()).name]


@pytest.mark.parametrize("file", [*FILES, "my_notes.py"])
def test_the_name_covers_each_module_that_the_policy_imports_and_no_other(file):
    before = names()
    edit(file)
    forget_modules()
    assert [old != new for old, new in zip(before, names(), strict=True)] == [file in FILES] * 3


def test_an_edit_counts_only_once_it_is_the_code_that_runs():
    before = names()
    edit("my_policy.py")
    assert names() == before
    importlib.reload(sys.modules["my_policy"])
    assert not set(names()) & set(before)


def test_a_class_from_a_notebook_is_named_by_its_methods():
    def defined(answer):
        cell = {"__name__": "a_cell"}
        exec(f"class A:\n    async def act(self, context):\n        return 'stop({answer})'", cell)
        return open_policy(cell["A"]).name

    assert defined(4) == defined(4) != defined(5)


def test_built_in_policies_keep_the_names_that_stores_have():
    assert [open_policy(each).name for each in ("idle", "reference", Idle())] == [
        "idle",
        "reference",
        "foreclick.agents.baselines:Idle",
    ]


def test_an_assembled_agent_is_named_by_its_language_models(server):
    class Part:
        async def propose(self, context, count): ...

        async def rank(self, context, candidates): ...

    def named(model):
        world = load_world_model("prompted", model=model, base_url=server.url)
        return open_policy(Agent(Part(), 2, Part(), world)).name

    assert named("a") == named("a") != named("b")


@pytest.mark.parametrize("role", ["writer", "grader"])
def test_the_model_that_rewrites_the_goal_is_in_the_name(server, role):
    def named(writer):
        Path("foreclick.toml").write_text(f'[models.{role}]\nmodel = "{writer}"\nbase_url = "{server.url}"')
        return [
            names_of(Runner.open(RunSpec("idle", strategy=each)))[0]
            for each in ("rewrite", "rewind", "clear")
        ]

    assert named("a") == named("a")
    assert [old == new for old, new in zip(named("a"), named("b"), strict=True)] == [False, False, True]


@pytest.mark.parametrize(
    ("policy", "file", "grader"),
    [
        (Setup(), "", None),
        (Setup(model="flag"), "", None),
        (Setup("my_policy:A", 2, ranker="llm"), "", None),
        (Setup(), "[models.grader]\nmax_tokens = 900", None),
        (Setup(), '[models.grader]\nmodel = "other"', "other"),
        (Setup(), '[models.grader]\nmodel = "flag"', "flag"),
        (Setup(model="own"), "", "flag"),
        ("idle", "", "flag"),
    ],
)
def test_an_agents_model_grades_only_if_it_is_named_as_the_grader(server, policy, file, grader):
    Path("foreclick.toml").write_text(file)
    graders = load_graders([open_policy(policy, "flag", server.url)], "strict", "flag", server.url)
    judged, exact = (Task(id="t", goal="?", start=("shop",), checks=(e(value="5"),)) for e in (Fuzzy, Exact))
    assert (graders.model_for([exact, judged]), graders.model_for([exact])) == (grader, None)
    if grader is None:
        with pytest.raises(Unscored, match=r"\[models.grader\]"):
            graders.roles.unopened().open("grader")
        graders.roles.lend("grader", to="writer")
        assert graders.roles.settings("writer").model == "flag"
