"""The label of each world model's row. The controls keep theirs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel

Name = str | Path


def labelled(
    given: Name | Sequence[Name] | Mapping[str, Name | WorldModel], controls: Sequence[str]
) -> dict[str, Name | WorldModel]:
    if isinstance(given, Mapping):
        entries = dict(given)
    else:
        names = [given] if isinstance(given, Name | WorldModel) else list(given)
        if not all(isinstance(name, Name) for name in names):
            raise ForeclickError('A world model object needs a label. Give it as {"mine": model}.')
        paths = list(dict.fromkeys(map(Path, names)))
        short = Counter([*controls, *(path.name for path in paths), ""])
        entries = {path.name if short[path.name] == 1 else f"{path}/": path for path in paths}
    if taken := [label for label in entries if label in controls]:
        raise ForeclickError(
            f"{taken[0]!r} is a control, and is always shown. Give your model another label."
        )
    return entries
