"""Any language model as a world model, tuned or not. A tuned one gets the prompt of its training."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from pydantic import BaseModel

from foreclick.core.actions import Action
from foreclick.core.errors import Unscored
from foreclick.core.excerpts import around_target
from foreclick.core.protocols import Model, WorldModel
from foreclick.core.replies import tagged, without_reasoning
from foreclick.core.text import clip, encodable, legible
from foreclick.core.types import Context, Message, Prediction
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.load import open_tuned_model
from foreclick.llm.prompts import PROMPT_FILE, Prompt
from foreclick.world_models.card import WorldCard
from foreclick.world_models.memory import Memory

MEMORY_FOLDER = "memory"
_TAG = "predicted_state"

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
# A tuned model learns these from its examples and its reward, and is not told them.
_CONVENTION = """
Say what is new, and say so where you do not know.
Put in double quotes only text that you expect on the next page, and end a cut quotation with "…".
Put "may" or "probably" in every sentence that is not nearly certain.
Say what leaves the page with "no longer", and what happens to the data with "adds", "updates" or "deletes".
Use these forms: Opens "TITLE" at /PATH. Nothing changes. It shows "TEXT". It no longer shows 'TEXT'.
A dialog opens. The form is refused. In the site's data it adds something."""
_MAX_LINE_CHARS = 300
FindSimilar = Callable[[Context, Action], Sequence[str]]

_STRAY_TAG = re.compile(rf"</?{_TAG}\s*/?>", re.I)


@dataclass(frozen=True)
class WorldPrompt:
    """Builds the prompt. `file` is a Jinja template over goal, history, tree, recalled, action and target."""

    max_tree_chars: int = 24_000
    file: Path | None = None
    max_history: int = 20
    is_tuned: bool = False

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
        return [Message("system", _ROLE), Message("user", encodable(text))]

    @cached_property
    def _prompt(self) -> Prompt:
        return Prompt(_TEMPLATE if self.is_tuned else _TEMPLATE + _CONVENTION, self.file)


class PromptedWorldModel:
    """Asks a language model for the prediction. `recall` gives similar transitions to show in the prompt."""

    def __init__(self, model: Model, prompt: WorldPrompt, recall: FindSimilar | None = None) -> None:
        self._model = model
        self._prompt = prompt
        self._recall = recall

    async def predict(self, context: Context, action: Action) -> Prediction:
        recalled = self._recall(context, action) if self._recall else ()

        def messages(max_chars: int) -> list[Message]:
            prompt = self._prompt
            if max_chars != prompt.max_tree_chars:  # A copy compiles its template again, so only when needed.
                prompt = replace(prompt, max_tree_chars=max_chars)
            return prompt.messages(context, action, recalled)

        reply = await complete_fitted(self._model, messages, self._prompt.max_tree_chars)
        # Untuned models miss the tags. They are judged on what they say all the same.
        if not (text := read_prediction(reply.text) or _STRAY_TAG.sub("", reply.text).strip()):
            raise Unscored("model", "its reply holds the tags of a prediction, and nothing inside them.")
        return Prediction(text)


class WorldInference(BaseModel):
    """The settings on a card that using the model needs. Training builds its prompts from the same."""

    max_new_tokens: int
    max_tree_chars: int
    max_history: int
    thinking: bool
    prompt_file: str
    recalled: int

    @property
    def chat_template_kwargs(self) -> dict[str, bool]:
        return {"enable_thinking": self.thinking}

    def prompt(self, file: Path) -> WorldPrompt:
        """`file` is where the user's template is now, if there is one."""
        return WorldPrompt(
            self.max_tree_chars, file if self.prompt_file else None, self.max_history, is_tuned=True
        )

    def recall(self, folder: Path) -> FindSimilar | None:
        if not self.recalled:
            return None
        return partial(Memory.load(folder / MEMORY_FOLDER).similar, most=self.recalled)


def load_tuned_world_model(folder: Path, card: WorldCard) -> WorldModel:
    """Load a language model that `train_world` tuned, with the prompt that it was trained on."""
    settings = card.checked(card.settings, WorldInference, folder)
    limit = settings.max_new_tokens
    model = open_tuned_model(folder, limit, settings.chat_template_kwargs, retry_tokens=4 * limit)
    return PromptedWorldModel(model, settings.prompt(folder / PROMPT_FILE), settings.recall(folder))


def write_prediction(prediction: str) -> str:
    """Put a prediction into the tags of a well-formed reply."""
    return f"<{_TAG}>{prediction}</{_TAG}>"


def read_prediction(reply_text: str) -> str | None:
    """Return the prediction in a reply, or None if its tags are missing, unclosed or empty."""
    return tagged(without_reasoning(reply_text) or "", _TAG) or None


def _line(item: object) -> str:
    return clip(legible(str(item)), _MAX_LINE_CHARS)
