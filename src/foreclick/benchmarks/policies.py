"""From what `--policy` and its companions say to a policy for each episode."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from foreclick.agents.agent import Agent
from foreclick.agents.baselines import AtRandom, Idle
from foreclick.arena import suite
from foreclick.arena.reference import Reference, Stale
from foreclick.arena.revisions import suite as revised
from foreclick.arena.revisions.scripts import RevisedTemplate
from foreclick.arena.templates import Template
from foreclick.benchmarks.setups import LLM, MULTIMODAL, Setup
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Policy, Proposer
from foreclick.core.tasks import Task
from foreclick.episodes.choosing import make_policy
from foreclick.episodes.strategies import BASELINE, strategy_named
from foreclick.graders.grading import Graders, Mode
from foreclick.models.roles import Roles
from foreclick.models.settings import is_in_the_file
from foreclick.sites.arena import Arena

AnyPolicy = str | Path | Setup | Policy

_ORACLES = {"reference": Reference, "stale": Stale}
_TEMPLATES: dict[str, Template | RevisedTemplate] = {**suite.TEMPLATES, **revised.TEMPLATES}


@dataclass(frozen=True)
class Contender:
    """`name` is what the store calls it. `uses_llm` says that it has taken `--model` for itself."""

    name: str
    cast: Callable[[Task, Arena], Policy]
    uses_llm: bool = False
    strategy: str = BASELINE

    def under(self, strategy: str) -> "Contender":
        """Under another name, so that each strategy has episodes of its own."""
        strategy_named(strategy)
        flags, mark, digest = self.name.partition(" #")
        name = self.name if strategy == BASELINE else f"{flags} --strategy {strategy}{mark}{digest}"
        return replace(self, name=name, strategy=strategy)


def open_policy(
    policy: AnyPolicy, seed: int, model: str | None = None, base_url: str | None = None
) -> Contender:
    """A class is called once for each episode. An object serves them all, concurrently."""
    if not isinstance(policy, str | Path | Setup):
        return _as_it_is(_name_of(policy), policy)
    setup = policy if isinstance(policy, Setup) else Setup(policy)
    name, roles = str(setup.policy), Roles(setup.model or model, setup.base_url or base_url)
    is_bare = setup == Setup(setup.policy, model=setup.model, base_url=setup.base_url)
    if name in _ORACLES and is_bare:
        return Contender(name, partial(_oracle, _ORACLES[name]))
    built_in = {**_ORACLES, "idle": Idle(), "random": AtRandom(seed)}
    found = built_in.get(name) or (
        None if name in (LLM, MULTIMODAL) or Path(name).is_dir() else _imported(name)
    )
    if isinstance(found, Policy) and is_bare:
        return _as_it_is(name, found)
    if found is not None and not isinstance(found, Proposer):
        method = "act(self, context)" if is_bare else "propose(self, context, count)"
        raise ForeclickError(
            f"{name} is no policy{'' if is_bare else ' that proposes several actions'}. "
            f"Use llm, a trained policy's folder, or a class of yours with `async def {method}`."
        )
    agent = setup.agent(roles, found() if isinstance(found, type) else found)
    return Contender(setup.name(roles), lambda task, arena: agent, roles.are_in_use)


def graders_beside(
    contenders: Sequence[Contender], mode: Mode, model: str | None, base_url: str | None
) -> Graders:
    """Flags that name the agent's model must not replace a grader that the settings file names."""
    is_taken = any(each.uses_llm for each in contenders) and is_in_the_file("grader")
    return Graders(Roles() if is_taken else Roles(model, base_url), mode)


def _as_it_is(name: str, policy: object) -> Contender:
    if not isinstance(policy, Policy):
        raise ForeclickError(f"{name} is no policy. Give it a method `async def act(self, context)`.")
    return Contender(name, lambda task, arena: make_policy(policy) if isinstance(policy, type) else policy)


def _name_of(policy: object) -> str:
    if isinstance(policy, Agent) and policy.name:
        return policy.name
    if isinstance(policy, Agent):
        parts = (policy.proposer, policy.ranker, policy.world_model)
        settings = [f"best of {policy.best_of}", *[f"lookahead {policy.lookahead}"] * bool(policy.lookahead)]
        return ", ".join(
            (*(_name_of(each) for each in parts if each), *settings, *["vision"] * policy.vision)
        )
    kind = policy if isinstance(policy, type) else type(policy)
    return f"{kind.__module__}:{kind.__qualname__}"


def has_reference(task: Task) -> bool:
    return task.template in _TEMPLATES


def _oracle(kind: type[Reference], task: Task, arena: Arena) -> Policy:
    if not has_reference(task):
        raise ForeclickError(
            f"Only the arena's tasks have a reference, and {task.id} is none. Name another policy."
        )
    return kind(_TEMPLATES[task.template], task, arena)


def _imported(name: str) -> object:
    if ":" not in name:
        raise ForeclickError(
            f"There is no policy {name!r}. Use llm, a trained policy's folder, reference, stale, idle, "
            "random or module:object."
        )
    if name.partition(":")[0].endswith(".py"):
        raise ForeclickError(f"{name} names a file. Name its module, as in mine:Agent for mine.py.")
    sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ForeclickError(f"The policy {name} cannot be imported: {error}.") from None
