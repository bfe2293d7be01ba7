"""Caches that are limited by their bytes. Pages and lines come from outside, and may be of any size."""

import inspect
from collections.abc import Callable, Hashable
from functools import wraps
from sys import getsizeof
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_ENTRY_BYTES = 100


class ByteBudget:
    """The bytes that some caches share. When they are used up, all of those caches are emptied."""

    def __init__(self, megabytes: int) -> None:
        self.limit, self.used = megabytes << 20, 0
        self.caches = WeakValueDictionary[int, "Cache[Any, Any]"]()

    def take(self, size: int) -> bool:
        """Make room for an entry, unless it would take more than a quarter of all."""
        if size > self.limit // 4:
            return False
        if self.used + size > self.limit:
            self.clear()
        self.used += size
        return True

    def clear(self) -> None:
        for reference in self.caches.valuerefs():
            if cache := reference():
                cache.clear()
        self.used = 0


# They are apart, so that a stream of pages does not push out the lines that the pages share.
PAGES, LINES = ByteBudget(48), ByteBudget(32)


class Cache(dict[Key, Result]):
    """`cache[key]` is `function(key)`. `growth` is for a result that gains parts after it is kept."""

    def __init__(self, function: Callable[[Key], Result], budget: ByteBudget, growth: int = 1) -> None:
        self._function, self._budget, self._growth = function, budget, growth
        budget.caches[id(self)] = self

    def __missing__(self, key: Key) -> Result:
        result = self._function(key)
        if self._budget.take(_ENTRY_BYTES + _size_of(key) + _size_of(result) * self._growth):
            self[key] = result
        return result


def cached(budget: ByteBudget) -> Callable[[Function], Function]:
    """Remember a function's results within a budget. Its arguments are given by position."""

    def decorate(function: Function) -> Function:
        if len(inspect.signature(function).parameters) == 1:  # A hit then runs no Python code.
            return cast(Function, Cache(function, budget).__getitem__)
        cache = Cache[tuple[Any, ...], Any](lambda arguments: function(*arguments), budget)
        return cast(Function, wraps(function)(lambda *arguments: cache[arguments]))

    return decorate


def _size_of(value: object) -> int:
    """An estimate, which counts a part that is shared each time."""
    if isinstance(value, str):
        return getsizeof(value) if value else 0
    if isinstance(value, tuple | list | frozenset | set):
        return getsizeof(value) + sum(map(_size_of, value))
    if isinstance(value, dict):
        return getsizeof(value) + sum(map(getsizeof, value))
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    return getsizeof(value) + sum(map(_size_of, list(getattr(value, "__dict__", {}).values())))
