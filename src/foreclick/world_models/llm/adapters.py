"""Published world models, each asked in the form that it was trained on. Neither is told the goal."""

import json
import re

from foreclick.core.actions import INVALID, Action, Value
from foreclick.core.errors import Unscored
from foreclick.core.excerpts import around_target
from foreclick.core.protocols import Model
from foreclick.core.types import Context, Message, Observation, Prediction
from foreclick.llm.context_window import complete_fitted

_WEBWORLD_ROLE = (
    "Act as a simulator of the web. Given a page's state and an action, write the complete state of the page "
    "that follows, in the same format and with no comment."
)
_WEBWORLD_NAMES = {"new_tab": "tab_new", "report_infeasible": "infeasible", "stop": "send_msg_to_user"}
_DREAMER_LABEL = re.compile(r"^\W*state changes?\W*?:\**\s*", re.I)
_DREAMER_PHRASES = {
    **{verb: f"{verb} {{target}}" for verb in ("click", "focus", "clear", "check", "uncheck")},
    "dblclick": "double-click {target}",
    "hover": "hover over {target}",
    "fill": "type '{text}' into {target}",
    "select_option": "select '{text}' in {target}",
    "press": "press {text} in {target}",
    "upload_file": "upload '{text}' with {target}",
    "keyboard_press": "press {text}",
    "keyboard_type": "type '{text}'",
    "keyboard_insert_text": "type '{text}'",
    "goto": "go to {text}",
    "go_back": "go back to the previous page",
    "go_forward": "go forward to the next page",
    "new_tab": "open a new tab",
    "tab_close": "close this tab",
    "noop": "wait",
}


class WebWorld:
    """A tree and an action in, the whole next tree out."""

    def __init__(self, model: Model, max_tree_chars: int = 48_000) -> None:
        self._model = model
        self._max_tree_chars = max_tree_chars

    async def predict(self, context: Context, action: Action) -> Prediction:
        def messages(max_chars: int) -> list[Message]:
            seen = context.observation
            tree = seen.tree if len(seen.tree) <= max_chars else around_target(seen, action, max_chars)
            call = _webworld_call(action)
            ask = f"Initial Page State:\n{tree}\n\nFirst Action: '{call}'\n\nNext Page State:"
            return [Message("system", _WEBWORLD_ROLE), Message("user", ask)]

        reply = await complete_fitted(self._model, messages, self._max_tree_chars)
        tree = reply.text.rpartition("</reason>")[2].strip()
        if tree.startswith("<reason>"):
            raise Unscored("world model", "the reply was cut off while reasoning. Raise max_tokens")
        return Prediction(tree)


class WebDreamer:
    """A screenshot and an action in words in, a description of the change out.

    With no screenshot it is shown the tree, which the published model was not trained to read.
    """

    def __init__(self, model: Model, max_tree_chars: int = 24_000) -> None:
        self._model = model
        self._max_tree_chars = max_tree_chars

    async def predict(self, context: Context, action: Action) -> Prediction:
        seen = context.observation
        ask = f"Describe how the page changes after you {_in_words(action, seen)}."

        def messages(max_chars: int) -> list[Message]:
            if seen.screenshot:
                return [Message("user", f"This is a screenshot of a web page. {ask}", (seen.screenshot,))]
            tree = around_target(seen, action, max_chars)
            return [Message("user", f"This is the accessibility tree of a web page:\n{tree}\n\n{ask}")]

        reply = await complete_fitted(self._model, messages, self._max_tree_chars)
        return Prediction(_DREAMER_LABEL.sub("", reply.text))


def _webworld_call(action: Action) -> str:
    if action.name == INVALID:
        return action.text
    arguments = ", ".join(_webworld_argument(name, value) for name, value in action.arguments)
    return f"{_WEBWORLD_NAMES.get(action.name, action.name)}({arguments})"


def _webworld_argument(name: str, value: Value) -> str:
    if name.endswith("bid"):
        return f"[{value}]"
    if isinstance(value, bool):
        return f"{name}={value}"
    spelled = json.dumps(value, ensure_ascii=False)
    return f"{name}={spelled}" if name in ("button", "modifiers") else spelled


def _in_words(action: Action, seen: Observation) -> str:
    if action.name == "scroll":
        return f"scroll {_direction(action)}"
    node = seen.target_of(action)
    target = f"the {node.role} '{node.name}'".removesuffix(" ''") if node else "an element"
    phrase = _DREAMER_PHRASES.get(action.name, "perform {call}")
    enter = " and press Enter" if action.get("press_enter") else ""
    return phrase.format(target=target, text=action.text, call=action) + enter


def _direction(action: Action) -> str:
    across, down = action.get("delta_x"), action.get("delta_y")
    assert isinstance(across, int | float) and isinstance(down, int | float)
    if abs(across) > abs(down):
        return "right" if across > 0 else "left"
    return "up" if down < 0 else "down"
