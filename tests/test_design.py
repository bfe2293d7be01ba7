"""Rules for the whole source, which keep it easy to find one's way in."""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
import tomllib
import typing
from collections import Counter
from importlib.metadata import PackageNotFoundError, packages_distributions, requires, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import foreclick
from foreclick.llm.roles import Roles

SOURCE = Path(foreclick.__file__).parent
PUBLIC = {name: getattr(foreclick, name) for name in foreclick.__all__}
WITHOUT = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in sys.argv:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent)
import foreclick
print(*(name for name in foreclick.__all__ if getattr(foreclick, name)))
"""


def public_functions():
    for name, thing in PUBLIC.items():
        members = vars(thing).items() if inspect.isclass(thing) else [("", thing)]
        for member, value in members:
            if inspect.isfunction(value := getattr(value, "__func__", value)) and not member.startswith("_"):
                yield f"{name}.{member}".rstrip("."), inspect.unwrap(value)


FUNCTIONS = dict(public_functions())


def our_classes_in(hint):
    for each in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from our_classes_in(each)
    if inspect.isclass(hint) and hint.__module__.startswith("foreclick."):
        yield hint


def test_public_signatures_name_only_public_types():
    from playwright import async_api, sync_api

    names = PUBLIC | {"async_api": async_api, "sync_api": sync_api}
    known = {*filter(inspect.isclass, PUBLIC.values())}
    private = {
        name: found
        for name, function in FUNCTIONS.items()
        if (found := {*our_classes_in([*typing.get_type_hints(function, localns=names).values()])} - known)
    }
    # Both were released, and programs reach them through `load_agent`.
    assert private == {"Setup.agent": {Roles}, "Setup.name": {Roles}}


def test_every_public_name_has_a_docstring_with_each_argument():
    classes = (
        ast.parse(inspect.getsource(each)).body[0] for each in filter(inspect.isclass, PUBLIC.values())
    )
    lacking = [each.name for each in classes if not ast.get_docstring(each)]
    for name, function in FUNCTIONS.items():
        summary, _, sections = (function.__doc__ or "").partition("Args:")
        listed = set(re.findall(r"\w+", " ".join(re.findall(r"^ +([\w*, ]+):", sections, re.MULTILINE))))
        wanted = set(inspect.signature(function).parameters) - {"self", "cls"}
        lacking += [f"{name}({each})" for each in sorted(wanted - listed)] + [name] * (not summary.strip())
    assert lacking == []


def test_no_class_name_is_used_twice_outside_the_arenas_apps():
    apps = {folder.parent for folder in SOURCE.glob("arena/*/app")}
    files = [file for file in SOURCE.rglob("*.py") if apps.isdisjoint(file.parents)]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert (len(apps), len(names) > 400) == (5, True)
    assert [name for name, count in names.items() if count > 1] == []


def test_no_module_hides_a_public_name():
    assert {each.name for each in pkgutil.iter_modules(foreclick.__path__)}.isdisjoint(PUBLIC)


def test_every_async_function_that_has_a_plain_twin_takes_the_same_arguments():
    twins = [name for name in PUBLIC if name.endswith("_async")]
    assert {"run_async", "score_async", "explore_async"} < set(twins)
    for name in twins:
        twin, plain = PUBLIC[name], PUBLIC[name.removesuffix("_async")]
        assert (inspect.iscoroutinefunction(twin), inspect.iscoroutinefunction(plain)) == (True, False)
        assert inspect.signature(twin) == inspect.signature(plain)


def test_the_version_is_the_installed_one():
    assert foreclick.__version__ == version("foreclick")


def base_install():
    """Return the distributions that `pip install foreclick` brings."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
    found, waiting = {"foreclick"}, list(project["project"]["dependencies"])
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        if name not in found and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            found.add(name)
            try:
                waiting += requires(name) or ()
            except PackageNotFoundError:
                pytest.fail(f"{name} is not installed.")
    return found


def test_every_public_name_is_imported_by_a_base_install_without_parquet():
    base = base_install() - {"pyarrow"}
    absent = [
        module
        for module, owners in packages_distributions().items()
        if base.isdisjoint(map(canonicalize_name, owners)) and module not in sys.stdlib_module_names
    ]
    assert {"playwright", "torch", "django", "pyarrow"} < set(absent)
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT, *absent], capture_output=True, text=True, check=False
    )
    assert (done.stderr, done.stdout.split()) == ("", foreclick.__all__)
