"""The language models of one command, each opened when its role first needs it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.files import read_saved
from foreclick.core.protocols import Model
from foreclick.core.text import digest
from foreclick.llm.load import open_model
from foreclick.llm.settings import (
    SETTINGS_FILE,
    ModelSettings,
    Role,
    is_model_configured,
    is_role_configured,
    settings_for,
)
from foreclick.llm.usage import Usage, usage_of
from foreclick.llm.weights import weights_digest


class RoleModel(NamedTuple):
    model: Model
    prompt: Path | None


@dataclass(frozen=True)
class NamedModel:
    """The language model that played a role in a result.

    Attributes:
        model, base_url: Its name, and its endpoint if it has one.
        edition: A digest of all that shapes its replies.
    """

    model: str
    base_url: str | None
    edition: str


@dataclass
class Roles:
    """Opens each role's model from the settings file, which the flags `model` and `base_url` override.

    Without `may_grade` the flags name an agent's own model, and there is no grader.
    """

    model: str | None = None
    base_url: str | None = None
    may_grade: bool = True
    _opened: dict[Role, RoleModel] = field(default_factory=dict)
    _lenders: dict[Role, Role] = field(default_factory=dict)

    def open(self, role: Role) -> RoleModel:
        """Return the role's model and prompt file. The model is opened at the first call."""
        if role not in self._opened and role in self._lenders:
            self._opened[role] = RoleModel(self.open(self._lenders[role]).model, None)
        elif role not in self._opened:
            settings = self.settings(role)
            self._opened[role] = RoleModel(open_model(settings, role), settings.prompt)
        return self._opened[role]

    def settings(self, role: Role) -> ModelSettings:
        if role == "grader" and not self.may_grade:
            raise Unscored(
                "grader",
                'none is named, and an agent does not grade itself. Write model = "NAME" under '
                f"[models.grader] in {SETTINGS_FILE}, or run `foreclick score --model NAME`",
            )
        return settings_for(self._lenders.get(role, role), model=self.model, base_url=self.base_url)

    def is_named(self, role: Role) -> bool:
        """Whether the flags or the settings file give this role a model."""
        if role == "grader" and not self.may_grade:
            return False
        return bool(self.model) or is_model_configured(self._lenders.get(role, role))

    def lend(self, role: Role, to: Role) -> None:
        """One model plays both, unless the settings file names another."""
        if not is_role_configured(to) and (role != "grader" or self.may_grade):
            self._lenders[to] = role

    def unopened(self) -> "Roles":
        """A copy that is plain data, for a worker."""
        return replace(self, _opened={}, _lenders={})

    @property
    def are_in_use(self) -> bool:
        return bool(self._opened)

    def edition(self) -> str:
        """A digest of all that shapes the replies of the roles in use."""
        return digest(*map(self.edition_of, sorted(self._opened)))

    def edition_of(self, role: Role) -> str:
        """A digest of the role's settings, prompt and weights. It loads no weights into memory."""
        settings = self.settings(role)
        prompt = settings.prompt and read_saved(settings.prompt, f"the prompt {settings.prompt}")
        if settings.base_url is None:
            return digest(settings.shaping(), weights_digest(settings.model), prompt)
        model = self._opened[role].model if role in self._opened else open_model(settings)
        return digest(edition_of(model), prompt)

    def named_models(self) -> dict[str, NamedModel]:
        settings = {role: self.settings(role) for role in sorted(self._opened)}
        return {role: NamedModel(e.model, e.base_url, self.edition_of(role)) for role, e in settings.items()}

    def check_flags_are_used(self, fix: str) -> None:
        if (self.model or self.base_url) and not self.are_in_use:
            raise ForeclickError(f"--model or --base-url is given, but no language model has a role. {fix}.")

    def usage(self) -> dict[str, Usage]:
        return {role: usage for role, each in self._opened.items() if (usage := usage_of(each.model))}


def edition_of(model: object) -> str:
    """A digest of what shapes an open model's replies. Empty for anything that cannot tell."""
    edition = getattr(model, "edition", None)
    return str(edition()) if callable(edition) else ""
