"""The world models that learn nothing: the controls beside every figure, `rules` and the oracle."""

from collections.abc import Iterable

from foreclick.core.actions import Action
from foreclick.core.changes import describe, describe_change, describe_outcome, landmark_phrases, within
from foreclick.core.data_changes import describe_data
from foreclick.core.elements import for_another_visit
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Environment
from foreclick.core.tree_forms import require_own_form
from foreclick.core.types import Context, Prediction, Transition
from foreclick.world_models.memory import PHRASES_CHARS
from foreclick.world_models.memory.analogy import guess_outcome
from foreclick.world_models.memory.cues import extract_cue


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


class Oracle:
    """A world model that takes the action in a fork, and describes what really happened.

    It predicts from the state that the environment is in now, and leaves it in that state.

    Args:
        environment: The page or episode to fork.
    """

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    async def predict(self, context: Context, action: Action) -> Prediction:
        """Try an action in a fork, and return its true outcome in words, with a confidence of 1.

        On a site that forks, a last sentence says what the action does to the data, if it does anything.

        Args:
            context: The goal and the page, which must be the one that the environment shows.
            action: The action to try.

        Raises:
            Unscored: If the environment is on another page, or lacks the action's element.
        """
        async with self._environment.fork() as fork:
            before = await fork.observe()
            asked, found = context.observation.parsed, before.parsed
            # A clock may have ticked since the context was observed, so equal trees are too much to ask.
            if asked.key != found.key and (asked.address or asked.title) != (found.address or found.title):
                raise Unscored("oracle", "the environment is on another page. Predict before you step.")
            # The context may be from another visit, which gave other ids.
            twin = action if asked.ids == found.ids else for_another_visit(action, asked, found)
            if twin is None:
                element = f"element {action.target} of the context"
                raise Unscored("oracle", f"{element} is not in the environment's page.")
            after = await fork.step(twin)
        taken = Transition(Context(context.goal, context.history, before), twin, after)
        return Prediction(
            f"{describe_outcome(taken)} {describe_data(after.changes)}".rstrip(), confidence=1.0
        )


class Rules:
    """Predicts what any page would do: a link opens its address, and a checkbox toggles."""

    async def predict(self, context: Context, action: Action) -> Prediction:
        require_own_form(context.observation)
        guess = guess_outcome(extract_cue(context, action))
        phrases = landmark_phrases(context.observation.parsed) if guess.effect == "stays" else guess.phrases
        return Prediction(describe(guess.effect, guess.title, guess.address, within(phrases, PHRASES_CHARS)))
