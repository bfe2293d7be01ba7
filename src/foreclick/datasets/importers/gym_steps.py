"""One `step_<n>.pkl.gz` of BrowserGym or AgentLab: an observation, and the action taken from it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from foreclick.core.actions import INVALID, PARAMETERS, Action
from foreclick.core.grammar import MAX_ACTION_CHARS, recorded_action
from foreclick.core.tree import MAX_TREE_CHARS, QUOTED
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.datasets.importers.pickles import StandIn, fields_of, scalar_of
from foreclick.datasets.peer_forms import read_tree
from foreclick.safety.masker import mask_trajectory

# It marks each call of a step that has several.
ONE_OF_SEVERAL = "several."
_MAX_CALLS = 50
_MAX_GOAL_PARTS = 100
_GOAL_HAS_IMAGES = "WARNING: This goal cannot be converted to a text-only"
_COMMENT_OR_CALL = re.compile(
    rf"""#[^\n]*|(?<![\w.])((?:{"|".join(PARAMETERS)})\((?:{QUOTED}|\([^()]*\)|[^()'"\\])*+\))""", re.S
)
_UNPRINTED = frozenset({"editable", "readonly", "level", "settable", "multiline", "invalid", "focusable"})
_FLAGS = frozenset({"required", "focused", "atomic"})
# A pickle can use one long text or list in every node, so all that is looked at counts, printed or not.
_MAX_LOOKED_AT = 10 * MAX_TREE_CHARS
_COST_OF_AN_ITEM = 10

_Node = dict[str, object]


@dataclass(frozen=True)
class SavedStep:
    """`observation` is None where the environment failed. `goal` is None where a file of its own has it."""

    number: int
    observation: Observation | None
    action: str = ""
    thought: str = ""
    goal: str | None = None
    reward: float | None = None
    ends_episode: bool = False

    @property
    def characters(self) -> int:
        seen = self.observation or Observation("")
        return sum(map(len, (seen.tree, seen.url, seen.error, self.action, self.thought, self.goal or "")))


def saved_step(number: int, data: object) -> SavedStep:
    step = fields_of(data)
    if "obs" not in step:
        raise ValueError("is no BrowserGym step: it has no `obs`.")
    if step["obs"] is None:
        return SavedStep(number, None)
    seen = fields_of(step["obs"])
    reward, thought = scalar_of(step.get("reward")), scalar_of(fields_of(step.get("agent_info")).get("think"))
    return SavedStep(
        number,
        Observation(_tree(seen), _text(seen, "url"), _text(seen, "last_action_error")),
        _text(step, "action"),
        thought if isinstance(thought, str) else "",  # Agents put what they like there.
        _goal(seen),
        float(reward) if isinstance(reward, int | float) and -1e300 < reward < 1e300 else None,
        any(scalar_of(step.get(key)) is True for key in ("terminated", "truncated")),
    )


def goal_text(goal_object: object) -> str:
    """The text of a goal's chat parts, without its images."""
    if not isinstance(goal_object, list | tuple):
        raise ValueError("holds no list of a goal's parts.")
    texts = [_text(fields_of(part), "text") for part in goal_object[:_MAX_GOAL_PARTS]]
    if sum(map(len, texts)) > MAX_TREE_CHARS:
        raise ValueError(f"has a goal over the limit of {MAX_TREE_CHARS:,} characters.")
    return "\n".join(filter(None, texts))


def with_steps(trajectory: Trajectory, saved: Iterable[SavedStep]) -> Trajectory:
    """BrowserGym runs every call in an action. The outcome of several is no one's, so they stay text."""
    calls = tuple(
        Step(step.number, step.observation, action, step.thought)
        for step in saved
        if step.observation
        for action in _actions(step.action)
    )
    # The store cannot see a password inside such a text, so it is masked while the calls are apart.
    masked = mask_trajectory(replace(trajectory, steps=calls))
    steps = (_joined(list(group)) for _, group in groupby(masked.steps, lambda step: step.number))
    return replace(masked, steps=tuple(steps))


def _actions(text: str) -> Sequence[Action | None]:
    calls = list(filter(None, _COMMENT_OR_CALL.findall(text))) if len(text) <= MAX_ACTION_CHARS else []
    return [recorded_action(call) for call in calls[:_MAX_CALLS] or [text] if call.strip()] or [None]


def _joined(calls: list[Step]) -> Step:
    if len(calls) == 1:
        return calls[0]
    text = "; ".join(f"{ONE_OF_SEVERAL}{call.action}" for call in calls)
    return replace(calls[0], action=Action(INVALID, (("text", text),)))


def _tree(seen: dict[str, object]) -> str:
    tree = _text(seen, "axtree_txt")
    if not tree and seen.get("axtree_object") is None:
        raise ValueError(
            "has no tree. Keep `axtree_txt` or `axtree_object` in the agent's `obs_preprocessor`."
        )
    tree = tree or flatten_axtree(seen["axtree_object"])
    try:
        return read_tree(tree)
    except ValueError as error:
        raise ValueError(f"has a tree that cannot be imported: {error}.") from None


def _goal(seen: dict[str, object]) -> str | None:
    if seen.get("goal_object"):
        return goal_text(seen["goal_object"])
    goal = _text(seen, "goal")
    if goal and _GOAL_HAS_IMAGES not in goal:
        return goal
    if seen.get("goal_object", ()) is None:
        return None
    # An open-ended task takes its goal from the chat.
    chat = seen.get("chat_messages")
    messages = map(fields_of, chat if isinstance(chat, list | tuple) else ())
    return next((_text(each, "message") for each in messages if each.get("role") == "user"), "")


def _text(fields: dict[str, object], key: str) -> str:
    match scalar_of(fields.get(key)):
        case None:
            return ""
        case str(text) if len(text) > MAX_TREE_CHARS:
            raise ValueError(f"has `{key}` over the limit of {MAX_TREE_CHARS:,} characters.")
        case str(text):
            return text
        case other:
            kind = other.name if isinstance(other, StandIn) else type(other).__name__
            raise ValueError(f"has `{key}` of the type {kind}, where text belongs.")


def flatten_axtree(axtree: object) -> str:
    """Write a saved `axtree_object` in the lines that BrowserGym gives by default."""
    return _TreeFlattener().text(axtree)


class _TreeFlattener:
    def __init__(self) -> None:
        self.left = _MAX_LOOKED_AT

    def text(self, axtree: object) -> str:
        nodes = [fields_of(node) for node in self._items(fields_of(axtree).get("nodes"))]
        if not nodes:
            raise ValueError("has an `axtree_object` without `nodes`.")
        unvisited = {self._text(node.get("nodeId")): node for node in nodes}
        lines, pending = [], [(self._text(nodes[0].get("nodeId")), 0, "")]
        while pending:
            key, depth, parent_name = pending.pop()
            if (node := unvisited.pop(key, None)) is None:
                continue
            role = self._text(_value(node, "role"))
            name = "" if role == "LineBreak" else self._text(_value(node, "name"))
            self._spend(depth + len(parent_name))
            repeats_parent = role == "StaticText" and name in parent_name
            if not repeats_parent and (line := self._line(node, role, name)):
                lines.append("\t" * depth + line)
                depth += 1
            children = reversed(self._items(node.get("childIds")))
            pending.extend((self._text(child), depth, name) for child in children)
        return "\n".join(lines)

    def _line(self, node: _Node, role: str, name: str) -> str:
        """Empty for a node that only holds others."""
        properties = self._properties(node)
        if "name" not in node or role == "LineBreak" or (role == "generic" and not properties):
            return ""
        element_id, value = self._text(node.get("browsergym_id")), self._literal(_value(node, "value"))
        line = role if role == "generic" and not name else f"{role} {name.strip()!r}"
        line = f"[{element_id}] {line}" if element_id else line
        return ", ".join([f"{line} value={value}" if value else line, *properties])

    def _properties(self, node: _Node) -> list[str]:
        found = []
        for each in map(fields_of, self._items(node.get("properties"))):
            name, value = self._text(each.get("name")), _value(each, "value")
            if name in _FLAGS:
                found += [name] if value else []
            elif name not in _UNPRINTED and (literal := self._literal(value)):
                found.append(f"{name}={literal}")
        return found

    def _literal(self, value: object) -> str:
        if isinstance(value, str):
            return repr(self._text(value))
        return repr(value) if isinstance(value, int | float) and -1e308 < value < 1e308 else ""

    def _text(self, value: object) -> str:
        if not isinstance(value, str):
            return ""
        self._spend(len(value))
        return value

    def _items(self, value: object) -> Sequence[object]:
        if not isinstance(value, list | tuple):
            return ()
        self._spend(len(value) * _COST_OF_AN_ITEM)
        return value

    def _spend(self, cost: int) -> None:
        self.left -= cost
        if self.left < 0:
            raise ValueError(f"has too large an `axtree_object` for a tree of {MAX_TREE_CHARS:,} characters.")


def _value(record: _Node, key: str) -> object:
    return fields_of(record.get(key)).get("value")
