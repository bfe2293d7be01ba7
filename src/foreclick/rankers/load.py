"""A ranker by its folder, or by its name on the command line."""

from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Ranker
from foreclick.llm.roles import Roles
from foreclick.rankers.card import RankerCard
from foreclick.rankers.linear import SmallRanker
from foreclick.rankers.llm import LanguageModelRanker, load_tuned_ranker
from foreclick.rankers.words import WordsRanker

_PROMPTED = ("llm", "llm-pairwise")
_NAMES = ("words", *_PROMPTED)


def load_ranker(name: str | Path, *, model: str | None = None, base_url: str | None = None) -> Ranker:
    """Load a ranker by its folder or name. Its `rank(context, candidates)` scores each candidate.

    Args:
        name: A folder from `train_ranker`, "words" (likeness to the goal), "llm" or "llm-pairwise".
        model: The language model behind the last two. The default is `[models.ranker]` in foreclick.toml.
        base_url: That model's OpenAI-compatible endpoint. Without one it runs in this process.

    Raises:
        ForeclickError: If the folder holds no finished ranker, or `model` is missing or has no use.
    """
    roles = Roles(model, base_url)
    ranker = open_ranker(name, roles)
    roles.check_flags_are_used(f"Name {' or '.join(_PROMPTED)} in place of {name}")
    return ranker


def open_ranker(name: str | Path, roles: Roles) -> Ranker:
    """Open a ranker by its folder or name. One that needs a language model gets it from `roles`."""
    if card := read_ranker_card(name):
        return SmallRanker.load(Path(name)) if card.method == "small" else load_tuned_ranker(Path(name), card)
    if str(name) == "words":
        return WordsRanker()
    model, prompt = roles.open("ranker")
    return LanguageModelRanker(model, prompt, pairwise=str(name) == "llm-pairwise")


def check_reads_predictions(ranker: Ranker | None) -> None:
    """Raise if the ranker cannot read predicted states, so that it fails before any work is done."""
    if isinstance(ranker, SmallRanker):
        ranker.head_for_states()


def read_ranker_card(name: str | Path) -> RankerCard | None:
    """Read a trained ranker's card. Return None for the name of a built-in one."""
    if str(name) in _NAMES and not Path(name, RankerCard.FILE_NAME).exists():
        return None
    if not Path(name).exists():
        raise ForeclickError(
            f"{name} does not exist. Give a trained ranker's folder, or one of {', '.join(_NAMES)}."
        )
    return RankerCard.read(Path(name))
