"""What any page would do, with nothing learned. Beside `memory`, it shows what training adds."""

from foreclick.core.actions import Action
from foreclick.core.changes import describe, landmark_phrases, within
from foreclick.core.tree_forms import require_own_form
from foreclick.core.types import Context, Prediction
from foreclick.worlds.memory.analogy import common_sense
from foreclick.worlds.memory.cues import cue_of
from foreclick.worlds.memory.model import PHRASES_CHARS


class Rules:
    async def predict(self, context: Context, action: Action) -> Prediction:
        require_own_form(context.observation)
        guess = common_sense(cue_of(context, action))
        phrases = landmark_phrases(context.observation.parsed) if guess.effect == "stays" else guess.phrases
        return Prediction(describe(guess.effect, guess.title, guess.address, within(phrases, PHRASES_CHARS)))
