"""A small neural network that says what kind of thing an action does, from the words of its control.

Its words are hashed, and each has a vector of its meaning, so that it can read a verb that it never met.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foreclick.core.arrays import Arrays
from foreclick.core.changes import EFFECTS
from foreclick.core.outcomes import EVENTS
from foreclick.world_models.general.facts import Fact, shows
from foreclick.world_models.general.situation import ActionSituation, label_words

Numbers = NDArray[np.float32]

# Words that the pages of many sites have. The network learns which kinds of control bring each.
_USUAL_WORDS = (
    "Cancel, Save, Delete, Edit, Add, Create, New, Remove, Close, Confirm, Submit, Update, Search, Filter, "
    "Reset, Next, Previous, Back, Name, Title, Description, Email, Password, Date, Status, Type, Actions, "
    "Settings, Comment, Help, Results, Sign in, Log in, successfully, saved, created, added, updated, "
    "deleted, removed, changed, required, error, found, Are you sure, Please fill out this field"
)
OUTCOMES = (
    *(Fact("effect", effect) for effect in EFFECTS),
    *(Fact("event", event) for event in EVENTS),
    Fact("flag", "writes"),
    Fact("flag", "irreversible"),
    *(Fact("data", f"{verb} something") for verb in ("adds", "updates", "deletes")),
    *map(shows, _USUAL_WORDS.split(", ")),
)
KINDS_OF_OUTCOME = sum(fact.kind != "shows" for fact in OUTCOMES)  # They come first.
FLAGS = [at for at, fact in enumerate(OUTCOMES) if fact.kind == "flag"]


class Reading(NamedTuple):
    """What the network is given: its tokens' hashes, and numbers."""

    tokens: list[int]
    numbers: Numbers


def hashes_of(tokens: Iterable[str]) -> list[int]:
    return [crc32(token.encode(errors="replace")) for token in tokens]


@dataclass(frozen=True)
class Embedding:
    """A vector for each hash. `hashes` is sorted."""

    hashes: NDArray[np.uint32]
    vectors: Numbers

    def rows_of(self, hashes: list[int]) -> NDArray[np.intp]:
        sought = np.array(hashes, np.uint32)
        rows = np.searchsorted(self.hashes, sought).clip(max=len(self.hashes) - 1)
        known: NDArray[np.intp] = rows[self.hashes[rows] == sought]
        return known

    def sum_of(self, hashes: list[int]) -> Numbers:
        total: Numbers = self.vectors[self.rows_of(hashes)].sum(axis=0, dtype=np.float32)
        return total

    def meaning_of(self, said: list[str]) -> Numbers:
        total = self.sum_of(hashes_of(said))
        return total / np.float32(np.linalg.norm(total) or 1)


def read(situation: ActionSituation, meanings: Embedding) -> tuple[Reading, Reading]:
    """Return the reading of the element on its page, and that of the element with only the page's title."""
    cue, name = situation.cue, label_words(situation.cue.name)
    texts = name[:1], name, label_words(cue.link.partition("?")[0][-60:]), label_words(cue.title)[:4]
    element = np.concatenate([*map(meanings.meaning_of, texts), situation.element_numbers], dtype=np.float32)
    page, tokens = np.array([1, *situation.page_numbers], np.float32), hashes_of(situation.element_tokens())
    return (
        Reading([*tokens, *hashes_of(situation.page_tokens())], np.concatenate([element, page])),
        Reading(tokens, np.concatenate([element, 0 * page])),
    )


@dataclass(frozen=True)
class Network:
    """One hidden layer over the tokens and the numbers. The last row of each matrix is its bias."""

    meanings: Embedding
    tokens: Embedding
    hidden: Numbers
    output: Numbers

    def chances(self, readings: tuple[Reading, Reading]) -> Numbers:
        """The chance of each of `OUTCOMES`."""
        whole, alone = map(self._chances, readings)
        # Only the elements that stood alone in training were of banks, bookings and the like.
        whole[FLAGS] = (whole[FLAGS] + alone[FLAGS]) / 2
        return whole

    def _chances(self, reading: Reading) -> Numbers:
        sums = self.tokens.sum_of(reading.tokens) + reading.numbers @ self.hidden[:-1] + self.hidden[-1]
        return logistic(sums.clip(0) @ self.output[:-1] + self.output[-1])

    def as_arrays(self) -> Arrays:
        tables = {"meanings": self.meanings, "tokens": self.tokens}
        arrays = {f"{name}_{part}": e for name, table in tables.items() for part, e in vars(table).items()}
        return arrays | {"hidden": self.hidden, "output": self.output}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        meanings, tokens = (
            Embedding(*(arrays[f"{name}_{part.name}"] for part in fields(Embedding)))
            for name in ("meanings", "tokens")
        )
        return cls(meanings, tokens, arrays["hidden"], arrays["output"])


def logistic(logits: Numbers) -> Numbers:
    chances: Numbers = 1 / (1 + np.exp(-logits.clip(-30, 30)))
    return chances
