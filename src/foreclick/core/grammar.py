"""Reading an action from text, in BrowserGym's, WebArena's or WebVoyager's spelling. Nothing is executed."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from foreclick.core.actions import ANSWERS, INVALID, PARAMETERS, REQUIRED, Action, Value
from foreclick.core.errors import ActionError
from foreclick.core.replies import without_reasoning
from foreclick.core.text import clip

MAX_ACTION_CHARS = 100_000
_MAX_CALLS_TRIED = 50
_SCREEN_HEIGHT = 720
_ANY_CASE = re.I | re.S | re.A

_CALL = re.compile(rf"(?<![\w.])({'|'.join(PARAMETERS)})\(")
_CALL_PIECE = re.compile(r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[()'"]""", re.S)
_COMMENT_OR_CALL = re.compile(
    r"(?:^|(?<=[;)]))[\t ]*+#.*|(?P<start>(?:^|(?<=;))[\t ]*+)?(?<![\w.])(?P<name>[A-Za-z_][\w.]*+)\(", re.M
)
_BETWEEN_ACTIONS = re.compile(
    r"\n|(?<=[\])]);? *+(?=(?:click|hover|type|press|scroll|goto|stop) ?[\[(])", re.I
)
_FENCE = re.compile(r"```(?:\w*+\r?\n)?(.*?)```", re.S)
_ACTION_LABEL = re.compile(r"^action:[ \t]*", re.I | re.M)
_COORDINATES = ("x", "y", "dx", "dy", "delta_x", "delta_y", "from_x", "from_y", "to_x", "to_y")
_NUMBERS = frozenset({*_COORDINATES, "index", "wait_ms", "factor"})
_SWITCHES = frozenset({"enable_autocomplete_menu", "press_enter"})
_LISTS = frozenset({"options", "file", "modifiers"})
_DEFAULTS = {"button": "left", "modifiers": (), "wait_ms": 1000, **dict.fromkeys(_SWITCHES, False)}


class SeveralActions(ActionError):
    """A text gives more than one action. `actions` are those that can be read."""

    def __init__(self, statements: list[Action | None]) -> None:
        super().__init__(
            f"only one action is taken at a time, and this text has {len(statements)}. Send each by itself"
        )
        self.actions = tuple(filter(None, statements))


def parse_action(text: str) -> Action:
    """Read one action, in BrowserGym's, WebArena's or WebVoyager's spelling, under BrowserGym's name.

    Args:
        text: The action. It may sit in a code fence, in prose or after a model's reasoning. It is never run.

    Raises:
        ActionError: The text holds no action that can be read, or several.
    """
    if not isinstance(text, str):
        raise ActionError(f"an action is text such as \"click('12')\", and not {type(text).__name__}")
    if len(text) > MAX_ACTION_CHARS:
        raise ActionError(f"an action is limited to {MAX_ACTION_CHARS:,} characters; this has {len(text):,}")
    if _CALL.match(text) and (action := _whole_action(text)):  # The usual case, and the quickest to read.
        return action
    problem = "it holds no known action. Write one such as click('12')"
    for candidate in _places_to_look(text):
        if len(statements := _statements(candidate)) > 1:
            raise SeveralActions(statements)
        try:
            first = next(filter(None, statements), None)
            if action := _spelled_action(candidate) or first or _first_call(candidate):
                return action
        except ActionError as error:
            problem = error.problem
    raise ActionError(problem, quoted=repr(clip(text.strip(), 80)))


def recorded_action(text: str) -> Action:
    """As `parse_action`, but text that is no action is kept: an agent did send it, to no effect."""
    try:
        return parse_action(text)
    except ActionError:
        return Action(INVALID, (("text", text),))


def bundled_actions(action: Action) -> tuple[Action, ...]:
    """The actions in a recorded text that was not taken because it has several."""
    if action.name == INVALID:
        try:
            parse_action(action.text)
        except ActionError as error:
            return error.actions if isinstance(error, SeveralActions) else ()
    return ()


def make_action(name: str, /, *values: object, **named: object) -> Action:
    return _bind(name, values, named)


def _places_to_look(text: str) -> Iterator[str]:
    text = text.strip()
    if _opens_with_its_call(text) or _spelled_action(text):
        # An answer may itself quote a fence or a reasoning tag.
        yield text
    answer = without_reasoning(text)
    if answer is None:
        raise ActionError("the reply was cut off while reasoning. Raise the model's max_tokens")
    labelled = _ACTION_LABEL.split(answer)
    lines = [part.strip().partition("\n")[0].strip("` \r") for part in labelled[1:]]
    if len(actions := list(filter(None, map(_whole_action, lines)))) > 1:
        raise SeveralActions([*actions])
    yield from (fenced.strip() for fenced in reversed(_FENCE.findall(answer)))
    yield labelled[-1].strip().strip("`")


def _opens_with_its_call(text: str) -> bool:
    """False when the opening call was only a thought, and the real action follows."""
    if not (start := _CALL.match(text)):
        return False
    rest = text[start.end() :]
    end = _closing_bracket(rest)
    return end is None or not ("</think>" in rest[end:] or _ACTION_LABEL.search(rest, end))


def has_several_calls(text: str) -> bool:
    """Also in reasoning, which `parse_action` passes over and another's executor may run."""
    if not (start := _CALL.search(text)):
        return False
    end = _closing_bracket(text[start.end() :])
    return end is not None and bool(_CALL.search(text, start.end() + end))


def _statements(text: str) -> list[Action | None]:
    """One entry for each action that the text gives: None for a call that cannot be read."""
    first, *rest = _BETWEEN_ACTIONS.split(text)
    if rest and not first.lower().startswith("answer;") and (action := _whole_action(first.strip())):
        later = [_whole_action(each.strip()) for each in rest]
        if any(later) and any(_spelled_action(each.strip()) for each in (first, *rest)):
            return [action, *filter(None, later)]
    return [] if _spelled_action(text) else list(_calls(text))


def _whole_action(text: str) -> Action | None:
    """The action, if the text is one and nothing else."""
    if not (start := _CALL.match(text)):
        return _spelled_action(text)
    rest = text[start.end() :]
    return _readable_call(start[1], rest) if _closing_bracket(rest) == len(rest) - 1 else None


def _calls(text: str) -> Iterator[Action | None]:
    """Prose has brackets too, so what cannot be read counts only where a statement starts."""
    position = unclosed = 0
    while unclosed < _MAX_CALLS_TRIED and (found := _COMMENT_OR_CALL.search(text, position)):
        position = found.end()
        if not (name := found["name"]):
            continue
        end = _closing_bracket(text, position)
        call = "" if end is None else text[position : end + 1]
        action = _readable_call(name, call) if call and name in PARAMETERS else None
        if action or found["start"] is not None:
            yield action
        if end is not None:
            position = end + 1
        elif text[position : position + 1] in ("'", '"'):
            return  # What looks like a later call may lie inside this one's string.
        unclosed += end is None


def _readable_call(name: str, rest: str) -> Action | None:
    try:
        return _read_call(name, rest)
    except ActionError:
        return None


def _first_call(text: str) -> Action | None:
    problem = None
    for start in islice(_CALL.finditer(text), _MAX_CALLS_TRIED):
        try:
            return _read_call(start[1], text[start.end() :])
        except ActionError as error:
            problem = problem or error
            if text[start.end() : start.end() + 1] in ("'", '"'):
                break  # What looks like a later call may lie inside this one's string.
    if problem:
        raise problem
    return None


def _read_call(name: str, rest: str) -> Action:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about escapes such as \d.
            call = ast.parse(f"f({_argument_source(rest)})", mode="eval").body
        assert isinstance(call, ast.Call)
        values = [ast.literal_eval(argument) for argument in call.args]
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError, AssertionError):
        if name in ANSWERS and (loose := re.match(r"""(['"])(.*)\1\)""", rest, re.S)):
            return make_action(name, loose[2])  # Models leave apostrophes in an answer unescaped.
        problem = f"the arguments of {name} must be literals, with quotes and brackets closed"
        raise ActionError(problem) from None
    return _bind(name, values, named)


def _argument_source(rest: str) -> str:
    """The text up to the bracket that closes the call, with raw line breaks in strings escaped."""
    if (end := _closing_bracket(rest)) is None:
        raise SyntaxError
    return _CALL_PIECE.sub(lambda found: found[0].replace("\r", "\\r").replace("\n", "\\n"), rest[:end])


def _closing_bracket(text: str, start: int = 0) -> int | None:
    depth = 1
    for piece in _CALL_PIECE.finditer(text, start):
        if piece[0] in ("'", '"'):
            break
        depth += {"(": 1, ")": -1}.get(piece[0], 0)
        if depth == 0:
            return piece.start()
    return None


def _bind(name: str, values: Sequence[object], named: Mapping[str, object]) -> Action:
    parameters = PARAMETERS[name]
    given = dict(zip(parameters, values, strict=False)) | dict(named)
    if len(given) != len(values) + len(named) or not set(REQUIRED[name]) <= given.keys() <= set(parameters):
        raise ActionError(f"{name} takes ({', '.join(parameters)})")
    checked = ((key, _checked(key, given[key])) for key in parameters if key in given)
    return Action(name, tuple((key, value) for key, value in checked if value != _DEFAULTS.get(key)))


def _checked(parameter: str, value: object) -> Value:
    match value:
        case bool():
            if parameter in _SWITCHES:
                return value
        case int() | float() if abs(value) < 1e30 and parameter not in _SWITCHES:
            return value if parameter in _NUMBERS else str(value)
        case str() if parameter not in _NUMBERS | _SWITCHES:
            return value
        case [int() as element_id] if parameter.endswith("bid"):  # WebWorld writes click([32]).
            return _checked(parameter, element_id)
        case [*items] if parameter in _LISTS and all(isinstance(item, str) for item in items):
            return tuple(map(str, items))
    raise ActionError(f"the value given for {parameter} has the wrong type")


def _scroll(direction: str, element_id: str | None = None) -> Action:
    distance = _SCREEN_HEIGHT if direction.lower() == "down" else -_SCREEN_HEIGHT
    return make_action("scroll", 0, distance, *([element_id] if element_id else []))


def _typing(element_id: str, text: str, enter: str | None = None) -> Action:
    return make_action("fill", element_id, text, press_enter=enter != "0")


_SPELLINGS: tuple[tuple[str, Callable[..., Action]], ...] = (
    # WebArena
    (r"(click|hover) ?\[([\w-]+)\]", lambda name, element_id: make_action(name.lower(), element_id)),
    (r"type ?\[([\w-]+)\] ?\[(.*?)\](?: ?\[(?:press_enter_after=)?([01])\])?", _typing),
    (r"press ?\[(.+)\]", lambda keys: make_action("keyboard_press", keys)),
    (r"scroll ?\[?(?:direction=)?(up|down)\]?", _scroll),
    (r"goto ?\[(.+)\]", lambda url: make_action("goto", url)),
    (r"tab_focus ?\[(\d{1,9})\]", lambda index: make_action("tab_focus", int(index))),
    (r"(new_tab|go_back|go_forward|restart|stop)", lambda name: make_action(name.lower())),
    (r"close_tab", lambda: make_action("tab_close")),
    (r"stop ?\[(.*)\]", lambda answer: make_action("stop", answer)),
    # WebVoyager
    (r"type \[?(\d+)\]?; ?(.*)", lambda element_id, text: _typing(element_id, _unbracketed(text))),
    (r"scroll \[?(?:window|(\d+))\]?; ?\[?(up|down)\]?", lambda element_id, way: _scroll(way, element_id)),
    (r"wait", lambda: make_action("noop")),
    (r"goback", lambda: make_action("go_back")),
    (r"answer; ?(.*)", lambda answer: make_action("stop", _unbracketed(answer))),
)


def _unbracketed(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", text) else text


def _spelled_action(text: str) -> Action | None:
    for pattern, build in _SPELLINGS:
        if found := re.fullmatch(pattern, text, _ANY_CASE):
            return build(*found.groups())
    return None
