"""Putting text into a field in place of its own, and saying so if the field did not take it."""

import asyncio
from itertools import accumulate, takewhile
from typing import Any
from weakref import WeakSet

from foreclick.browser.actions.dates import FORMS, held_form
from foreclick.browser.actions.formatting import became_tags, essence, is_formatted, is_in_editor, readable
from foreclick.browser.actions.keyboard import Key, key_named
from foreclick.browser.actions.pointer import AIM, refuse_if_covered
from foreclick.browser.cdp import Json, Refused, unless_refused
from foreclick.browser.cdp.frames import Element, Frame, ScriptError
from foreclick.browser.observation.lines import TreeLine
from foreclick.browser.observation.view import View, read_view
from foreclick.browser.scripts import call, script
from foreclick.browser.tab import Tab
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError
from foreclick.core.text import clip

# The scripts are long, so a document is sent them once.
_KEPT = 'window[Symbol.for("foreclick.fill")]'
_PREPARE = f"""function (text) {{
  {_KEPT} = (element, text) =>
    {script("fill")}.call(element, text, {AIM}, {script("guard")}, {script("leaving")});
  return {_KEPT}(this, text);
}}"""
_PREPARE_AGAIN = f"function (text) {{ return {_KEPT}(this, text) }}"
_GUARD = 'window[Symbol.for("foreclick.field")]'
_LEAVING = 'function () { return window[Symbol.for("foreclick.leaving")]?.records.get(this) }'
_NO_KEY = Key("Unidentified")  # What an on-screen keyboard sends around its text.
_EDITORS = ("rich", "drawn")
_QUOTED_CHARS = 200
_KEY_UP_SECONDS = 0.05

_prepared: WeakSet[Frame] = WeakSet()


class Filling:
    """One `fill`. The text goes in whole where that works, and otherwise key by key.

    A state is what guard.js reads of the field, or None once its document has gone.
    """

    def __init__(self, tab: Tab, before: View, element: Element, label: str) -> None:
        self._tab, self._before, self._element, self._label = tab, before, element, label
        self._kind = self._text = ""
        self._old: Json = {}
        self._state: Json | None = None
        self._is_submitted = False
        self.is_contained = False  # The field has taken the text, and nothing else can have changed.

    async def enter(self, value: str, *, by_keys: bool, press_enter: bool) -> None:
        field = await self._prepare(value.replace("\r\n", "\n").replace("\r", "\n"))
        if self._kind in _EDITORS:
            await self._replace_in_editor(field, by_keys)
        elif field.get("done"):  # No script is there to hear of keys.
            self._state = await self._ask("read") if press_enter else None
            self.is_contained = bool(field.get("contained")) and not press_enter
        elif self._kind != "set":
            await self._replace(field, by_keys or field["split"])
        self._keep_boxes_secret()
        if press_enter:
            is_doubtful = self._state and not self._holds_text(self._state)
            if is_doubtful and (failure := await self.failure(await self._view_now())):
                raise ActionError(f"{failure} Enter was not pressed.")
            self._is_submitted = True
            if self._state or self._kind == "set":
                await self._tab.keyboard.press("Enter")

    async def failure(self, after: View) -> str:
        """Say what the field holds in place of the text. Empty if it took the text."""
        frame, node = self._element
        if self._is_submitted or self.is_contained or frame not in after.doms:
            return ""
        held = after.doms[frame].values.get(node)
        if self._kind == "set":
            return "" if held in (None, self._text) else self._refusal({"parts": [held], "limit": -1})
        if held == self._text and self._kind != "drawn":
            return ""
        state = await self._ask("read")
        if state and state["gone"]:
            state = self._state
        if not state or self._holds_text(state) or self._was_consumed(state, after):
            return ""
        return self._refusal(state)

    def is_in_focus(self, view: View) -> bool:
        return (line := self._line_in(view)) is not None and ", focused" in line.rest

    def replaces(self, earlier: "Filling") -> bool:
        return self._element == earlier._element

    async def rewriting(self, before: View, after: View) -> str:
        """Say what the page made of the text as the field was left, in the step between two views."""
        frame, node = self._element
        was, held = (
            view.doms[frame].values.get(node) if frame in view.doms else None for view in (before, after)
        )
        may_have_changed = self._is_submitted if before is self._before else held != was
        if not (may_have_changed and held and self._text) or self._kind in _EDITORS:
            return ""
        old, line = self._old.get("parts", [""])[0], self._line_in(after)
        if not line or line.role == "combobox" or is_formatted(self._text, held, old):
            return ""
        try:
            record = await self._element.call(_LEAVING)
        except Refused:
            return ""
        if not record or record.get("submitted") or record.get("to", held) != held:
            return ""
        if not is_formatted(self._text, record["from"], old) or is_formatted(record["from"], held, old):
            return ""
        state = {"parts": [held]}
        is_reset = held == old and self._tab.traffic.methods - {"GET"}
        if is_reset or not held.strip() or self._was_consumed(state, after):
            return ""
        return (
            f"Element {self._label} was filled, but the page then changed its text. {self._holding(state)}."
        )

    # Entering

    async def _prepare(self, text: str) -> Json:
        frame = self._element.frame
        if frame.parent:
            await refuse_if_covered(await frame.holder(), self._label)
        field: Json = await self._element.call(_PREPARE_AGAIN if frame in _prepared else _PREPARE, text)
        _prepared.add(frame)
        if kind := field.get("unfit", ""):
            field = await self._element.call(_PREPARE_AGAIN, held_form(kind, text))
        if field.get("unfit"):
            fix = f"Write it as {FORMS[kind]}" if kind in FORMS else "Keep to its range and its steps"
            raise ActionError(f"Element {self._label} is a {kind} field, and cannot hold that. {fix}.")
        self._checked(field)
        self._kind, self._text, self._old = field["kind"], field["text"], field.get("before", {})
        return field | self._checked(await self._ask("ready")) if field.get("busy") else field

    async def _replace(self, field: Json, by_keys: bool) -> None:
        text = self._text
        if not text:
            await self._strike(key_named("Delete"))
        elif by_keys:
            self._state = self._checked(await self._ask("restart"))
            await self._type(text)
        else:
            # Only a line has a mask. In a larger field a first key might close a bracket.
            first = _key_for(text[0]) if self._kind == "line" and field["scripted"] else _NO_KEY
            await self._strike(first, text)
            if self._state and self._state["keyTaken"]:
                await self._type(text[1:])
        if await self._is_worth_retyping():
            await self._erase()
            await self._type(text)

    async def _replace_in_editor(self, field: Json, by_keys: bool) -> None:
        if not field["isPart"]:
            await self._tab.keyboard.press("ControlOrMeta+a")  # Only the editor knows of all its text.
        if self._checked(await self._ask("paste")).get("pasted"):
            self._state = await self._ask("read")
        elif not self._text:
            await self._strike(key_named("Backspace"))
        elif by_keys and self._kind == "rich":
            await self._type(self._text)
        else:
            await self._strike(_NO_KEY, self._text)

    async def _is_worth_retyping(self) -> bool:
        """Only if the page has done nothing with the text that it would then do again."""
        if not self._state or self._holds_text(self._state):
            return False
        state = self._state = await self._ask("read")
        if not state or self._holds_text(state) or state["gone"] or self._is_cut(state):
            return False
        after, profile = await self._view_now(), self._tab.profile
        if self._tab.traffic.methods or self._tab.navigating or profile.events.dialogs:
            return False
        if not state["parts"][0] and (state["waiting"] or _names(after) != _names(self._before)):
            return False
        return not self._was_consumed(state, after)

    async def _erase(self) -> None:
        """A mask that keeps its own text may ignore the selection, and give up one character for each key."""
        state = self._checked(await self._ask("restart"))
        for _ in essence(state["parts"][0]):
            held = state["parts"][0]
            await self._tab.keyboard.strike(key_named("Backspace"))
            state = self._checked(await self._ask("restart"))
            if state["parts"][0] == held or not essence(state["parts"][0]):
                break
        self._state = state

    async def _type(self, text: str) -> None:
        for char in text:
            match await self._ask("next", not char.isalnum()):
                case "press":
                    key = _key_for(char)
                    await self._strike(key, "" if key.text else char)
                case "stop":
                    break
                case None:
                    raise ActionError(f"The page went on before all the text was in element {self._label}.")

    async def _strike(self, key: Key, text: str = "") -> None:
        """The field is read as the key comes up, so that takes no round trip of its own."""
        frame = self._element.frame
        ended = frame.send(f"{_GUARD}?.ended()")
        await self._tab.keyboard.strike(key, text)
        await asyncio.wait([ended], timeout=_KEY_UP_SECONDS)
        if not ended.done():  # The key came up in another frame, or in one that runs no scripts.
            frame.send(f"{_GUARD}?.endStroke()")
        self._state = (await unless_refused(ended)).get("result", {}).get("value")

    async def _ask(self, method: str, *values: object) -> Any:
        try:
            return await self._element.frame.evaluate(call(f"{_GUARD}?.{method}", *values))
        except ScriptError:
            raise
        except Refused:
            return None

    def _checked(self, reply: Json | None) -> Json:
        if reply is None or "problem" in reply:
            raise ActionError(
                f"Element {self._label} {reply['problem'] if reply else 'is no longer on the page'}."
            )
        return reply

    async def _view_now(self) -> View:
        return await read_view(self._tab)

    # Judging

    def _line_in(self, view: View) -> TreeLine | None:
        frame, node = self._element
        return next((line for line in view.lines if line.node == node and line.frame is frame), None)

    def _holds_text(self, state: Json) -> bool:
        if self._kind in _EDITORS:
            shown, old = (each["drawn"] or each["parts"][0] for each in (state, self._old))
            is_whole = state["parts"][0] == self._text != ""
            return is_whole or state["painted"] or is_in_editor(self._text, shown, old)
        return bool(self._boxes_used(state))

    def _boxes_used(self, state: Json) -> int:
        """How many boxes, from this one on, hold the text between them. 0 if they do not."""
        first, *others = state["parts"]
        joined = accumulate([first, *takewhile(bool, others if first else ())], "{} {}".format)
        for count, held in enumerate(joined, 1):
            if count == 1 and self._is_cut(state):
                continue
            if is_formatted(self._text, held, self._old["parts"][0]) and (count == 1 or self._is_split(held)):
                return count
        return 0

    def _is_split(self, held: str) -> bool:
        return len(essence(held)) <= len(essence(self._text)) + held.count(" ")  # Each may gain a zero.

    def _is_cut(self, state: Json) -> bool:
        held = state["parts"][0]
        is_full = 0 <= state["limit"] <= len(held.encode("utf-16-le", "surrogatepass")) // 2
        return is_full and not state["moved"] and self._text.rstrip()[:-1].startswith(held)

    def _was_consumed(self, state: Json, after: View) -> bool:
        """Whether the text has left the field because the page sent it, or made tags of it."""
        held = "" if self._kind == "drawn" else state["parts"][0].strip()
        if not held and self._tab.traffic.methods - {"GET"}:
            return True
        return self._kind != "drawn" and became_tags(self._text, held, _names(self._before), _names(after))

    def _keep_boxes_secret(self) -> None:
        """Often only the first box of a code is marked as one."""
        frame, node = self._element
        if self._state and node in frame.secret_fields:
            dom = self._before.doms[frame]
            shown = [each for each in dom.values if dom.box(each) or each == node]
            count = max(self._state["visited"], self._boxes_used(self._state))
            frame.secret_fields.update(shown[shown.index(node) :][:count])

    def _refusal(self, state: Json) -> str:
        is_too_long = 0 <= state["limit"] < len(self._text) and state.get("visited", 1) == 1
        limit = f" It takes {state['limit']} characters at most." if is_too_long else ""
        return f"Element {self._label} did not take the text. {self._holding(state)}.{limit}"

    def _holding(self, state: Json) -> str:
        frame, node = self._element
        held = (state.get("drawn") or state["parts"][0]).strip()
        if state.get("visited", 1) > 1:
            return f"It went into {state['visited']} boxes, which hold something else"
        if not held:
            return "It is empty"
        if node in frame.secret_fields:
            return f"What it holds has a length of {len(held)}"
        return f"It holds {clip(readable(held), _QUOTED_CHARS)!r}"


class FilledField:
    """Follows the last field that was filled until it is left, since pages correct a value only then."""

    def __init__(self) -> None:
        self._filling: Filling | None = None

    async def failure(self, action: Action, filled: Filling | None, before: View, after: View) -> str:
        """`filled` is this step's own `fill`, if that worked."""
        earlier, latest = self._filling, filled or self._filling
        self._filling = latest if latest and latest.is_in_focus(after) else None
        key = str(action.get("key_comb") or action.get("key") or "")
        is_cancelled = key.lower() in ("esc", "escape")
        if is_cancelled or (earlier and filled and filled.replaces(earlier)):
            earlier = None
        return " ".join(
            filter(None, [await each.rewriting(before, after) for each in (earlier, filled) if each])
        )


def _key_for(char: str) -> Key:
    """A line break or a tab is inserted, since its key would send the form or leave the field."""
    return key_named(char) if char.isprintable() else _NO_KEY


def _names(view: View) -> list[str]:
    return [line.name for line in view.lines]
