"""What a visit's scripts draw by chance, kept so that another visit draws the same."""

import secrets
from typing import NamedTuple

from foreclick.browser.scripts import call, script

_KEY_WORDS = 8


class _Labels(NamedTuple):
    """What tells one step's draws from another's."""

    loads: str  # For the documents that load during it.
    draws: str  # For those that were there before.


class SharedChance:
    """The user's seed or else a secret key, and the labels of each step so far."""

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self._key = [secrets.randbits(32) for _ in range(_KEY_WORDS)]
        self._steps = {0: _Labels("0", "0")}
        self._branch = ""
        self._step, self._documents, self._workers = 0, -1, 0

    def copy(self, *, branches: bool = False) -> "SharedChance":
        """Make one that repeats the steps so far. If it `branches`, its later steps draw other values."""
        twin = SharedChance(self._seed)
        twin._key, twin._steps = self._key, dict(self._steps)
        twin._branch = secrets.token_hex(8) if branches else self._branch
        return twin

    def begin_step(self, step: int, documents: int = -1) -> None:
        """`documents` counts those loaded so far. Until it rises the prelude stays, which saves a call."""
        if step not in self._steps:
            label = f"{self._branch}{step}"
            is_unused = documents == self._documents
            self._steps[step] = _Labels(self._steps[self._step].loads if is_unused else label, label)
        if step != self._step:
            self._step, self._documents, self._workers = step, documents, 0

    @property
    def step_label(self) -> str:
        return self._steps[self._step].draws

    def for_documents(self) -> dict[str, object]:
        """Return the settings for chance.js, or else for keyed.js."""
        if self._seed is not None:
            return {"seed": f"{self._seed} {self._step}"}
        return {"key": self._key, "load": self._steps[self._step].loads}

    def for_worker(self) -> str:
        """Write the script for a worker that is about to start."""
        self._workers += 1
        name = f"{self.step_label} worker {self._workers}"
        if self._seed is not None:
            return call(script("chance"), f"{self._seed} {name}")
        return call(script("keyed"), self._key, name)
