"""Hashes of a DOM snapshot, which tell what changed between two readings."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foreclick.browser.cdp import Json

Numbers = NDArray[np.int64]

_ELEMENT = 1
# Beyond the styles and text that a snapshot has, these change no line but their own element's.
_LOCAL_ATTRIBUTES = ("class", "style", "value", "checked", "data-")
_FIELD_STATES = ("inputValue", "textValue", "currentSourceURL", "inputChecked", "optionSelected")
_MULTIPLIER = 6364136223846793005


@dataclass(frozen=True)
class DomHashes:
    """Two hashes for each element, so that two large snapshots are compared in milliseconds.

    `outline` is what could change other elements' lines, and `details` what changes only its own.
    """

    elements: Numbers
    outline: Numbers
    details: Numbers

    @classmethod
    def of(cls, document: Json, strings: list[str], style_count: int, found: Json | None) -> Self | None:
        """`found` is from states.js. None if that does not cover every element."""
        nodes, layout = document["nodes"], document["layout"]
        numbers, parents = np.array(nodes["backendNodeId"]), np.array(nodes["parentIndex"])
        is_element = np.array(nodes["nodeType"]) == _ELEMENT
        is_real = is_element.copy()
        is_real[_marked(nodes, "pseudoType")] = False
        real = np.flatnonzero(is_real)
        if not found or found["elements"] != len(real) or len(_marked(nodes, "shadowRootType")):
            return None
        texts = np.array([*map(hash, strings), 0])  # A snapshot writes -1 for no text.
        owners = np.where(is_element, np.arange(len(numbers)), parents)
        outline = _mixed(numbers[parents], texts[document["documentURL"]], texts[document["baseURL"]])
        details = np.zeros_like(outline)

        holders, pairs = _flat(nodes["attributes"], 2)
        is_local, names = np.zeros(len(texts), bool), set(pairs[:, 0].tolist())
        is_local[[name for name in names if strings[name].startswith(_LOCAL_ATTRIBUTES)]] = True
        is_local, attributes = is_local[pairs[:, 0]], _mixed(*texts[pairs.T])
        np.add.at(details, holders[is_local], attributes[is_local])
        np.add.at(outline, holders[~is_local], attributes[~is_local])

        laid_out = np.array(layout["nodeIndex"], dtype=np.int64)
        boxes, styles = _flat(layout["styles"], style_count)
        own = is_element[laid_out[boxes]]
        np.add.at(outline, laid_out[boxes][own], _mixed(*texts[styles[own, 1:].T]))
        np.add.at(details, owners[laid_out], _mixed(numbers[laid_out], texts[layout["text"]]))
        in_order = _mixed(numbers, np.roll(numbers, 1), texts[nodes["nodeValue"]])
        np.add.at(details, owners[~is_element & (parents >= 0)], in_order[~is_element & (parents >= 0)])

        for key in _FIELD_STATES:
            if len(fields := _marked(nodes, key)):
                details[fields] += _mixed(texts[nodes[key].get("value", [-1])], hash(key))
        for place, state in found["states"]:
            details[real[place]] ^= hash(state)
        return cls(numbers[is_element], outline[is_element], details[is_element])

    def changes_since(self, old: Self) -> set[int] | None:
        """The elements whose text, value, state or looks changed. None if anything else did."""
        if not (np.array_equal(self.elements, old.elements) and np.array_equal(self.outline, old.outline)):
            return None
        return set(self.elements[self.details != old.details].tolist())


def _marked(nodes: Json, key: str) -> Numbers:
    return np.array(nodes.get(key, {}).get("index", ()), dtype=np.int64)


def _flat(lists: list[list[int]], width: int) -> tuple[Numbers, Numbers]:
    """Rows of `width` numbers, and the list that each came from."""
    counts = np.fromiter(map(len, lists), np.int64) // width
    rows = np.fromiter(chain.from_iterable(lists), np.int64).reshape(-1, width)
    return np.repeat(np.arange(len(lists)), counts), rows


def _mixed(first: Numbers, *others: Numbers | int) -> Numbers:
    for other in (*others, 0):
        first = (first ^ (first >> 29)) * _MULTIPLIER + np.asarray(other, np.int64)
    return first
