"""Foreclick lets web agents look before they click.

The public surface is listed in `foreclick.api`. It is imported on first use, so that commands start at once.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foreclick.api import *  # noqa: F403

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        # `from foreclick import store` asks here first, and must get the package and not the whole surface.
        if not find_spec(f"foreclick.{name}") and (name == "__all__" or name in __dir__()):
            return getattr(import_module("foreclick.api"), name)
        raise AttributeError(f"module 'foreclick' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("foreclick.api").__all__
