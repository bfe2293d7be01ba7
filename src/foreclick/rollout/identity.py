"""Digests that tell one agent from another: of the user's source, and of what a policy object holds."""

import ast
import hashlib
import logging
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path
from secrets import token_hex
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple
from weakref import finalize

from foreclick.agents.agent import Agent
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.llm.roles import edition_of
from foreclick.rollout.setup import Setup

_PLAIN = (str, int, float, complex, bool, type(None), type(...))
_WITHOUT_SETTINGS = (logging.Logger, type(threading.Lock()), type(threading.RLock()), threading.Event)
_MOST_VALUES = 2_000_000
_OURS = "foreclick"
# Stores name these classes by the paths of the first release. Changing one would repeat its episodes.
_STORED_NAMES = {
    "Idle": "foreclick.agents.baselines:Idle",
    "AtRandom": "foreclick.agents.baselines:AtRandom",
    "SmallPolicy": "foreclick.agents.small.policy:SmallPolicy",
    "LanguageModelProposer": "foreclick.agents.prompted:LanguageModelProposer",
    "Conversing": "foreclick.agents.conversation:Conversing",
    "SmallRanker": "foreclick.rankers.small.model:SmallRanker",
    "LanguageModelRanker": "foreclick.rankers.llm:LanguageModelRanker",
    "_TunedRanker": "foreclick.rankers.tuned:_TunedRanker",
    "Memory": "foreclick.worlds.memory.model:Memory",
    "Rules": "foreclick.worlds.rules:Rules",
    "Oracle": "foreclick.worlds.oracle:Oracle",
    "PromptedWorldModel": "foreclick.worlds.prompted:PromptedWorldModel",
    "WebWorld": "foreclick.worlds.adapters:WebWorld",
    "WebDreamer": "foreclick.worlds.adapters:WebDreamer",
}
_READ: dict[str, tuple[object, bytes]] = {}  # By module: its spec, which a reload replaces, and its source.


class AgentState(NamedTuple):
    """The digest of what a policy holds, which is empty if it holds nothing.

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
    """Digests values as `copy` does, in an order that is the same in every process."""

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
        if type(value).__module__.startswith("foreclick.llm.") and (edition := edition_of(value)):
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


def stored_name(code: type | FunctionType) -> str:
    """Return the name that a store has for a class or function. Moving one of ours does not change it."""
    if str(code.__module__).partition(".")[0] == _OURS:
        return _STORED_NAMES.get(code.__qualname__, f"{_OURS}:{code.__qualname__}")
    return f"{code.__module__}:{code.__qualname__}"


def name_in_digest(code: type | FunctionType) -> str:
    """Return the stored name, or "" for our inner classes, which are known by what they hold."""
    return "" if (name := stored_name(code)).startswith(f"{_OURS}:") and isinstance(code, type) else name


def source_digest(module: str) -> str:
    """Digest an imported module and all that it imports, except installed libraries. Empty for ours."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if module.partition(".")[0] == _OURS or not (file and Path(file).is_file()):
        return ""
    sources: dict[str, bytes] = {}
    waiting = [(module, Path(file))]
    home = Path(file).parents[module.count(".") + (Path(file).stem == "__init__")]
    folders = [each for each in map(Path, sys.path) if not _is_installed(each)]
    while waiting:
        name, path = waiting.pop()
        if name not in sources:
            sources[name] = _running_source(name, path)
            for each in _imports(name, path, sources[name]):
                is_sibling = each.partition(".")[0] == module.partition(".")[0]
                if found := _find(each, [home, *folders] if is_sibling else folders):
                    waiting.append((each, found))
    return digest(*((name, hashlib.sha256(sources[name]).hexdigest()) for name in sorted(sources)))


def class_digest(kind: type) -> str:
    """Digest the modules that define a class and its bases, or in a notebook their methods."""
    own = (each for each in kind.__mro__ if each.__module__.partition(".")[0] not in _not_the_users())
    parts = [source_digest(each.__module__) or _methods_digest(each) for each in own]
    return digest(*parts) if parts else ""


def is_the_users(code: object) -> bool:
    """Whether a module, class or function is neither ours, nor Python's, nor of an installed library."""
    name = code.__name__ if isinstance(code, ModuleType) else str(getattr(code, "__module__", ""))
    file = getattr(sys.modules.get(name), "__file__", None)
    return name.partition(".")[0] not in _not_the_users() and not (file and _is_installed(Path(file)))


def _not_the_users() -> set[str]:
    return {_OURS, *sys.stdlib_module_names}


def _methods_digest(kind: type) -> str:
    def parts(value: object) -> object:
        if isinstance(code := getattr(value, "__code__", value), CodeType):
            return code.co_code, code.co_names, [parts(each) for each in code.co_consts]
        return value if isinstance(value, str | int | float | bytes) else None

    return digest(*((name, parts(value)) for name, value in vars(kind).items() if name != "__firstlineno__"))


def _running_source(name: str, path: Path) -> bytes:
    """A module that is edited after its import goes on running the source that it had."""
    if (module := sys.modules.get(name)) is None:
        return path.read_bytes()
    if name not in _READ or _READ[name][0] is not module.__spec__:
        _READ[name] = module.__spec__, path.read_bytes()
    return _READ[name][1]


@lru_cache(maxsize=1024)
def _imports(name: str, path: Path, source: bytes) -> tuple[str, ...]:
    """The names that may be modules, with their parents. Imports inside functions count."""
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):  # Such as a compiled extension.
        nodes = []
    names = [name]
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{parent}.{each.name}" for each in node.names]
    own = (parts for each in names if (parts := each.split("."))[0] not in _not_the_users())
    return tuple(".".join(parts[: end + 1]) for parts in own for end in range(len(parts)))


def _find(name: str, folders: list[Path]) -> Path | None:
    """Find a module's source without running it, or any package above it."""
    stem = name.replace(".", "/")
    files = (folder / each for folder in folders for each in (f"{stem}/__init__.py", f"{stem}.py"))
    return next(filter(Path.is_file, files), None)


def _is_installed(folder: Path) -> bool:
    is_standard = folder.is_relative_to(sysconfig.get_path("stdlib"))
    return is_standard or not {"site-packages", "dist-packages"}.isdisjoint(folder.parts)
