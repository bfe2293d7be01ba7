"""From what `--policy` says to a policy for each episode."""

import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from foreclick.agents.baselines import AtRandom, Idle
from foreclick.arena.reference import Reference
from foreclick.arena.suite import TEMPLATES
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Policy
from foreclick.core.tasks import Task
from foreclick.episodes.attempt import blaming_the_policy
from foreclick.sites.arena import Arena

Casting = Callable[[Task, Arena], Policy]


def open_policy(policy: str | Policy, seed: int) -> Casting:
    """A class is called once for each episode. An object serves them all, concurrently."""
    if policy == "reference":
        return _reference
    built_in = {"idle": Idle(), "random": AtRandom(seed)}
    found = (built_in.get(policy) or _imported(policy)) if isinstance(policy, str) else policy
    if not isinstance(found, Policy):
        raise ForeclickError(f"{policy} is no policy. Give it a method `async def act(self, context)`.")
    return lambda task, arena: _made(found) if isinstance(found, type) else found


def name_of(policy: str | Policy) -> str:
    kind = policy if isinstance(policy, type) else type(policy)
    return policy if isinstance(policy, str) else f"{kind.__module__}:{kind.__qualname__}"


def _made(kind: Callable[[], Policy]) -> Policy:
    with blaming_the_policy():
        return kind()


def _reference(task: Task, arena: Arena) -> Policy:
    if task.template not in TEMPLATES:
        raise ForeclickError(
            f"Only the arena's tasks have a reference, and {task.id} is none. Name another policy."
        )
    return Reference(TEMPLATES[task.template], task, arena)


def _imported(name: str) -> object:
    if ":" not in name:
        raise ForeclickError(f"There is no policy {name!r}. Use reference, idle, random or module:object.")
    if name.partition(":")[0].endswith(".py"):
        raise ForeclickError(f"{name} names a file. Name its module, as in mine:Agent for mine.py.")
    sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ForeclickError(f"The policy {name} cannot be imported: {error}.") from None
