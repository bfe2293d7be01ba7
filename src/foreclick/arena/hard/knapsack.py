"""The best choice of options under limits, found by trying every choice that fits."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

_MOST_OPTIONS = 63  # A choice is the bits of one integer.
_VALUE, _BITS, _COUNT, _USES = 0, 1, 2, 3  # The rows of the table of choices.


class Packable(NamedTuple):
    """At most one option of a `group` is chosen."""

    name: str
    group: str
    value: int
    uses: Mapping[str, int]


class Packing(NamedTuple):
    """`lead` is how much more it is worth than the next best, which lacks `swaps` of its options.

    Both are 0 if nothing else fits.
    """

    names: tuple[str, ...] = ()
    value: int = 0
    lead: int = 0
    swaps: int = 0

    @property
    def is_well_hidden(self) -> bool:
        """It is the only best choice, and changing one option of the next best does not lead to it."""
        return self.lead > 0 and self.swaps > 1


class Knapsack(NamedTuple):
    """What is used and has no limit may be used once. With `size`, exactly so many options are chosen."""

    options: Sequence[Packable]
    limits: Mapping[str, int]
    size: int | None = None

    def best(self) -> Packing:
        """Return the choice of the greatest value, with its names sorted. It is empty if none fits."""
        choices = self._choices()
        if not choices.size:
            return Packing()
        top = np.argsort(-choices[_VALUE], kind="stable")[:2]
        (value, second), (bits, second_bits) = choices[:_COUNT, top[[0, -1]]].tolist()
        names = (option.name for place, option in enumerate(self.options) if bits >> place & 1)
        return Packing(tuple(sorted(names)), value, value - second, (bits & ~second_bits).bit_count())

    def greedy(self, worth: Callable[[Packable], float] = lambda option: option.value) -> tuple[str, ...]:
        """Return the sorted names that come of always taking the option of most worth that still fits."""
        taken, used = dict[str, str](), Counter[str]()
        for option in sorted(self.options, key=worth, reverse=True):
            fits = all(
                used[name] + amount <= self.limits.get(name, 1) for name, amount in option.uses.items()
            )
            if fits and option.group not in taken and len(taken) != self.size:
                taken[option.group] = option.name
                used.update(option.uses)
        return tuple(sorted(taken.values()))

    def _choices(self) -> np.ndarray:
        """Return a table with a column for each choice that fits."""
        if len(self.options) > _MOST_OPTIONS:
            raise ValueError(f"A knapsack has at most {_MOST_OPTIONS} options.")
        used = sorted({name for option in self.options for name in option.uses})
        most = self.size or len(self.options)
        limits = np.array([most, *(self.limits.get(name, 1) for name in used)])[:, None]
        groups: dict[str, list[np.ndarray]] = {}
        for place, option in enumerate(self.options):
            column = [option.value, 1 << place, 1, *(option.uses.get(name, 0) for name in used)]
            groups.setdefault(option.group, []).append(np.array(column)[:, None])
        choices = np.zeros((_USES + len(used), 1), np.int64)
        full = []  # Those that have their size are set aside, since they cannot grow.
        for group in groups.values():
            grown = np.hstack(
                [choices[:, (choices[_COUNT:] <= limits - each[_COUNT:]).all(0)] + each for each in group]
            )
            is_full = grown[_COUNT] == most
            full.append(grown[:, is_full])
            choices = np.hstack([choices, grown[:, ~is_full]])
        return np.hstack([*full, choices[:, :0] if self.size else choices])
