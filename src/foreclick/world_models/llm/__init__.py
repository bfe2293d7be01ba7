"""Any language model as a world model, tuned or not.

What a language model is shown to predict an action's effect: the same in training and at inference.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from foreclick.core.actions import Action
from foreclick.core.errors import Unscored
from foreclick.core.excerpts import around_target
from foreclick.core.protocols import Model
from foreclick.core.replies import tagged, without_reasoning
from foreclick.core.text import clip, legible
from foreclick.core.types import Context, Message, Prediction
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.prompts import Prompt

TAG = "predicted_state"

# Short, because a small model on a CPU pays for every token at every step.
_ROLE = "You foresee what an action does to a web page."
_TEMPLATE = """\
Goal: {{ goal }}
{% if history %}
Earlier: {{ history | join("; ") }}
{% endif %}
Page:
{{ tree }}
{% if recalled %}
Seen before:
{{ recalled | join("\\n") }}
{% endif %}
Action: {{ action }}{{ " on " + target if target else "" }}
Describe the result inside <predicted_state></predicted_state>."""
_MAX_LINE_CHARS = 300
FindSimilar = Callable[[Context, Action], Sequence[str]]

_STRAY_TAG = re.compile(rf"</?{TAG}\s*/?>", re.I)


@dataclass(frozen=True)
class WorldPrompt:
    """`file` is a Jinja template over goal, history, tree, recalled, action and target."""

    max_tree_chars: int = 24_000
    file: Path | None = None
    max_history: int = 20

    def messages(self, context: Context, action: Action, recalled: Sequence[str] = ()) -> list[Message]:
        target = context.observation.target_of(action)
        recent = context.history[max(len(context.history) - self.max_history, 0) :]
        text = self._prompt.render(
            goal=legible(context.goal),
            history=[_line(earlier) for earlier in recent],
            tree=around_target(context.observation, action, self.max_tree_chars),
            recalled=[_line(memory) for memory in recalled],
            action=_line(action),
            target=_line(target) if target else "",
        )
        return [Message("system", _ROLE), Message("user", text.encode(errors="replace").decode())]

    @cached_property
    def _prompt(self) -> Prompt:
        return Prompt(_TEMPLATE, self.file)


def write_prediction(prediction: str) -> str:
    """A well-formed reply."""
    return f"<{TAG}>{prediction}</{TAG}>"


def read_prediction(reply_text: str) -> str | None:
    """The prediction in a well-formed reply. None when the tags are missing, unclosed or empty."""
    return tagged(without_reasoning(reply_text) or "", TAG) or None


def _line(item: object) -> str:
    return clip(legible(str(item)), _MAX_LINE_CHARS)


class PromptedWorldModel:
    """`recall` gives descriptions of similar transitions, to show in the prompt."""

    def __init__(self, model: Model, prompt: WorldPrompt, recall: FindSimilar | None = None) -> None:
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
