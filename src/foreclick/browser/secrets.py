"""Passwords stay in memory, where a fork needs them. Everything that is handed out has them masked."""

import re

from foreclick.browser.view import View
from foreclick.core.actions import Action
from foreclick.core.passwords import bullets, in_query, is_distinctive, masked

_TYPED = ("value", "text", "key", "key_comb")


class Secrets:
    def __init__(self) -> None:
        self._passwords: set[str] = set()

    def learn(self, view: View) -> None:
        for frame, dom in view.doms.items():
            self._passwords.update(filter(None, map(dom.values.get, frame.passwords)))

    def mask(self, text: str) -> str:
        if not self._passwords:
            return text
        for password in self._passwords:  # A form that is sent by GET puts even a short one in the address.
            field = rf"(?<==){re.escape(in_query(password))}(?![^&#'\"\s])"
            text = re.sub(field, bullets(password), text)
        return masked(text, filter(is_distinctive, self._passwords))

    def mask_action(self, action: Action, view: View) -> Action:
        """`view` is the one that it is taken from."""
        secret = _goes_into_password_field(action, view)
        if secret and action.name in ("fill", "keyboard_type", "keyboard_insert_text"):
            self._passwords.update(filter(None, [action.text.rstrip("\n")]))
        elif len(action.text) > 1:  # A named key, such as Enter.
            secret = False
        arguments = (
            (key, (bullets(value) if secret and key in _TYPED else self.mask(value)))
            if isinstance(value, str) and not key.endswith("bid")
            else (key, value)
            for key, value in action.arguments
        )
        return Action(action.name, tuple(arguments))


def _goes_into_password_field(action: Action, view: View) -> bool:
    if action.target:
        position = view.line_of(action.target)
        fields = [] if position is None else [view.lines[position]]
    else:
        fields = [line for line in view.lines if ", focused" in line.rest]
    return any(line.node in line.frame.passwords for line in fields)
