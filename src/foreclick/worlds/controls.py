"""The controls that every figure stands beside: knowing nothing, knowing the action, knowing the answer."""

from collections.abc import Iterable

from foreclick.core.actions import Action
from foreclick.core.changes import describe_change
from foreclick.core.types import Context, Prediction, Transition


class Chance:
    """Says nothing, so a judge without a bias scores one in N."""

    async def predict(self, context: Context, action: Action) -> Prediction:
        return Prediction("")


class Echo:
    """Repeats the action and its element's line. A model earns credit only for what it adds to this."""

    async def predict(self, context: Context, action: Action) -> Prediction:
        target = context.observation.target_of(action)
        return Prediction(f"{action.name} {action.text} {target or ''}".strip())


class TrueChange:
    """An oracle: it describes what was recorded, and so shows how much a judge can tell at best."""

    def __init__(self, transitions: Iterable[Transition]) -> None:
        self._recorded = {(each.context, each.action): each for each in transitions}

    async def predict(self, context: Context, action: Action) -> Prediction:
        return Prediction(describe_change(self._recorded[context, action]))
