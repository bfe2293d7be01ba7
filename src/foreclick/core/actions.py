"""What an agent can do. The names and parameters are BrowserGym's; other spellings parse to these."""

from dataclasses import dataclass

Value = str | float | bool | tuple[str, ...]

# Parameters in call order. Those after "|" are optional.
_SIGNATURES = {
    "click": "bid | button modifiers",
    "dblclick": "bid | button modifiers",
    "hover": "bid",
    "focus": "bid",
    "clear": "bid",
    "check": "bid",
    "uncheck": "bid",
    "fill": "bid value | enable_autocomplete_menu press_enter",
    "select_option": "bid options",
    "press": "bid key_comb",
    "drag_and_drop": "from_bid to_bid",
    "upload_file": "bid file",
    "scroll": "delta_x delta_y | bid",
    "scroll_at": "x y dx dy",
    "mouse_move": "x y",
    "mouse_up": "x y | button",
    "mouse_down": "x y | button",
    "mouse_click": "x y | button",
    "mouse_dblclick": "x y | button",
    "mouse_drag_and_drop": "from_x from_y to_x to_y",
    "mouse_upload_file": "x y file",
    "keyboard_press": "key",
    "keyboard_up": "key",
    "keyboard_down": "key",
    "keyboard_type": "text",
    "keyboard_insert_text": "text",
    "zoom": "factor",
    "goto": "url",
    "go_back": "",
    "go_forward": "",
    "new_tab": "",
    "tab_close": "",
    "tab_focus": "index",
    "restart": "",
    "noop": "| wait_ms",
    "accept_dialog": "| text",
    "send_msg_to_user": "text",
    "report_infeasible": "reason",
    "stop": "| text",
}
PARAMETERS = {name: tuple(signature.replace("|", "").split()) for name, signature in _SIGNATURES.items()}
REQUIRED = {name: tuple(signature.partition("|")[0].split()) for name, signature in _SIGNATURES.items()}

INVALID = "invalid"
ANSWERS = frozenset({"stop", "send_msg_to_user", "report_infeasible"})
NAVIGATIONS = frozenset({"goto", "go_back", "go_forward", "new_tab", "tab_close", "tab_focus", "restart"})
_TEXT_PARAMETERS = ("value", "options", "key_comb", "key", "text", "url", "file", "reason")


@dataclass(frozen=True)
class Action:
    """One thing that an agent does. `parse_action` makes one from text, and `str` turns it back.

    Attributes:
        name: BrowserGym's name for it, such as "click" or "fill".
        arguments: Pairs of parameter and value in call order, without those at their defaults.
    """

    name: str
    arguments: tuple[tuple[str, Value], ...] = ()

    def get(self, parameter: str) -> Value | None:
        """Return the value of the named `parameter`, or None if it was left out.

        Args:
            parameter: Its name, such as "bid".
        """
        return next((value for key, value in self.arguments if key == parameter), None)

    @property
    def target(self) -> str | None:
        """The id of the element that is acted on."""
        element_id = self.get("from_bid") if self.get("bid") is None else self.get("bid")
        return None if element_id is None else str(element_id)

    @property
    def text(self) -> str:
        """What is typed, chosen, pressed, opened or answered."""
        value = next((value for key, value in self.arguments if key in _TEXT_PARAMETERS), "")
        return ", ".join(value) if isinstance(value, tuple) else str(value)

    @property
    def reaches_page(self) -> bool:
        """Whether it is for the page, and so is neither an answer nor invalid."""
        return self.name != INVALID and self.name not in ANSWERS

    def __str__(self) -> str:
        if self.name == INVALID:
            return self.text
        by_position = REQUIRED[self.name] or PARAMETERS[self.name]
        spelled = (
            ("" if key in by_position else f"{key}=")
            + repr(list(value) if isinstance(value, tuple) else value)
            for key, value in self.arguments
        )
        return f"{self.name}({', '.join(spelled)})"
