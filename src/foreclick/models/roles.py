"""The language models of one command, each opened when its role first needs it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Model
from foreclick.core.text import digest
from foreclick.models.opening import open_model
from foreclick.models.settings import ModelSettings, Role, is_in_the_file, settings_for
from foreclick.models.usage import Usage, usage_of

_SHAPING = {"model", "max_tokens", "temperature", "extra_body"}


class Player(NamedTuple):
    model: Model
    prompt: Path | None


@dataclass
class Roles:
    """`model` and `base_url` are the flags. They override the settings file for every role in use."""

    model: str | None = None
    base_url: str | None = None
    _players: dict[Role, Player] = field(default_factory=dict)
    _lenders: dict[Role, Role] = field(default_factory=dict)

    def player(self, role: Role) -> Player:
        if role not in self._players and role in self._lenders:
            self._players[role] = Player(self.player(self._lenders[role]).model, None)
        elif role not in self._players:
            settings = self.settings(role)
            self._players[role] = Player(open_model(settings, role), settings.prompt)
        return self._players[role]

    def settings(self, role: Role) -> ModelSettings:
        return settings_for(self._lenders.get(role, role), model=self.model, base_url=self.base_url)

    def lend(self, role: Role, to: Role) -> None:
        """One model plays both, unless the settings file names another."""
        if not is_in_the_file(to):
            self._lenders[to] = role

    @property
    def are_in_use(self) -> bool:
        return bool(self._players)

    def edition(self) -> str:
        """A digest of all that shapes the replies of the roles in use."""
        return digest(
            *(self.settings(role).model_dump_json(include=_SHAPING) for role in sorted(self._players)),
            *(player.prompt.read_bytes() for player in self._players.values() if player.prompt),
        )

    def check_flags_are_used(self, fix: str) -> None:
        if (self.model or self.base_url) and not self.are_in_use:
            raise ForeclickError(f"--model or --base-url is given, but no language model has a role. {fix}.")

    def usage(self) -> dict[str, Usage]:
        return {role: usage for role, player in self._players.items() if (usage := usage_of(player.model))}
