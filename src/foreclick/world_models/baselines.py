"""The world models that learn nothing: the controls beside every figure, `rules` and the oracle."""

from collections.abc import Iterable

from foreclick.core.actions import NAVIGATIONS, Action
from foreclick.core.changes import (
    LINK_ROLES,
    Effect,
    describe,
    describe_change,
    describe_outcome,
    landmark_phrases,
    phrase,
    within,
)
from foreclick.core.data_changes import describe_data
from foreclick.core.elements import for_another_visit
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Environment
from foreclick.core.tree import FIELD_ROLES, Node
from foreclick.core.tree_forms import require_own_form
from foreclick.core.types import Context, Prediction, Transition
from foreclick.world_models.general.cues import Cue, extract_cue
from foreclick.world_models.general.guesses import with_toggled_state

_PHRASES_CHARS = 180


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
        cue, target = extract_cue(context, action), context.observation.target_of(action) or Node("")
        effect, shown = _by_rule(cue, target._replace(name=cue.name))
        if effect == "opens":
            return Prediction(describe(effect, cue.name, cue.link.partition("#")[0], ()))
        phrases = landmark_phrases(context.observation.parsed) if effect == "stays" else map(phrase, shown)
        return Prediction(
            describe(effect, cue.title, cue.address, within(filter(None, phrases), _PHRASES_CHARS))
        )


def _by_rule(cue: Cue, target: Node) -> tuple[Effect, list[Node]]:
    """The effect, and the lines that show it, by the element's role and state alone."""
    if cue.role == "missing" or "disabled" in cue.states or f"{cue.verb}ed" in cue.states:
        return "stays", []
    if cue.verb in ("fill", "select_option"):
        return "stays" if cue.text == cue.value else "changes", [target._replace(value=cue.text)]
    if cue.verb in ("click", "check", "uncheck") and {"expanded", "collapsed", "checked", "unchecked"} & set(
        cue.states
    ):
        return "changes", [with_toggled_state(target._replace(value=""))]
    if cue.verb in NAVIGATIONS or (cue.verb == "click" and (cue.link or cue.role in LINK_ROLES)):
        return "opens", []
    if cue.text == "Enter" or (cue.verb == "click" and cue.role not in FIELD_ROLES):
        return "changes", [Node(cue.role, cue.name), *(Node("textbox", *field) for field in cue.fields[:2])]
    return "changes" if cue.verb == "clear" and cue.value else "stays", []
