"""Reading and writing what one origin keeps in the browser, from a document of that origin."""

from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.scripts import call, script


async def save_storage(frame: Frame, *, for_fork: bool) -> Json:
    """Return it under `now`, and under `lost` each kind of value that could not be read."""
    saved: Json = await frame.evaluate(
        call(f"{script('save')}({script('database')}, {script('encode')})", for_fork)
    )
    return saved


async def load_storage(frame: Frame, state: Json) -> None:
    """Put back the parts that `state` has. Raises `ScriptError` for a value that the browser refuses."""
    await frame.evaluate(call(f"{script('load')}({script('decode')})", state))
