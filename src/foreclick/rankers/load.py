"""A ranker by its folder, or by its name on the command line."""

from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Ranker
from foreclick.llm.roles import Roles
from foreclick.rankers.card import RankerCard
from foreclick.rankers.linear import SmallRanker
from foreclick.rankers.llm import LanguageModelRanker, load_tuned_ranker

_NAMES = ("llm", "llm-pairwise")


def load_ranker(name: str | Path, *, model: str | None = None, base_url: str | None = None) -> Ranker:
    """A folder from `train_ranker`, or "llm" (listwise) or "llm-pairwise" on the model given."""
    roles = Roles(model, base_url)
    ranker = open_ranker(name, roles)
    roles.check_flags_are_used(f"Name {' or '.join(_NAMES)} in place of the folder")
    return ranker


def open_ranker(name: str | Path, roles: Roles) -> Ranker:
    if card := read_ranker_card(name):
        return SmallRanker.load(Path(name)) if card.method == "small" else load_tuned_ranker(Path(name), card)
    model, prompt = roles.open("ranker")
    return LanguageModelRanker(model, prompt, pairwise=str(name) == "llm-pairwise")


def check_reads_predictions(ranker: Ranker | None) -> None:
    """Before any work is done, and not at the first prediction."""
    if isinstance(ranker, SmallRanker):
        ranker.head_for_states()


def read_ranker_card(name: str | Path) -> RankerCard | None:
    """None for a ranker that Foreclick did not train."""
    if str(name) in _NAMES and not Path(name, RankerCard.FILE_NAME).exists():
        return None
    if not Path(name).exists():
        raise ForeclickError(
            f"{name} does not exist. Give a trained ranker's folder, or {' or '.join(_NAMES)}."
        )
    return RankerCard.read(Path(name))
