"""What the person who starts the MCP server allows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from foreclick.arena.catalogue import SITES
from foreclick.arena.suite import splits
from foreclick.browser.options import Options, read_options
from foreclick.core.access import Access, address_rule
from foreclick.core.errors import ForeclickError
from foreclick.core.files import site_file_in
from foreclick.core.text import clip
from foreclick.core.urls import origin_of
from foreclick.environment.apps import PLACE, OwnApps
from foreclick.environment.sites import is_local
from foreclick.safety.consent import HOW_TO_CONSENT, Consent
from foreclick.safety.controls import effect_of_address
from foreclick.safety.origins import ANY_ORIGIN, Scope
from foreclick.sites.command.settings import read_site_file

PreviewSource = Literal["both", "model", "forks", "none"]

_STEP_SECONDS = Options.model_fields["step_seconds"].default


@dataclass(frozen=True)
class McpLimits:
    """The server's flags. A client cannot change them."""

    start: str | None = None
    allow: Sequence[str] = ()
    login: Path | None = None
    read_only: bool = False
    max_chars: int = 12_000
    consent: Consent = field(default_factory=Consent)
    attach: str | None = None
    ask_seconds: float = 120
    previews: PreviewSource = "both"

    def __post_init__(self) -> None:
        if self.attach is not None and (self.login or self.consent.reset or self.consent.access != Access()):
            raise ForeclickError(
                "--attach uses that browser's own logins and network, and treats every site as live. Leave "
                "out --login, --reset, --http-credentials, --proxy and --ignore-https-errors."
            )
        if self.attach is not None and self.previews == "forks":
            raise ForeclickError("An attached browser cannot be forked. Use --previews model.")
        if self.read_only and not self.consent.holds_writes:
            raise ForeclickError("--read-only holds every write back. Leave out --allow-writes and --reset.")
        if self.consent.reset and not origin_of(self.start or ""):
            raise ForeclickError("--reset restores one site. Give that site's address too.")
        if OwnApps.has(self.start or "") and (found := site_file_in(self.start or "")):
            read_site_file(found[0])
        if not all(each.origin for each in self._access.http_credentials):
            raise ForeclickError("--http-credentials are for one site. Give its address, or an `origin`.")

    def resolved(self, place: str) -> str:
        """A client calls the app that the server was started on "app", as checks do."""
        name, slash, page = place.partition("/")
        if name != PLACE or OwnApps.has(place) or not OwnApps.has(start := self.start or ""):
            return place
        return f"{_file_of(start)}/{page}" if slash else start

    async def check(self, place: str) -> None:
        """Raises unless it is an arena site or task, the server's app, or an address that may be opened."""
        if self.attach is not None and not origin_of(place) and "@" not in place:
            raise ForeclickError(
                f"An attached browser opens only http(s) addresses, and {clip(place, 80)!r} is none. "
                "`foreclick serve` gives an app or an arena site an address."
            )
        if OwnApps.has(place) and _file_of(place) != _file_of(self.start or ""):
            raise ForeclickError(
                "A site.toml runs a command, so only the person who starts the server names one."
                + f" Open theirs as {PLACE}." * OwnApps.has(self.start or "")
            )
        if is_local(place) or place in splits():
            return
        if not origin_of(place) and "@" in place:
            raise ForeclickError(f"An address {address_rule(place)}.")
        if not origin_of(place):
            similar = get_close_matches(place, [*SITES, *splits()], 1)
            hint = f" Did you mean {similar[0]}?" if similar else ""
            raise ForeclickError(
                f"{clip(place, 80)!r} cannot be opened.{hint} Give an http(s) address, an arena site "
                f"({', '.join(SITES)}) or an arena task's id, such as {min(splits())}."
                + f" The server's site.toml is opened as {PLACE}."
                * OwnApps.has(self.start or "")
            )
        read_options(place, {"allow": self.allow, "login": self.login})
        if not await self._scope.may_open(place):
            raise ForeclickError(
                f"{origin_of(place)} is outside the allowed origins. The server needs --allow for it."
            )
        if place != self.start and not self.options(place)["writes"] and effect_of_address(place).writes:
            raise ForeclickError(f"{effect_of_address(place).reason} It was not opened. {self.how_to_write}")

    def options(self, place: str) -> dict[str, Any]:
        """The browser's, for a place that has passed `check`."""
        if is_local(place):
            login = {"login": self.login} if self.login and OwnApps.has(place) else {}
            return {"writes": not self.read_only, **login}
        # The reset command restores the sites that were named, and no other that a client opens.
        consent = self.consent if self._scope.names(place) else replace(self.consent, reset=None)
        allow = [*self.allow, *filter(origin_of, [self.start or ""])]
        # A guard in front of an attached browser may hold a page back while it asks a person.
        patience = {} if self.attach is None else {"step_seconds": self.ask_seconds + _STEP_SECONDS}
        return consent.options | self._access.options | patience | {"allow": allow, "login": self.login}

    def may_ask(self, place: str) -> bool:
        """Whether a person may approve writes there, which is so if no flag has decided on them."""
        return not (is_local(place) or self.read_only or self.options(place)["writes"])

    @property
    def how_to_write(self) -> str:
        if self.read_only:
            return "The server was started with --read-only."
        return f"Only the person who starts the server can allow it. {HOW_TO_CONSENT}"

    @property
    def _access(self) -> Access:
        """Credentials are for the server's start, and not for whatever site a client opens first."""
        return self.consent.access.at(self.start or "")

    @property
    def _scope(self) -> Scope:
        return Scope(self.start or "", [*self.allow, *([] if self.start else [ANY_ORIGIN])])


def _file_of(place: str) -> Path | None:
    """A link to the file is not followed, since the command would run in the link's folder."""
    return found[0].parent.resolve() / found[0].name if (found := site_file_in(place)) else None
