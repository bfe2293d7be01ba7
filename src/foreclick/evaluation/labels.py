"""The world models that a command is given, each under its row's label. The controls keep theirs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.text import digest
from foreclick.llm.roles import Roles
from foreclick.llm.weights import weights_digest
from foreclick.world_models.card import WorldCard
from foreclick.world_models.general import shipped
from foreclick.world_models.load import open_world_model, read_world_card

Name = str | Path
WorldModels = Name | Sequence[Name] | Mapping[str, Name | WorldModel]


def label_models(given: WorldModels, controls: Sequence[str]) -> dict[str, Name | WorldModel]:
    """Give each model its row's label: its key in a mapping, or else its folder's name."""
    if isinstance(given, Mapping):
        entries = dict(given)
    else:
        names = [given] if isinstance(given, Name | WorldModel) else list(given)
        if not all(isinstance(name, Name) for name in names):
            raise ForeclickError('A world model object needs a label. Give it as {"mine": model}.')
        paths = list(dict.fromkeys(map(Path, names)))
        short = Counter([*controls, *(path.name for path in paths), ""])
        entries = {path.name if short[path.name] == 1 else f"{path}/": path for path in paths}
    if taken := [label for label in entries if label in controls]:
        raise ForeclickError(
            f"{taken[0]!r} is a control, and is always shown. Give your model another label."
        )
    return entries


def read_cards(entries: Mapping[str, Name | WorldModel]) -> dict[str, WorldCard]:
    """Read, by label, the cards of the models that Foreclick trained."""
    cards = {label: read_world_card(each) for label, each in entries.items() if isinstance(each, Name)}
    return {label: card for label, card in cards.items() if card}


def open_models(entries: Mapping[str, Name | WorldModel], roles: Roles) -> dict[str, WorldModel]:
    """Load the models that were given by name or folder."""
    return {label: open_world_model(e, roles) if isinstance(e, Name) else e for label, e in entries.items()}


def fingerprint_models(entries: Mapping[str, Name | WorldModel], roles: Roles) -> dict[str, str]:
    """By label, a key that is equal for equal models wherever they lie. An object's is empty."""
    return {label: _fingerprint(e, roles) if isinstance(e, Name) else "" for label, e in entries.items()}


def _fingerprint(name: Name, roles: Roles) -> str:
    if card := read_world_card(name):  # A `memory` model's card names its arrays by their content.
        return digest(
            card.model_dump_json(), shipped().edition if card.method == "memory" else weights_digest(name)
        )
    if str(name) in ("general", "memory"):
        return digest(name, shipped().edition)
    return "rules" if str(name) == "rules" else digest(name, roles.edition_of("world"))
