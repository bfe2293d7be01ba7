"""A digest of the user's own code, so that an edited policy is another agent."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from foreclick.core.text import digest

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


def _imports(name: str, path: Path, source: bytes) -> Iterator[str]:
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
    for parts in (each.split(".") for each in names):
        if parts[0] not in _not_the_users():
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _find(name: str, folders: list[Path]) -> Path | None:
    """Find a module's source without running it, or any package above it."""
    stem = name.replace(".", "/")
    files = (folder / each for folder in folders for each in (f"{stem}/__init__.py", f"{stem}.py"))
    return next(filter(Path.is_file, files), None)


def _is_installed(folder: Path) -> bool:
    is_standard = folder.is_relative_to(sysconfig.get_path("stdlib"))
    return is_standard or not {"site-packages", "dist-packages"}.isdisjoint(folder.parts)
