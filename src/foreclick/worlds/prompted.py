"""Any language model as a world model, tuned or not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from foreclick.core.actions import Action
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Model
from foreclick.core.types import Context, Message, Prediction
from foreclick.models.fitting import complete_fitted
from foreclick.worlds.prompt import TAG, WorldPrompt, read_prediction

Recall = Callable[[Context, Action], Sequence[str]]

_STRAY_TAG = re.compile(rf"</?{TAG}\s*/?>", re.I)


class PromptedWorldModel:
    """`recall` gives descriptions of similar transitions, to show in the prompt."""

    def __init__(self, model: Model, prompt: WorldPrompt, recall: Recall | None = None) -> None:
        self._model = model
        self._prompt = prompt
        self._recall = recall

    async def predict(self, context: Context, action: Action) -> Prediction:
        recalled = self._recall(context, action) if self._recall else ()

        def messages(max_chars: int) -> list[Message]:
            return self._prompt_within(max_chars).messages(context, action, recalled)

        reply = await complete_fitted(self._model, messages, self._prompt.max_tree_chars)
        # Untuned models miss the tags. They are judged on what they say all the same.
        if not (text := read_prediction(reply.text) or _STRAY_TAG.sub("", reply.text).strip()):
            raise Unscored("model", "its reply holds the tags of a prediction, and nothing inside them.")
        return Prediction(text)

    def _prompt_within(self, max_chars: int) -> WorldPrompt:
        """A copy compiles its template again, so it is made only when needed."""
        same = max_chars == self._prompt.max_tree_chars
        return self._prompt if same else replace(self._prompt, max_tree_chars=max_chars)
