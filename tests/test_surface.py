"""What programs may rely on. A line of surface.txt can be added, but never changed or removed once released.

After adding to the surface, run this file to write surface.txt anew.
"""

import dataclasses
import inspect
from pathlib import Path

from typer.main import get_command

import foreclick
from foreclick.cli import app

PINNED = Path(__file__).with_name("surface.txt")


def parameters(name, function):
    yield name
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(given):
        place = f" at {position}" if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) else ""
        needed = " required" if each.default is each.empty and each.kind != each.VAR_KEYWORD else ""
        yield f"{name}({each.name}){place}{needed}"


def python_surface():
    for name in foreclick.__all__:
        thing = getattr(foreclick, name)
        if not inspect.isclass(thing):
            yield from parameters(name, thing)
            continue
        is_made_by_users = dataclasses.is_dataclass(thing) or thing is foreclick.Browser
        yield from parameters(name, thing) if is_made_by_users else [name]
        for attribute, member in vars(thing).items():
            if not attribute.startswith("_") and inspect.isfunction(member):
                yield from parameters(f"{name}.{attribute}", member)
            elif not attribute.startswith("_") and isinstance(member, property):
                yield f"{name}.{attribute}"


def command_surface(name, command):
    yield name
    for each in command.params:
        yield from (f"{name} {spelling}" for spelling in each.opts)
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_surface(f"{name} {word}", inner)


def surface():
    from foreclick.browser.options import Options

    options = (f"browse(**{name})" for name in list(Options.model_fields)[1:])
    return sorted({*python_surface(), *options, *command_surface("$ foreclick", get_command(app))})


def test_the_public_surface_is_the_pinned_one():
    assert surface() == PINNED.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n", encoding="utf-8")
