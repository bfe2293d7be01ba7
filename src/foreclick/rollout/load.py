"""From what `--policy` and its companions say to a policy for each episode."""

import atexit
import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from foreclick.agents.agent import Agent
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Policy, Proposer
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.environment.policies import BUILT_IN
from foreclick.environment.sites import Arena
from foreclick.graders.grade import Graders, Mode
from foreclick.llm.roles import Roles, edition_of
from foreclick.llm.settings import is_model_configured
from foreclick.rollout.identity import class_digest, source_digest, stored_name
from foreclick.rollout.setup import LLM, MULTIMODAL, Setup

AnyPolicy = str | Path | Setup | Policy

_DEEPEST_MODEL = 3  # A policy holds an agent, which holds a proposer, which holds a model.


class NamedPolicy(NamedTuple):
    """An opened policy. `name` has a digest of its code and models. `for_task` serves one episode."""

    name: str
    for_task: Callable[[Task, Arena], Policy | type[Policy] | str]
    uses_llm: bool = False
    takes_flags: bool = False  # The command's `--model` and `--base-url` name its own model.


def load_graders(
    policies: Sequence[NamedPolicy], mode: Mode, model: str | None, base_url: str | None
) -> Graders:
    """Open the graders of these agents. Flags that name an agent's own model never name its grader."""
    if not any(each.uses_llm for each in policies):
        return Graders(Roles(model, base_url), mode)
    if is_model_configured("grader"):
        return Graders(Roles(), mode)
    is_for_the_grader = bool(model) and not any(each.takes_flags for each in policies)
    return Graders(Roles(model, base_url, may_grade=is_for_the_grader), mode)


def open_policy(
    policy: AnyPolicy | NamedPolicy, model: str | None = None, base_url: str | None = None
) -> NamedPolicy:
    """Import or load a policy. A class is called once for each episode, and an object serves them all."""
    if isinstance(policy, NamedPolicy):
        return policy
    if not isinstance(policy, str | Path | Setup):
        return _as_it_is(_name_of(policy), policy, _digest_of(policy))
    setup = policy if isinstance(policy, Setup) else Setup(policy)
    name, roles = str(setup.policy), Roles(setup.model or model, setup.base_url or base_url)
    is_bare = setup == Setup(setup.policy, model=setup.model, base_url=setup.base_url)
    if name in BUILT_IN and is_bare:
        return NamedPolicy(name, lambda task, arena: name)
    found: object = name if name in BUILT_IN else None  # None of these proposes, so it is refused below.
    code = ""
    if found is None and not (name in (LLM, MULTIMODAL) or Path(name).is_dir()):
        found = _imported(name)
        code = source_digest(name.partition(":")[0]) + _digest_of(found) + _own_name(found)
    if isinstance(found, Policy) and is_bare:
        return _as_it_is(name, found, code)
    if found is not None and not isinstance(found, Proposer):
        method = "act(self, context)" if is_bare else "propose(self, context, count)"
        raise ForeclickError(
            f"{name} is no policy{'' if is_bare else ' that proposes several actions'}. "
            f"Use llm, a trained policy's folder, or a class of yours with `async def {method}`."
        )
    agent = setup.agent(roles, found() if isinstance(found, type) else found)
    takes_flags = roles.are_in_use and roles.model == model
    return NamedPolicy(setup.name(roles, code), lambda task, arena: agent, roles.are_in_use, takes_flags)


def _as_it_is(name: str, policy: object, code: str) -> NamedPolicy:
    if not isinstance(policy, Policy):
        raise ForeclickError(f"{name} is no policy. Give it a method `async def act(self, context)`.")
    name = f"{name} #{digest(code)[:6]}" if code else name
    return NamedPolicy(name, lambda task, arena: policy)


def _own_name(policy: object) -> str:
    """The name that `load_agent` gave it, which has a digest already."""
    return policy.name if isinstance(policy, Agent) else ""


def _digest_of(policy: object) -> str:
    """Digest the user's code and the language models in a policy. Empty where it has neither."""
    if _own_name(policy):
        return ""
    parts = [policy.proposer, policy.ranker, policy.world_model] if isinstance(policy, Agent) else [policy]
    code = [class_digest(each if isinstance(each, type) else type(each)) for each in parts]
    return "".join((*code, *_model_editions(policy, _DEEPEST_MODEL)))


def _model_editions(part: object, depth: int) -> Iterator[str]:
    if type(part).__module__.startswith("foreclick.llm."):
        yield edition_of(part)
    elif depth:
        for value in getattr(part, "__dict__", {}).values():
            if type(value).__module__.startswith("foreclick."):
                yield from _model_editions(value, depth - 1)


def _name_of(policy: object) -> str:
    if name := _own_name(policy):
        return name
    if isinstance(policy, Agent):
        parts = (policy.proposer, policy.ranker, policy.world_model)
        settings = [f"best of {policy.best_of}", *[f"lookahead {policy.lookahead}"] * bool(policy.lookahead)]
        settings += [f"search {policy.search}"] * bool(policy.search)
        return ", ".join(
            (*(_name_of(each) for each in parts if each), *settings, *["vision"] * policy.vision)
        )
    return stored_name(policy if isinstance(policy, type) else type(policy))


def _imported(name: str) -> object:
    if ":" not in name:
        raise ForeclickError(
            f"There is no policy {name!r}. Use llm, a trained policy's folder, reference, stale, guess, "
            "idle, random or module:object."
        )
    if name.partition(":")[0].endswith(".py"):
        raise ForeclickError(f"{name} names a file. Name its module, as in mine:Agent for mine.py.")
    sys.path.append(str(Path.cwd()))
    atexit.unregister(gc.freeze)  # A file that the policy leaves open is flushed by the last collection.
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ForeclickError(f"The policy {name} cannot be imported: {error}.") from None
    except SystemExit:
        raise ForeclickError(
            f"Importing the policy {name} ends the program. Put that code under `if __name__ == '__main__':`."
        ) from None
