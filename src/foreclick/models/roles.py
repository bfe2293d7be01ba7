"""The language models of one command, each opened when its role first needs it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Model
from foreclick.models.opening import open_model
from foreclick.models.settings import Role, settings_for
from foreclick.models.usage import Usage, usage_of


class Player(NamedTuple):
    model: Model
    prompt: Path | None


@dataclass
class Roles:
    """`model` and `base_url` are the flags. They override the settings file for every role in use."""

    model: str | None = None
    base_url: str | None = None
    _players: dict[Role, Player] = field(default_factory=dict)

    def player(self, role: Role) -> Player:
        if role not in self._players:
            settings = settings_for(role, model=self.model, base_url=self.base_url)
            self._players[role] = Player(open_model(settings), settings.prompt)
        return self._players[role]

    def check_flags_are_used(self, fix: str) -> None:
        if (self.model or self.base_url) and not self._players:
            raise ForeclickError(f"--model or --base-url is given, but no language model has a role. {fix}.")

    def usage(self) -> dict[str, Usage]:
        return {role: usage for role, player in self._players.items() if (usage := usage_of(player.model))}
