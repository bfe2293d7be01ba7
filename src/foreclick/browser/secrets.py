"""The masker of one page and its forks. Secrets stay in memory, where a fork needs them."""

import html
import re
from collections.abc import Iterable

from foreclick.browser.login import Login
from foreclick.browser.observation.lines import TreeLine
from foreclick.browser.observation.view import View
from foreclick.core.access import Account
from foreclick.core.actions import Action
from foreclick.safety.masker import TYPING, Masker, bullets, hide_typed
from foreclick.safety.secret_labels import is_secret_input, login_secrets
from foreclick.safety.site_access import secrets_of

_INPUT = re.compile(r'<input(?: [^\s="<>]+="[^"]*")*+')  # As Chromium writes one.
_ATTRIBUTE = re.compile(r' ([^\s="]+)="([^"]*)"')
_VALUE = re.compile(r'(?<= value=")[^"]*')


class Secrets(Masker):
    """Learns a login's values, the accounts' passwords, and what the page's secret fields hold."""

    def __init__(self, login: Login | None = None, accounts: Iterable[Account] = ()) -> None:
        super().__init__([*(login_secrets(login.model_dump()) if login else ()), *secrets_of(accounts)])

    def learn(self, view: View) -> None:
        for frame, dom in view.doms.items():
            for node in frame.secret_fields & dom.values.keys():
                self.add(dom.values[node], dom.attributes(node).get("name", ""))

    def mask_action(self, action: Action, view: View) -> Action:
        """Mask an action that is taken from `view`, and learn what it types into a secret field."""
        if _goes_into_secret_field(action, view):
            if action.name in TYPING:
                self.add_typed(action.text)
            if action.name in TYPING or len(action.text) == 1:  # Not a named key, such as Enter.
                return hide_typed(action)
        return self.value(action)

    def mask_html(self, source: str) -> str:
        """Mask a page's source, in which a script may have copied even a short value to its attribute."""

        def masked(tag: re.Match[str]) -> str:
            attributes = dict(_ATTRIBUTE.findall(tag[0]))
            value, is_styled = html.unescape(attributes.get("value", "")), "text-security" in tag[0]
            if is_styled or is_secret_input(attributes, attributes.get("aria-label", "")):
                return _VALUE.sub(bullets(value), tag[0])
            return tag[0]

        return self.text(_INPUT.sub(masked, source))

    def lines_with_secrets(self, view: View) -> list[int]:
        """Find the lines whose element shows a secret on the screen."""
        return [position for position, line in enumerate(view.lines) if position and self._shows(line, view)]

    def _shows(self, line: TreeLine, view: View) -> bool:
        dom = view.doms[line.frame]
        value = dom.values.get(line.node, "")
        if value and line.node in line.frame.secret_fields:
            return dom.attributes(line.node).get("type", "").lower() != "password"
        return any(self.text(text) != text for text in (line.name, value) if text)


def _goes_into_secret_field(action: Action, view: View) -> bool:
    if action.target:
        position = view.line_of(action.target)
        fields = [] if position is None else [view.lines[position]]
    else:
        fields = [line for line in view.lines if ", focused" in line.rest]
    return any(line.node in line.frame.secret_fields for line in fields)
