"""Writes docs/reference.md from the signatures and Google-style docstrings of `foreclick.__all__`.

Types are shown as the source spells them, so that the page is the same under every version of Python.
"""

import ast
import inspect
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import foreclick

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
WIDTH = 100
# Each section of the page, with the packages whose names it lists.
JOBS = {
    "Episodes and the browser": ["environment", "browser", "sites", "app_check", "arena"],
    "Running and scoring agents": ["rollout", "suites", "graders", "revisions", "cluster"],
    "Agents and rankers": ["agents", "rankers", "llm"],
    "World models, previews and the guard": ["world_models", "previews", "guarding", "training", "servers"],
    "Data and the store": ["datasets", "store", "exploration", "safety"],
    "Measuring": ["evaluation", "judges", "reports"],
    "Mirrors, new tasks and improving": ["mirror", "taskgen", "improvement"],
    "The viewer, the demo and the doctor": ["viewer", "demo", "diagnostics"],
    "Shared types, protocols and errors": ["core"],
}
INTRODUCTION = """# Reference

These are the public names of `foreclick`. A program that uses only these keeps working, while any other
module may change. `foreclick.__version__` is the installed version. The modules `foreclick.gym` and
`foreclick.browsergym` are [described with the arena](arena.md#gymnasium-and-browsergym). `foreclick.trl` and
`foreclick.openenv` have [a page of their own](rl.md).

`scripts/write_reference.py` makes this page from the docstrings, so edit those and run it again."""
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n((?: +.*\n|\n)*)", re.MULTILINE)
Function = ast.FunctionDef | ast.AsyncFunctionDef


def reference() -> str:
    """Return the text of the whole page."""
    public = [name for name in foreclick.__all__ if not name.startswith("_")]
    twins = {f"{name}_async" for name in public}
    names = sorted(set(public) - twins, key=lambda name: (name[0].isupper(), name))
    jobs = {job: [name for name in names if _job_of(name) == job] for job in JOBS}
    contents, body, anchors = ["| Job | Names |", "|---|---|"], [], Counter[str]()
    for job, members in jobs.items():
        links = []
        body.append(f"## {job}")
        for name in members:
            # `episode` and `Episode` have one anchor, so GitHub numbers the later of them.
            earlier = anchors[name.lower()]
            anchors[name.lower()] += 1
            links.append(f"[`{name}`](#{name.lower()}{f'-{earlier}' if earlier else ''})")
            body += _entry(name, has_twin=f"{name}_async" in public)
        contents.append(f"| {job} | {', '.join(links)} |")
    return "\n\n".join(filter(None, [INTRODUCTION, "\n".join(contents), *body])) + "\n"


def _job_of(name: str) -> str:
    module = inspect.unwrap(getattr(foreclick, name)).__module__
    package = module.split(".")[1] if module.startswith("foreclick.") else "core"  # A type alias has none.
    for job, packages in JOBS.items():
        if package in packages:
            return job
    sys.exit(f"`{name}` is defined in {module}. Add `{package}` to JOBS in {__file__}.")


def _entry(name: str, has_twin: bool) -> Iterator[str]:
    thing = getattr(foreclick, name)
    yield f"### `{name}`"
    if inspect.isclass(thing):
        yield from _class_entry(name, thing)
    elif inspect.isfunction(thing):
        yield from _function_entry(name, thing, is_plain_twin=has_twin)
        if has_twin:
            yield f"In async code, await `{name}_async`, which takes the same arguments."
    else:
        yield _code(f"{name} = " + re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", repr(thing)))


def _function_entry(name: str, function: Any, is_plain_twin: bool = False) -> Iterator[str]:
    node = _function_node(function)
    marks = [mark for mark in map(ast.unparse, node.decorator_list) if re.search("manager|method", mark)]
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) and not is_plain_twin else "def"
    returns = f" -> {_type(node.returns)}" if node.returns else ""
    yield _code(*(f"@{mark}" for mark in marks), _signature(f"{keyword} {name}", function, returns))
    yield _markdown(inspect.getdoc(function))


def _class_entry(name: str, cls: type) -> Iterator[str]:
    ours = [each for each in reversed(cls.__mro__) if each.__module__.startswith("foreclick.")]
    statements = [statement for each in ours for statement in _class_node(each).body]
    defined = dict.fromkeys(each.name for each in statements if isinstance(each, Function))
    fields = {
        ast.unparse(each.target): each
        for each in statements
        if isinstance(each, ast.AnnAssign) and "ClassVar" not in ast.unparse(each.annotation)
    }
    lines = [f"    {_field(node)}" for field, node in fields.items() if not field.startswith("_")]
    if "__init__" in defined:
        yield _code(_signature(f"class {name}", cls.__init__), *lines)
    else:
        yield _code(f"class {name}", *lines)
    bases = [f"`{each.__name__}`" for each in cls.__bases__ if each.__name__ in foreclick.__all__]
    if bases:
        yield f"A subclass of {' and '.join(bases)}."
    yield _markdown(ast.get_docstring(_class_node(cls)))
    if "__init__" in defined:
        yield _markdown(ast.get_docstring(_function_node(cls.__init__)))
    for member in defined:
        if not member.startswith(("_", "model_")):
            yield from _member_entry(name, member, inspect.getattr_static(cls, member))


def _member_entry(owner: str, name: str, member: Any) -> Iterator[str]:
    if isinstance(member, property | cached_property):
        getter = member.fget if isinstance(member, property) else member.func
        described = _markdown(inspect.getdoc(getter))
        yield f"#### `{owner}.{name}`"
        yield f"A property of type `{_type(_function_node(getter).returns)}`. {described}".strip()
    else:
        yield f"#### `{owner}.{name}()`"
        yield from _function_entry(name, getattr(member, "__func__", member))


def _signature(head: str, function: Any, tail: str = "") -> str:
    arguments = _function_node(function).args
    types = {node.arg: node.annotation for node in ast.walk(arguments) if isinstance(node, ast.arg)}
    defaults = dict(zip(reversed(arguments.args), reversed(arguments.defaults), strict=False))
    defaults |= zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    spelled = {argument.arg: ast.unparse(node) for argument, node in defaults.items() if node}
    parts, has_star = [], False
    for name, parameter in inspect.signature(inspect.unwrap(function)).parameters.items():
        if name in ("self", "cls"):
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and not has_star:
            parts.append("*")
        has_star |= parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_POSITIONAL)
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        part = f"{stars}{name}: {_type(types[name])}"
        if parameter.default is not parameter.empty:
            part += f" = {repr(parameter.default) if _is_literal(parameter.default) else spelled[name]}"
        parts.append(part)
    line = f"{head}({', '.join(parts)}){tail}"
    return line if len(line) <= WIDTH else "\n".join([f"{head}(", *(f"    {p}," for p in parts), f"){tail}"])


def _is_literal(value: object) -> bool:
    """Whether a default reads better as its value than as the name of its constant."""
    if isinstance(value, tuple):
        return all(map(_is_literal, value))
    return value is None or type(value) in (bool, int, float, str)


def _field(node: ast.AnnAssign) -> str:
    default = node.value
    if isinstance(default, ast.Call) and ast.unparse(default.func) in ("field", "Field"):
        named = {keyword.arg: keyword.value for keyword in default.keywords}
        if factory := named.get("default_factory"):
            default = factory.body if isinstance(factory, ast.Lambda) else ast.Call(factory, [], [])
        else:
            default = default.args[0] if default.args else named.get("default")
    line = f"{ast.unparse(node.target)}: {_type(node.annotation)}"
    return f"{line} = {ast.unparse(default)}" if default else line


def _type(annotation: ast.expr | None) -> str:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return annotation.value
    return ast.unparse(annotation) if annotation else "Any"


def _code(*lines: str) -> str:
    return "\n".join(["```python", *lines, "```"])


def _markdown(docstring: str | None) -> str:
    """Turn each Google-style section into a labelled list or paragraph."""
    text = SECTION.sub(lambda found: f"{_section(*found.groups())}\n\n", f"{docstring or ''}\n").strip()
    return re.sub(r"`[^`]*`|<", lambda found: "&lt;" if found[0] == "<" else found[0], text)


def _section(title: str, indented: str) -> str:
    text = inspect.cleandoc(f"\n{indented}")
    if title.startswith("Example"):
        return f"**{title}:**\n\n```\n{text}\n```"
    if title in ("Returns", "Yields"):
        return f"**{title}:** {' '.join(text.split())}"
    entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", text)]
    return "\n".join([f"**{title}:**", "", *(f"- {_with_names_as_code(entry)}" for entry in entries)])


def _with_names_as_code(entry: str) -> str:
    named = re.match(r"([\w*, ]+): (.*)", entry)
    return f"{', '.join(f'`{name}`' for name in named[1].split(', '))}: {named[2]}" if named else entry


@cache
def _function_node(function: Any) -> Function:
    node = _parse(inspect.unwrap(function))
    assert isinstance(node, Function)
    return node


@cache
def _class_node(cls: type) -> ast.ClassDef:
    node = _parse(cls)
    assert isinstance(node, ast.ClassDef)
    return node


def _parse(thing: Any) -> ast.stmt:
    source = inspect.getsource(thing)
    if not source.startswith(" "):
        return ast.parse(source).body[0]
    return ast.parse(f"if True:\n{source}").body[0].body[0]  # A method is indented.


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
