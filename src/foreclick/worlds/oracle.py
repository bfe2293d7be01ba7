"""The world model that cannot be wrong: it forks, acts, and describes what really changed."""

from foreclick.core.actions import Action
from foreclick.core.changes import describe_outcome
from foreclick.core.elements import for_another_visit
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Environment
from foreclick.core.types import Context, Prediction, Transition


class Oracle:
    """It predicts from the state that `environment` is in now, and leaves it in that state."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    async def predict(self, context: Context, action: Action) -> Prediction:
        async with self._environment.fork() as fork:
            before = await fork.observe()
            asked, found = context.observation.parsed, before.parsed
            # A clock may have ticked since the context was observed, so equal trees are too much to ask.
            if asked.key != found.key and (asked.address or asked.title) != (found.address or found.title):
                raise Unscored("oracle", "the environment is on another page. Predict before you step.")
            # The context may be from another visit, which gave other ids.
            twin = action if asked.ids == found.ids else for_another_visit(action, asked, found)
            if twin is None:
                raise Unscored(
                    "oracle", f"element {action.target} of the context is not in the environment's page."
                )
            after = await fork.step(twin)
        taken = Transition(Context(context.goal, context.history, before), twin, after)
        return Prediction(describe_outcome(taken), confidence=1.0)
