"""Nothing is resized or stored. An address ends with the size asked for, and shop.css scales the picture."""

from typing import Any, NamedTuple

from django.core.files.storage import default_storage


class Thumbnail(NamedTuple):
    url: str


class Thumbnailer:
    def generate_thumbnail(self, source: Any, size: str, **_: object) -> Thumbnail:
        return Thumbnail(f"{default_storage.url(str(source))}#{size}")
