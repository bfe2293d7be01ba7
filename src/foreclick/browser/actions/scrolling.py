"""Turning the wheel over the pane that a person would."""

from foreclick.browser.actions.pointer import Point
from foreclick.browser.scripts import WATCHER, call, script
from foreclick.browser.tab import Tab

_HEAR_WHEEL = f"""{WATCHER} && addEventListener("wheel", (event) => ({WATCHER}.press.wheel = event), {{
  capture: true, passive: true, once: true
}})"""
# The wheel moves the picture first, and the page hears of it a frame later.
_WAS_TAKEN = f"""{WATCHER}?.nextFrame().then(() => {{
  const {{ press }} = {WATCHER}, taken = press.wheel?.defaultPrevented;
  return (press.wheel = null), taken;
}})"""


async def turn_wheel(tab: Tab, across: float, down: float, *, in_place: bool) -> bool:
    """Scroll where the pointer is or, unless `in_place`, the main pane. False if that is at its end."""
    pointer, across, down = tab.pointer, across / tab.zoom, down / tab.zoom

    async def is_taken_by_script() -> bool:
        """As a map or an editor takes it, which scrolls in its own way."""
        await pointer.wheel(across, down)
        return bool(await tab.top.evaluate(_WAS_TAKEN))

    at = pointer.at._asdict() if in_place or pointer.is_placed else None
    pane = await tab.top.evaluate(f"{_HEAR_WHEEL}, {call(script('pane'), across, down, at, in_place)}")
    if pane["background"] and await is_taken_by_script():
        return True
    if (point := Point(pane["x"], pane["y"])) != pointer.at:
        await pointer.move(point)
    return await is_taken_by_script() or not pane["stuck"]
