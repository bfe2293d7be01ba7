"""Which agent a name in a store stands for, and so which episodes and cached replies resume its run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.text import digest
from foreclick.core.user_code import timeout_flag
from foreclick.llm.cache import cached_for, write_private_text
from foreclick.revisions import BASELINE, strategy_named
from foreclick.rollout.identity import state_of
from foreclick.rollout.live_sites import base_name
from foreclick.rollout.load import load_graders
from foreclick.rollout.runner import Runner
from foreclick.store import StoreFolder

log = logging.getLogger(__name__)

FOLDER = "runs"


class _RunFile(BaseModel):
    """`agent` is a digest of who plays under one name. `id` is random, so that no other store has it."""

    version: Literal[1] = 1
    agent: str
    id: str


def with_state(runner: Runner) -> Runner:
    """Add what an object holds to the digest in its policy's name. Call it before any episode changes that.

    One that cannot be read whole is like no other object, unless the user vouches for it with a name.
    """
    name = runner.policy.name
    state, unread = state_of(runner.spec.policy)
    if unread and not runner.spec.name:
        log.warning(
            "%s holds something that cannot be compared, such as a connection, so only this very object "
            "can resume its run. To resume it later, give `run` a `name`, or give it as module:object.",
            base_name(name),
        )
        state += unread
    name = f"{base_name(name)} #{digest(name, state)[:6]}" if state else name
    return replace(runner, policy=runner.policy._replace(name=name))


def names_of(runner: Runner) -> tuple[str, str]:
    """Return the name that a run asks the store for, and its identity, which the user cannot choose."""
    spec, identity = runner.spec, runner.policy.name
    labelled = f" --label-with {runner.finisher.name}" if runner.finisher else ""
    name = spec.name or (spec.alias or identity) + labelled + timeout_flag(spec.policy_timeout)
    if spec.strategy == BASELINE:
        return name, identity
    writer = _writer_edition(runner)
    return _with_strategy(name, spec.strategy, writer), _with_strategy(identity, spec.strategy, writer)


def check_name_is_free(store: StoreFolder, runner: Runner) -> None:
    """Refuse a name that stands for another policy. Another version of the same one is kept apart."""
    name, identity = names_of(runner)
    if (holder := store.runs.holder_of(name)) and base_name(holder) != base_name(identity):
        raise ForeclickError(
            f"In {store.folder}, the name {name} stands for {base_name(holder)}, and this is "
            f"{base_name(identity)}. Give it another --name."
        )


@contextmanager
def resuming(store: StoreFolder, runner: Runner) -> Iterator[str]:
    """Cache replies for this run alone, and yield the name that its episodes have in the store.

    A name that the user chose stays with the agent that first played under it.
    """
    given, identity = names_of(runner)
    name = store.runs.claim(given, identity, adopts=not runner.spec.alias)
    if name != given:
        log.warning("The store's %s is another version or another agent, so this one is %s.", given, name)
    agent, file = digest(identity), store.folder / FOLDER / f"{digest(name)}.json"
    if not (run := _read(file)) or run.agent != agent:
        run = _RunFile(agent=agent, id=token_hex(12))
        write_private_text(file, run.model_dump_json())
    with cached_for(run.id, runner.spec.seed):
        yield name


def _writer_edition(runner: Runner) -> str:
    spec, strategy = runner.spec, strategy_named(runner.spec.strategy)
    if not (strategy.rewrites or strategy.rewinds):
        return ""
    roles = load_graders([runner.policy], "strict", spec.model, spec.base_url).roles
    roles.lend("grader", to="writer")
    return roles.edition_of("writer") if roles.is_named("writer") else ""


def _with_strategy(name: str, strategy: str, writer: str) -> str:
    """Each strategy, and each model that rewrites goals for it, has episodes of its own."""
    flags, mark, code = name.partition(" #")
    return f"{flags} --strategy {strategy}" + (f" #{digest(code, writer)[:6]}" if writer else mark + code)


def _read(file: Path) -> _RunFile | None:
    try:
        return _RunFile.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise ForeclickError(
            f"{file} is damaged, or of a newer format. Delete it, or upgrade Foreclick."
        ) from None
