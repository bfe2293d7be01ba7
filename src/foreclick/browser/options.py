"""How a page browses, as plain data. docs/browser.md explains each option."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    DirectoryPath,
    Field,
    FilePath,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from foreclick.core.access import Access, CredentialsList, ProxySettings, address_rule, bad_access
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Site
from foreclick.core.urls import origin_of
from foreclick.safety.origins import ANY_ORIGIN, checked_origin
from foreclick.safety.site_access import SiteAccess


def _web_address(url: str) -> str:
    if not origin_of(url) or url.startswith("blob:"):
        raise ValueError(f"it {address_rule(url)}")
    return url.strip()


def _origin(url: str) -> str:
    return url if url == ANY_ORIGIN else _web_address(checked_origin(url))


def _several(value: object) -> object:
    return [value] if isinstance(value, str | re.Pattern) else value


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


_Origin = Annotated[str, AfterValidator(_origin)]
_Pixels = Annotated[int, Field(ge=50, le=10_000)]
_Home = BeforeValidator(lambda path: Path(path).expanduser() if isinstance(path, str | Path) else path)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False)

    url: Annotated[str, AfterValidator(_web_address)]
    allow: Annotated[tuple[_Origin, ...], BeforeValidator(_several)] = ()
    login: Annotated[FilePath, _Home] | None = None
    uploads: Annotated[DirectoryPath, _Home] | None = None
    writes: bool = True
    site: Site | None = None
    reset: str | None = None
    seed: int | None = None
    clock: Annotated[datetime, AfterValidator(_zoned)] | None = None
    ignore: Annotated[tuple[re.Pattern[str], ...], BeforeValidator(_several)] = ()
    viewport: tuple[_Pixels, _Pixels] = (1280, 720)
    service_workers: Literal["allow", "block"] = "allow"
    har: bool = False
    accept_dialogs: bool | None = None
    on_write: Callable[[str], object] | None = None
    requests_per_second: PositiveFloat | None = None
    settle_seconds: PositiveFloat = 5
    step_seconds: PositiveFloat = 30
    search_page: Annotated[str, AfterValidator(_web_address)] | None = None
    http_credentials: CredentialsList = ()
    proxy: ProxySettings | None = None
    ignore_https_errors: bool = False
    _access: SiteAccess

    @property
    def access(self) -> SiteAccess:
        """It is worked out once, so every fork has the same whatever becomes of the environment."""
        return self._access

    @property
    def cap_seconds(self) -> float:
        """A page that never settles must reach the cap before the step's deadline."""
        return min(self.settle_seconds, self.step_seconds / 3)

    @model_validator(mode="after")
    def _one_way_back(self) -> Self:
        if self.site and self.reset:
            raise ValueError("give `site` or `reset`, not both")
        self._access = SiteAccess.of(Access.of(self), self.url)
        return self


def read_options(url: str, given: dict[str, Any]) -> Options:
    """Check the options that a user gave, and name the first bad one in a `ForeclickError`."""
    try:
        return Options(url=url, **given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0]) if problem["loc"] else "options"
        if name in Access.model_fields:
            raise bad_access(error) from None
        if problem["type"] == "extra_forbidden":
            known = ", ".join(list(Options.model_fields)[1:])
            raise ForeclickError(f"Browsing has no option {name!r}. It has: {known}.") from None
        value = f" {given[name]}" if name in ("login", "uploads") else ""
        raise ForeclickError(f"Bad {name}{value}: {problem['msg'].removeprefix('Value error, ')}.") from None
