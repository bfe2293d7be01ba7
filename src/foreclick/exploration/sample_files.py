"""Small files for the fields that take one."""

from collections.abc import Iterator
from contextlib import contextmanager
from mimetypes import guess_type
from pathlib import Path
from tempfile import TemporaryDirectory

_TEXTS = {
    "example.txt": "This is an example, written as a test.\n",
    "example.csv": "name,description\nExample,Written as a test\n",
    "example.json": '{"name": "Example"}\n',
}
_PICTURES = {"example.png": "PNG", "example.jpg": "JPEG"}


@contextmanager
def sample_folder() -> Iterator[Path]:
    from PIL import Image

    with TemporaryDirectory(prefix="foreclick-samples-") as folder:
        for name, text in _TEXTS.items():
            Path(folder, name).write_text(text)
        for name, kind in _PICTURES.items():
            Image.new("RGB", (128, 128), "#336699").save(Path(folder, name), kind)
        yield Path(folder)


def files_for(accept: str, said: str) -> list[str]:
    """The samples that fit a field's `accept`. Those of a type that the page has `said` come first."""
    wanted = [each.strip().rstrip("*") for each in accept.lower().split(",")]

    def fits(name: str) -> bool:
        return any(name.endswith(each) or (guess_type(name)[0] or "").startswith(each) for each in wanted)

    fitting = filter(fits, (*_PICTURES, *_TEXTS))
    return sorted(
        fitting, key=lambda name: (name.partition(".")[2] not in said.lower(), name.endswith("jpg"))
    )
