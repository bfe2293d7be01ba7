"""Where the user's WebArena sites are. No setting holds a password, so tasks can be stored."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_toml, written_path
from foreclick.core.urls import origin_of
from foreclick.llm.settings import SETTINGS_FILE

SITES = ("shopping", "shopping_admin", "reddit", "gitlab", "wikipedia", "map", "homepage")
PASSWORD_VARIABLE = "WEBARENA_ADMIN_PASSWORD"

_KEYS = (*SITES, "logins", "admin_user")
_PLACEHOLDER = re.compile(rf"__({'|'.join(SITES).upper()})__")
_TABLE = f"{SETTINGS_FILE}, [webarena]"


@dataclass(frozen=True)
class WebArenaSettings:
    """`logins` is a folder of storage states, named as WebArena names them."""

    addresses: Mapping[str, str]
    logins: Path
    admin_user: str

    def filled(self, text: str) -> str:
        """A site that has no address keeps its placeholder."""
        return _PLACEHOLDER.sub(lambda found: self.addresses.get(found[1].lower(), found[0]), text)


def placeholder(site: str) -> str:
    return f"__{site.upper()}__"


def missing_address(text: str) -> str:
    """What to set, if a placeholder is left in this text."""
    if not (found := _PLACEHOLDER.search(text)):
        return ""
    site = found[1].lower()
    return (
        f'WebArena\'s site {site} has no address. Write {site} = "http://HOST:PORT" under [webarena] '
        f"in {SETTINGS_FILE}, or set {found[1]}."
    )


def missing_for_shop() -> str:
    """What to set before a check can ask the shop's API."""
    problem = missing_address(read_settings().filled(placeholder("shopping")))
    if problem or os.environ.get(PASSWORD_VARIABLE):
        return problem
    return f"A check reads the shop's API. Put the password of its administrator in {PASSWORD_VARIABLE}."


def read_settings() -> WebArenaSettings:
    table = read_toml(SETTINGS_FILE).get("webarena", {}) if SETTINGS_FILE.exists() else {}
    if not isinstance(table, dict):
        raise ForeclickError(f"{_TABLE}: write it as a heading, with one site's address on each line below.")
    for key, value in table.items():
        if "password" in key:
            raise ForeclickError(f"{_TABLE} {key}: remove it, and put the password in {PASSWORD_VARIABLE}.")
        if key not in _KEYS:
            raise ForeclickError(f"{_TABLE} {key}: no such setting. Choose from {', '.join(_KEYS)}.")
        if not isinstance(value, str):
            raise ForeclickError(f"{_TABLE} {key}: write it as text in quotes.")
    addresses = {site: address for site in SITES if (address := _address(site, table))}
    logins = written_path(table.get("logins", ".auth"), SETTINGS_FILE.parent)
    return WebArenaSettings(addresses, logins, table.get("admin_user", "admin"))


def _address(site: str, table: Mapping[str, str]) -> str:
    """From the file, or from WebArena's variable, or from BrowserGym's."""
    names = site.upper(), f"WA_{site.upper()}"
    variables = {f"The variable {name}": os.environ.get(name) for name in names}
    for source, address in {f"{_TABLE} {site}": table.get(site), **variables}.items():
        if address and not origin_of(address):
            raise ForeclickError(
                f"{source}: write an address such as http://localhost:7770, with no password."
            )
        if address:
            return address.strip().rstrip("/")
    return ""
