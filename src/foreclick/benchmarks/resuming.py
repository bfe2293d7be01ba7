"""Which agent a name in a store stands for, and so which episodes and cached replies resume its run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel, ValidationError

from foreclick.benchmarks.policies import Contender
from foreclick.core.errors import ForeclickError
from foreclick.core.text import digest
from foreclick.models.resuming import cached_for, write_private_text
from foreclick.store import Store

log = logging.getLogger(__name__)

FOLDER = "runs"


class _Run(BaseModel):
    """`agent` is a digest of who plays under one name. `id` is random, so that no other store has it."""

    version: Literal[1] = 1
    agent: str
    id: str


@contextmanager
def resuming(store: Store, contender: Contender, seed: int) -> Iterator[Contender]:
    """Cache replies for this run alone, and yield the contender under the name that its episodes have.

    A name that the user chose stays with the agent that first played under it.
    """
    agent = digest(contender.identity)
    run = _read(_file(store, contender.name))
    if run and run.agent != agent and any(each.policy == contender.name for each in store.attempts()):
        taken, contender = contender.name, replace(contender, name=f"{contender.name} #{agent[:6]}")
        log.warning(
            "The store's %s is another model or other code, so this one is %s.", taken, contender.name
        )
        run = _read(_file(store, contender.name))
    if not run or run.agent != agent:
        run = _Run(agent=agent, id=token_hex(12))
        write_private_text(_file(store, contender.name), run.model_dump_json())
    with cached_for(run.id, seed):
        yield contender


def _file(store: Store, name: str) -> Path:
    return store.folder / FOLDER / f"{digest(name)}.json"


def _read(file: Path) -> _Run | None:
    try:
        return _Run.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise ForeclickError(
            f"{file} is damaged, or of a newer format. Delete it, or upgrade Foreclick."
        ) from None
