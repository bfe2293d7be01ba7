"""A language model that was trained as a policy, in its folder."""

from pathlib import Path

from foreclick.agents.conversation import Conversing, View
from foreclick.core.cards import Card
from foreclick.models.opening import open_model
from foreclick.models.settings import ModelSettings


class TunedPolicyCard(Card):
    FILE_NAME, ROLE, NOUN = "tuned-policy.json", "policy", "policy"

    base: str
    view: View
    max_new_tokens: int
    examples: int


def is_tuned_policy(folder: Path) -> bool:
    return (folder / TunedPolicyCard.FILE_NAME).is_file()


def load_tuned_policy(folder: Path, temperature: float = 0) -> Conversing:
    card = TunedPolicyCard.read(folder)
    settings = ModelSettings(model=str(folder), max_tokens=card.max_new_tokens, temperature=temperature)
    return Conversing(open_model(settings), card.view, is_trained=True)
