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
from foreclick.llm.cache import cached_for, write_private_text
from foreclick.rollout.identity import state_of
from foreclick.rollout.live_sites import base_name
from foreclick.rollout.policies import Contender
from foreclick.store import StoreFolder

log = logging.getLogger(__name__)

FOLDER = "runs"


class _RunFile(BaseModel):
    """`agent` is a digest of who plays under one name. `id` is random, so that no other store has it."""

    version: Literal[1] = 1
    agent: str
    id: str


def with_state(contender: Contender, policy: object, *, is_named: bool) -> Contender:
    """Add what an object holds to the contender's digest.

    One that cannot be read whole is like no other object, unless the user vouches for it with a name.
    """
    state, unread = state_of(policy)
    if unread and not is_named:
        log.warning(
            "%s holds something that cannot be compared, such as a connection, so only this very object "
            "can resume its run. To resume it later, give `run` a `name`, or give it as module:object.",
            base_name(contender.name),
        )
        state += unread
    if not state:
        return contender
    name = f"{base_name(contender.name)} #{digest(contender.name, state)[:6]}"
    return replace(contender, name=name, identity=name)


def check_name_is_free(store: StoreFolder, contender: Contender) -> None:
    """Refuse a name that stands for another policy. Another version of the same one is kept apart."""
    holder = store.runs.holder_of(contender.name)
    if holder and base_name(holder) != base_name(contender.identity):
        raise ForeclickError(
            f"In {store.folder}, the name {contender.name} stands for {base_name(holder)}, and this is "
            f"{base_name(contender.identity)}. Give it another --name."
        )


@contextmanager
def resuming(store: StoreFolder, contender: Contender, seed: int) -> Iterator[Contender]:
    """Cache replies for this run alone, and yield the contender under the name that its episodes have.

    A name that the user chose stays with the agent that first played under it.
    """
    name = store.runs.claim(contender.name, contender.identity, adopts=not contender.is_label)
    if name != contender.name:
        log.warning(
            "The store's %s is another version or another agent, so this one is %s.", contender.name, name
        )
    agent, file = digest(contender.identity), store.folder / FOLDER / f"{digest(name)}.json"
    if not (run := _read(file)) or run.agent != agent:
        run = _RunFile(agent=agent, id=token_hex(12))
        write_private_text(file, run.model_dump_json())
    with cached_for(run.id, seed):
        yield replace(contender, name=name)


def _read(file: Path) -> _RunFile | None:
    try:
        return _RunFile.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise ForeclickError(
            f"{file} is damaged, or of a newer format. Delete it, or upgrade Foreclick."
        ) from None
