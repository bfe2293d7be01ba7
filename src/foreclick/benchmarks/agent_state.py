"""A digest of what an object holds, so that two objects of one class are two agents."""

import hashlib
import logging
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple
from weakref import finalize

from foreclick.agents.agent import Agent
from foreclick.benchmarks.setups import Setup
from foreclick.benchmarks.sources import class_digest, is_the_users, name_in_digest, source_digest
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.models.roles import edition_of

_PLAIN = (str, int, float, complex, bool, type(None), type(...))
_WITHOUT_SETTINGS = (logging.Logger, type(threading.Lock()), type(threading.RLock()), threading.Event)
_MOST_VALUES = 2_000_000


class AgentState(NamedTuple):
    """`digest` is empty for an object that holds nothing.

    `unread` is empty if all of it could be read, and otherwise a random text that is this object's alone.
    """

    digest: str
    unread: str


@dataclass
class _Known:
    """The digest that the last run left an object with, and the one that it had before any run changed it."""

    left: str = ""
    begun: str = ""
    tasks: frozenset[object] = frozenset()  # Those of the last run.
    token: str = field(default_factory=token_hex)

    def settled(self, now: str) -> str:
        return self.begun if now == self.left else now


_KNOWN: dict[int, _Known] = {}  # By an object's id, since a policy need not be hashable.


def note_tasks(policy: object, tasks: str | Path | Sequence[Task], split: str | None) -> None:
    """Say which tasks come next. What a run on wholly other tasks changed may be learning, so it counts."""
    keys = frozenset(
        [(str(tasks), split)] if isinstance(tasks, str | Path) else ((e.id, e.goal) for e in tasks)
    )
    for known in map(_known, _parts(policy)):
        known.left = "" if known.tasks.isdisjoint(keys) else known.left
        known.tasks = keys


def state_of(policy: object) -> AgentState:
    """Digest a policy's attributes and its class's. What a run itself has changed in them does not count."""
    digests, unread = [], ""
    for part in _parts(policy):
        known, reader = _known(part), _StateReader()
        digests.append(known.settled(reader.read(part)))
        unread += "" if reader.is_whole else known.token
    return AgentState(digest(*digests) if any(digests) else "", unread)


@contextmanager
def keep_identity(*policies: object) -> Iterator[None]:
    """Let objects that count or log their calls inside the block stay the agents that they were."""
    parts = [part for policy in policies for part in _parts(policy)]
    begun = [_known(part).settled(_StateReader().read(part)) for part in parts]
    try:
        yield
    finally:
        for part, first in zip(parts, begun, strict=True):
            known = _known(part)
            known.left, known.begun = _StateReader().read(part), first


def _known(part: object) -> _Known:
    if id(part) not in _KNOWN:
        try:
            finalize(part, _KNOWN.pop, id(part), None)
        except TypeError:  # It takes no weak reference, so its id could pass to another object unnoticed.
            return _Known()
    return _KNOWN.setdefault(id(part), _Known())


def _parts(policy: object) -> list[object]:
    """The objects that a policy is made of, and the user's classes of them."""
    if isinstance(policy, str | Path | Setup):
        return []
    if isinstance(policy, Agent):
        own = () if policy.name else (policy.proposer, policy.ranker, policy.world_model)
        return [part for each in own if each is not None for part in _parts(each)]
    kind = policy if isinstance(policy, type) else type(policy)
    return [*filter(is_the_users, kind.__mro__), *[policy] * (policy is not kind)]


class _StateReader:
    """Reads values as `copy` does, in an order that is the same in every process."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, str]] = {}  # The value is kept, so that its id stays its own.
        self.is_whole, self._left = True, _MOST_VALUES

    def read(self, part: object) -> str:
        try:
            if isinstance(part, type):
                held = self._settings_of(part)
            elif _has_only_attributes(part):
                held = dict(getattr(part, "__dict__", {}))
            else:
                return self._digest(part)
            self._seen[id(part)] = part, "itself"
            return self._digest(held) if held else ""
        except RecursionError:
            self.is_whole = False
            return ""

    def _settings_of(self, kind: type) -> dict[str, object]:
        """A class's attributes, and the methods that hold more than their source shows."""
        found: dict[str, object] = {}
        for name, value in vars(kind).items():
            value = getattr(value, "__func__", None) or getattr(value, "fget", None) or value
            if isinstance(value, FunctionType):
                found |= {name: held} if (held := _held_by(value)) else {}
            elif not name.startswith(("__", "_abc_", "_is_protocol")) and not hasattr(value, "__get__"):
                found[name] = value
        return found

    def _digest(self, value: object) -> str:
        self._left -= 1
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if self._left < 0:
            self.is_whole = False
            return ""
        self._seen[id(value)] = value, "a cycle"
        result = digest(name_in_digest(type(value)), *self._contents(value))
        self._seen[id(value)] = value, result
        return result

    def _contents(self, value: object) -> list[str]:
        if isinstance(value, _WITHOUT_SETTINGS):
            return []
        if type(value).__module__.startswith("foreclick.models.") and (edition := edition_of(value)):
            return [edition]
        match value:
            case bytes() | bytearray():
                return [hashlib.sha256(value).hexdigest()]
            case ModuleType():
                return [value.__name__, source_digest(value.__name__) if is_the_users(value) else ""]
            case type():
                return [name_in_digest(value), class_digest(value) if is_the_users(value) else ""]
            case FunctionType() if is_the_users(value):
                return [
                    source_digest(value.__module__),
                    *map(self._digest, (value.__code__, _held_by(value))),
                ]
            case FunctionType():
                return [name_in_digest(value), self._digest(_held_by(value))]
            case CodeType():
                return list(map(self._digest, (value.co_code, value.co_names, value.co_consts)))
            case set() | frozenset():
                return sorted(map(self._digest, value))
        if type(value) is dict:
            return [self._digest(each) for pair in list(value.items()) for each in pair]
        if type(value) in (list, tuple):
            return list(map(self._digest, list(value)))  # type: ignore[call-overload]
        return self._reduced(value)

    def _reduced(self, value: object) -> list[str]:
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # A connection, a file or a thread. Each refuses in its own way.
            self.is_whole = False
            reduced = (getattr(value, "__dict__", None),)
        if isinstance(reduced, str):
            return [reduced]
        parts = (list(each) if isinstance(each, Iterator) else each for each in reduced)
        return list(map(self._digest, parts))


def _has_only_attributes(part: object) -> bool:
    """Whether it has no slots, and is no kind of list, dictionary or module."""
    bases = type(part).__mro__[:-1]
    return not any(each.__module__ == "builtins" or vars(each).get("__slots__") for each in bases)


def _held_by(function: FunctionType) -> Mapping[str, object]:
    """The values that a function has closed over, and in a notebook the global ones that it names."""
    held: dict[str, object] = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            held |= {name: cell.cell_contents} if name != "__class__" else {}
    if not function.__name__.startswith("__"):
        held |= {f"default {at}": each for at, each in enumerate(function.__defaults__ or ())}
        held |= function.__kwdefaults__ or {}
    file = getattr(sys.modules.get(function.__module__), "__file__", None)
    if is_the_users(function) and not (file and Path(file).is_file()):
        known = function.__globals__
        held |= {name: known[name] for name in function.__code__.co_names if name in known}
    return held
