"""The world model that cannot be wrong: it forks, acts, and describes what really changed."""

from foreclick.core.actions import Action
from foreclick.core.changes import describe_change
from foreclick.core.elements import ElementKey
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Environment
from foreclick.core.tree import Tree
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
            action = _for_this_visit(action, asked, found)
            after = await fork.step(action)
        change = describe_change(Transition(Context(context.goal, context.history, before), action, after))
        # A blocked write is in the tree already, and is no fault of the action.
        failure = f" The action fails: {after.error}" if after.error and not after.blocked else ""
        return Prediction(change + failure, confidence=1.0)


def _for_this_visit(action: Action, asked: Tree, found: Tree) -> Action:
    """The context may be from another visit, which gave other ids."""
    if asked.ids == found.ids:
        return action
    arguments = (
        (name, _id_in(found, asked, str(value)) if name.endswith("bid") else value)
        for name, value in action.arguments
    )
    return Action(action.name, tuple(arguments))


def _id_in(found: Tree, asked: Tree, element_id: str) -> str:
    key = ElementKey.of(asked, element_id)
    if not key or not (twin := key.find(found)):
        raise Unscored("oracle", f"element {element_id} of the context is not in the environment's page.")
    return twin
