"""A saved `axtree_object`, written in the lines that BrowserGym gives by default."""

from collections.abc import Sequence

from foreclick.core.tree import MAX_TREE_CHARS
from foreclick.datasets.pickles import fields_of

_UNPRINTED = frozenset({"editable", "readonly", "level", "settable", "multiline", "invalid", "focusable"})
_FLAGS = frozenset({"required", "focused", "atomic"})
# A pickle can use one long text or list in every node, so all that is looked at counts, printed or not.
_MAX_LOOKED_AT = 10 * MAX_TREE_CHARS
_COST_OF_AN_ITEM = 10

_Node = dict[str, object]


def flatten_axtree(axtree: object) -> str:
    return _Flattening().text(axtree)


class _Flattening:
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
        return "".join(
            (
                f"[{element_id}] " if element_id else "",
                role if role == "generic" and not name else f"{role} {name.strip()!r}",
                f" value={value}" if value else "",
                *(f", {each}" for each in properties),
            )
        )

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
