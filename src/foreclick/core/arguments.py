"""Checking the arguments of a public function against its annotations, as the command line checks flags."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import wraps
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Protocol, TypeVar, Union, cast, get_args, get_origin

from foreclick.core.errors import ForeclickError
from foreclick.core.text import clip

Bounds = Mapping[str, tuple[int, int | None]]
Function = TypeVar("Function", bound=Callable[..., Any])

MAX_SEED = 2**32 - 1
# The least and the most that a parameter of this name may be, unless its function says otherwise.
BOUNDS: Bounds = {
    **dict.fromkeys(("seed", "cycles", "new_tasks"), (0, None)),
    **dict.fromkeys(("limit", "concurrency", "budget", "walks", "max_pages", "rounds"), (1, None)),
    "per_template": (1, None),
    "port": (0, 65535),
}
_WITH_PASSWORDS = ("http_credentials", "proxy")  # Their own check reads further, and never shows a value.
_NOUNS = {
    str: "text",
    Path: "a path",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
}


def checking_arguments(function: Function, bounds: Bounds | None = None) -> Function:
    """Wrap a function, so that a wrong value is a `ForeclickError` that lists the right ones."""
    signature, limits = inspect.signature(function), {**BOUNDS, **(bounds or {})}

    def call(*values: object, **named: object) -> Any:
        try:
            given = signature.bind(*values, **named)
        except TypeError:
            return function(*values, **named)  # Python's own error names the function.
        for name, value in given.arguments.items():
            parameter = signature.parameters[name]
            if value is None and parameter.default is not parameter.empty:
                given.arguments[name] = None if _fits(None, parameter.annotation) else parameter.default
            elif name != "self" and parameter.kind is not parameter.VAR_KEYWORD:
                given.arguments[name] = _checked(function.__name__, name, value, parameter.annotation, limits)
        return function(*given.args, **given.kwargs)

    async def awaited(*values: object, **named: object) -> Any:
        return await call(*values, **named)

    return cast(Function, wraps(function)(awaited if inspect.iscoroutinefunction(function) else call))


def check_fields(record: Any) -> None:
    """Do the same for a dataclass, from its `__post_init__`."""
    for field in fields(record):
        value = _checked(type(record).__name__, field.name, getattr(record, field.name), field.type, BOUNDS)
        object.__setattr__(record, field.name, value)


def _checked(owner: str, name: str, value: object, hint: Any, bounds: Bounds) -> object:
    if name in _WITH_PASSWORDS:
        if not isinstance(value, Iterable):
            raise ForeclickError(
                f"`{name}` of {owner} must be a mapping, and not this {type(value).__name__}."
            )
        return value
    if isinstance(value, Iterator):
        value = list(value)
    elif isinstance(value, os.PathLike):
        value = Path(value) if _fits(Path(), hint) else os.fspath(value)
    if not _fits(value, hint):
        raise ForeclickError(f"`{name}` of {owner} must be {_in_words(hint)}, and not {_shown(value)}.")
    if name in bounds and isinstance(value, Integral):
        (least, most), value = bounds[name], int(value)
        if value < least or (most is not None and value > most):
            span = f"at least {least}" if most is None else f"from {least} to {most:,}"
            raise ForeclickError(f"`{name}` of {owner} must be {span}, not {value}.")
    return value


def _fits(value: object, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Annotated:
        return _fits(value, parts[0])
    if origin is Literal:
        return isinstance(value, str) and value in parts
    if origin is Mapping:
        keys, items = parts
        return isinstance(value, Mapping) and all(_fits(k, keys) and _fits(value[k], items) for k in value)
    if origin is Sequence:
        if isinstance(value, str | Path):  # One is a list of one.
            return _fits(value, parts[0])
        return isinstance(value, Iterable) and all(_fits(each, parts[0]) for each in value)
    if hint is bool:
        return (isinstance(value, Integral) and value in (0, 1)) or type(value).__name__ == "bool"
    if hint in (int, float):
        return isinstance(value, Integral if hint is int else Real) and not isinstance(value, bool)
    if methods := _methods_of(hint):  # From Python 3.12 on, `isinstance` misses the methods of a proxy.
        return all(hasattr(value, each) for each in methods)
    # An annotation in quotes names a class that is not imported. Its function checks for itself.
    return hint is Any or not isinstance(origin or hint, type) or isinstance(value, origin or hint)


def _in_words(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType, Literal):
        *others, last = map(repr if origin is Literal else _in_words, parts)
        return f"{', '.join(others)} or {last}" if others else last
    if origin is Annotated:
        return _in_words(parts[0])
    if origin is Mapping:
        return f"a mapping from labels to ({_in_words(parts[1])}), since an object needs a label"
    if origin is Sequence:
        return f"a list of ({_in_words(parts[0])})"
    name = (origin or hint).__name__
    noun = _NOUNS.get(hint) or f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"
    methods = [f"`{each}`" for each in _methods_of(hint)]
    return f"{noun} with the method {' and '.join(methods)}" if methods else noun


def _methods_of(hint: Any) -> list[str]:
    """Those that a protocol asks for."""
    is_protocol = Protocol in getattr(hint, "__bases__", ())
    return [name for name in vars(hint) if not name.startswith("_")] if is_protocol else []


def _shown(value: object) -> str:
    """Of a container or an object only the type, since it may hold a secret."""
    return clip(repr(value), 60) if isinstance(value, str | Real | None) else f"this {type(value).__name__}"
