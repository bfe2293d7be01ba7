"""Giving files to a field. They come only from the folder that the user allowed."""

from collections.abc import Sequence
from pathlib import Path

from foreclick.browser.actions.pointer import Point
from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Element
from foreclick.browser.tab import Tab
from foreclick.core.errors import ActionError
from foreclick.core.selection import several
from foreclick.core.text import clip


def allowed_files(folder: Path | None, names: str | Sequence[str]) -> list[str]:
    if not folder:
        raise ActionError("Uploads are not allowed. The option `uploads` names a folder to take them from.")
    return [_file_in(folder, name) for name in several(names)]


async def open_chooser(tab: Tab, point: Point) -> Element:
    """Click there, and return the field whose file chooser opens."""
    activity = tab.profile.activity
    tab.file_chooser = None
    activity.expect("file chooser")
    await tab.pointer.click(point)
    while not tab.file_chooser and activity.expecting:
        await activity.change()
    chooser: Json = tab.file_chooser or {}
    if "backendNodeId" not in chooser or chooser["frameId"] not in tab.frames:
        raise ActionError("The click did not open a file chooser.")
    return Element(tab.frames[chooser["frameId"]], chooser["backendNodeId"])


async def set_files(field: Element, files: list[str]) -> None:
    if await field.call("function () { return this.disabled }"):
        raise ActionError("That field is disabled.")
    if len(files) > 1 and not await field.call("function () { return this.multiple }"):
        raise ActionError("That field takes one file.")
    await field.frame.session.send("DOM.setFileInputFiles", files=files, backendNodeId=field.node)


def _file_in(folder: Path, name: str) -> str:
    """Links are followed first, so that none leads out of the folder."""
    try:
        file = (folder / name).resolve(strict=True)
        if file.is_relative_to(folder.resolve()) and file.is_file():
            return str(file)
    except (OSError, ValueError, RuntimeError):
        pass
    raise ActionError(f"{clip(name, 80)!r} is not a file in the folder that uploads are allowed from.")
