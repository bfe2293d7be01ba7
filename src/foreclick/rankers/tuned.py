"""A language model that `foreclick train ranker` tuned, shown the prompt that it was trained on."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.extras import require_extra
from foreclick.core.protocols import Model, Ranker
from foreclick.core.types import Candidate, Context, Ranking
from foreclick.models.settings import user_cache
from foreclick.rankers.card import RankerCard
from foreclick.rankers.llm import LanguageModelRanker
from foreclick.rankers.prompt import RankPrompt

PROMPT_FILE = "prompt.jinja"
CHAT_TEMPLATE_KWARGS = {"enable_thinking": False}  # It learns the answer alone.


class RankerInference(BaseModel):
    """The settings that using the ranker needs. Training builds its prompts from the same."""

    listwise: bool
    max_new_tokens: int = Field(ge=1)
    max_tree_chars: int = Field(ge=MIN_CHARS)
    max_prediction_chars: int
    max_thought_chars: int
    max_history: int
    prompt_file: str
    with_notes: bool = True

    def prompt(self, file: Path) -> RankPrompt:
        """`file` is where the user's template is now, if there is one."""
        return RankPrompt(
            file if self.prompt_file else None,
            max_tree_chars=self.max_tree_chars,
            max_prediction_chars=self.max_prediction_chars,
            max_thought_chars=self.max_thought_chars,
            max_history=self.max_history,
            screenshot=False,
            with_notes=self.with_notes,
        )


class _Trained(RankerInference):
    with_states: bool
    without_states: bool
    with_notes: bool = False  # Where its card does not say so, it was never shown any.


class _TunedRanker(LanguageModelRanker):
    def __init__(self, model: Model, folder: Path, settings: _Trained) -> None:
        super().__init__(model, settings.prompt(folder / PROMPT_FILE), pairwise=not settings.listwise)
        self._folder, self._settings = folder, settings

    async def rank(self, context: Context, candidates: Sequence[Candidate]) -> Ranking:
        predicted = any(candidate.prediction for candidate in candidates)
        if not (self._settings.with_states if predicted else self._settings.without_states):
            then, now = ("without", "with") if predicted else ("with", "without")
            warnings.warn(
                f"{self._folder} was trained {then} predicted states and is asked {now} them. "
                f"For a fair result, train another {now} --world-model",
                stacklevel=1,
            )
        return await super().rank(context, candidates)


def load_tuned_ranker(folder: Path, card: RankerCard) -> Ranker:
    """It decodes greedily, and reads no screenshot."""
    settings = card.checked(card.settings, _Trained, folder)
    return _TunedRanker(_local_model(folder, settings), folder, settings)


def _local_model(folder: Path, settings: RankerInference) -> Model:
    with require_extra("train", f"{folder} is a language model, which"):
        from foreclick.models.local import LocalModel
    return LocalModel(
        folder,
        max_tokens=settings.max_new_tokens,
        chat_template_kwargs=CHAT_TEMPLATE_KWARGS,
        cache=user_cache(),
    )
