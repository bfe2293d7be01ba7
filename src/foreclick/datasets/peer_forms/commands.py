"""Actions as the users of Playwright, agent-browser and browser-use write them. Nothing is executed."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foreclick.core.actions import INVALID, Action
from foreclick.core.errors import ActionError
from foreclick.core.grammar import (
    MAX_ACTION_CHARS,
    has_several_calls,
    make_action,
    parse_action,
    recorded_action,
)

# BrowserGym's name for each, with the parameters that the tools give by position.
_COMMANDS = {
    **{name: (name, "bid") for name in ("click", "dblclick", "hover", "focus", "check", "uncheck", "clear")},
    "click_element_by_index": ("click", "bid"),
    **dict.fromkeys(("fill", "type", "input", "input_text"), ("fill", "bid value press_enter")),
    **dict.fromkeys(
        ("select", "select_option", "selectOption", "select_dropdown", "select_dropdown_option"),
        ("select_option", "bid options"),
    ),
    "drag": ("drag_and_drop", "from_bid to_bid"),
    **dict.fromkeys(("upload", "upload_file"), ("upload_file", "bid file")),
    **dict.fromkeys(("press", "press_key", "keys", "send_keys"), ("keyboard_press", "key")),
    "press_on": ("press", "bid key_comb"),
    **dict.fromkeys(("open", "goto", "navigate", "go_to_url", "goto_url"), ("goto", "url")),
    **dict.fromkeys(("back", "go_back", "navigate_back"), ("go_back", "")),
    **dict.fromkeys(("forward", "go_forward"), ("go_forward", "")),
    "done": ("stop", "text"),
}
_KEYWORDS = {
    **dict.fromkeys(("ref", "target", "index", "id"), "bid"),
    **dict.fromkeys(("startRef", "startTarget"), "from_bid"),
    **dict.fromkeys(("endRef", "endTarget"), "to_bid"),
    **dict.fromkeys(("submit", "enter"), "press_enter"),
    "values": "options",
    "keys": "key",
    "path": "file",
}
_UNUSED = frozenset({
    "element", "startElement", "endElement", "slowly", "clear", "new_tab", "xpath", "success", "description",
    "files_to_display", "timeout", "force",
})  # fmt: skip
_ONLY_LOOK = frozenset({"snapshot", "screenshot", "state", "wait", "get", "is"})
_PROGRAMS = frozenset({"agent-browser", "playwright-cli", "browser-use"})
_OPTIONS_WITH_A_VALUE = frozenset({"--session", "--cdp", "--profile"})
_UNREAD = "unread()"  # Among other calls, it shows that the text has several.

_ID = re.compile(r"\[?(?:@|(?:aria-)?ref=@?)?((?:f\d++)?e\d++|\d++)\]?")
_SHELL_START = re.compile(rf"(?:npx )?(?:{'|'.join(_PROGRAMS)}) |(?:{'|'.join(_COMMANDS)})(?: |$)")
_IN_QUOTES = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|\\."""
_SHELL_COMMAND = re.compile(rf"(?:{_IN_QUOTES}|[^;&|\n])++", re.DOTALL)
_SHELL_WORD = re.compile(rf"(?:{_IN_QUOTES}|\S)++", re.DOTALL)
_FENCED = re.compile(r"```\w*+\n(.*)```|`(.*)`", re.DOTALL)
# These are another tool's for certain, so a call that they only quote is not the action.
_SURELY_A_PEERS = re.compile(
    rf"""(?:npx )?(?:{"|".join(_PROGRAMS)}) |\w++ @e\d|bu\.\w|\[?\s*+\{{\s*+"\w++"\s*+:\s*+\{{"""
)
_ADDRESS = re.compile(r"[a-z]++:\S++|[\w-]++[.:]\S++")
_CODE_START = re.compile(
    r"(?:await )?(?:(?:bu|page)\.\w|browser_\w++\(|goto_url\(|\w++\(\s*+(?:index|ref|target)=)"
)


class _Call(NamedTuple):
    verb: str
    values: Sequence[object] = ()
    named: Mapping[str, object] = {}


def read_action(given: object) -> object:
    """Return another tool's action in BrowserGym's spelling, and anything else as it is.

    Several commands become several calls, so that they are refused and masked as those are.
    """
    text = json.dumps(given, default=str) if isinstance(given, dict) else given
    if not isinstance(text, str) or len(text) > MAX_ACTION_CHARS:
        return text
    fenced = _FENCED.fullmatch(text.strip())
    bare = (fenced[1] or fenced[2] or "" if fenced else text).strip()
    try:
        calls = [*_in_json(bare), *_in_code(bare), *_in_shell(bare)]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        calls = []
    actions = [_action_of(call) for call in calls if call.verb not in _ONLY_LOOK]
    if any(actions):
        return "\n".join(str(each or _UNREAD) for each in actions)
    if _SURELY_A_PEERS.match(bare) and recorded_action(text).name != INVALID:
        return _UNREAD
    return _with_bare_ids(text)


def _with_bare_ids(text: str) -> str:
    """`click('@e1')` and `click [ref=e1]` name the element e1."""
    if not re.search(r"[@=]\w*e\d|\[\w++\]['\"]", text) or has_several_calls(text):
        return text
    try:
        action = parse_action(re.sub(r"^(\w++ ?\[)(?:@|ref=)", r"\1", text.strip()))
    except ActionError:
        return text
    ids = {key: _id_in(value) or value for key, value in action.arguments if key.endswith("bid")}
    return str(Action(action.name, tuple((dict(action.arguments) | ids).items())))


def _id_in(value: object) -> str:
    return found[1] if (found := _ID.fullmatch(str(value))) else ""


def _action_of(call: _Call) -> Action | None:
    """None unless all of the call is understood, since the rest could change what it does."""
    name, positions = _COMMANDS.get(call.verb.removeprefix("browser_"), ("", ""))
    parameters = positions.split()
    if not name or len(call.values) > len(parameters):
        return None
    keywords = _KEYWORDS | {"text": {"fill": "value", "select_option": "options"}.get(name, "text")}
    named = {keywords.get(key, key): value for key, value in call.named.items() if key not in _UNUSED}
    given = dict(zip(parameters, call.values, strict=False))
    given |= {key: value for key, value in named.items() if value is not None}
    ids = {key: _id_in(value) for key, value in given.items() if key.endswith("bid")}
    name = "dblclick" if given.pop("doubleClick", False) else name
    try:
        return make_action(name, **given | ids) if all(ids.values()) else None
    except ActionError:
        return None


def _in_json(text: str) -> list[_Call]:
    """A call of an MCP tool, or one or more of browser-use's actions."""
    if not text.startswith(("{", "[")):
        return []
    data = json.loads(text)
    data = data.get("action", data) if isinstance(data, dict) else data
    calls: list[_Call] = []
    for each in data if isinstance(data, list) else [data]:
        match each:
            case {"name": str(verb), "arguments": {"fields": list(fields)}} | {
                "name": str(verb),
                "input": {"fields": list(fields)},
            } if verb.endswith("fill_form"):
                calls += map(_filling, fields)
            case {"name": str(verb), "arguments": dict(named)} | {"name": str(verb), "input": dict(named)}:
                calls.append(_Call(verb, named=named))
            case dict():
                chosen = ((verb, named) for verb, named in each.items() if named is not None)
                calls += (_Call(verb, named=dict(named)) for verb, named in chosen)
            case _:
                calls.append(_Call(""))
    return calls


def _filling(field: Mapping[str, object]) -> _Call:
    """One field of Playwright MCP's `browser_fill_form`."""
    match field:
        case {"type": "textbox" | "combobox" as kind, "value": value}:
            return _Call(
                "fill" if kind == "textbox" else "select", (field.get("target") or field.get("ref"), value)
            )
        case {"type": "checkbox" | "radio", "value": "true" | "false" as value}:
            return _Call(
                "check" if value == "true" else "uncheck", (field.get("target") or field.get("ref"),)
            )
    return _Call("")


def _in_code(text: str) -> list[_Call]:
    """`bu.click(7)`, `browser_click(ref="e7")` or `page.locator("aria-ref=e7").click()`."""
    if not _CODE_START.match(text):
        return []
    with warnings.catch_warnings(action="ignore"):  # Python warns about escapes such as \d.
        statements = ast.parse(text).body
    return [_call_in(each.value) if isinstance(each, ast.Expr) else _Call("") for each in statements]


def _call_in(code: ast.expr) -> _Call:
    match code:
        case ast.Await(inner):
            return _call_in(inner)
        case ast.Call(ast.Attribute(ast.Call(ast.Attribute(ast.Name("page"), "locator"), [ref], []), verb)):
            verb, arguments = "press_on" if verb == "press" else verb, [ref, *code.args]
        case ast.Call(ast.Name(verb) | ast.Attribute(ast.Name("bu" | "page"), verb)):
            arguments = code.args
        case _:
            return _Call("")
    try:
        named = {str(each.arg): ast.literal_eval(each.value) for each in code.keywords}
        return _Call(verb, list(map(ast.literal_eval, arguments)), named)
    except ValueError:
        return _Call("")


def _in_shell(text: str) -> list[_Call]:
    """`agent-browser fill @e7 "tea" && agent-browser click @e8`, with or without the program's name."""
    if not _SHELL_START.match(text) or re.match(r"type \[?\d++\]?;", text):  # That is WebVoyager's.
        return []
    commands = [each for each in _SHELL_COMMAND.findall(text) if each.strip()]
    return list(map(_command, commands))


def _command(text: str) -> _Call:
    """Options are known before quotes are taken off, since typed text may look like one."""
    written = _SHELL_WORD.findall(text)
    named = {"submit": True} if "--submit" in written else {}
    words = [shlex.split(each)[0] for each in written if each not in ("--json", "--submit")] or [""]
    at = int(words[0] == "npx")
    is_tools = not _PROGRAMS.isdisjoint(words[at : at + 1])
    at += is_tools
    while at < len(words) and words[at].startswith("-"):
        at += 1 + (words[at] in _OPTIONS_WITH_A_VALUE)
    verb, *values = words[at:] or [""]
    name, positions = _COMMANDS.get(verb, ("", ""))
    # Prose, and WebArena's `type [3] [tea]` and `press [Enter]`, begin as a command does.
    if not is_tools and any(each.startswith("[") for each in values[:1]):
        return _Call("")
    if name == "stop" or (name == "goto" and not all(map(_ADDRESS.fullmatch, values))):
        return _Call("")
    if len(values) > 2 and (is_tools or not values[0].isdigit()) and positions.startswith("bid "):
        return _Call(verb, (values[0], " ".join(values[1:]) if name == "fill" else values[1:]), named)
    return _Call(verb, values, named)
