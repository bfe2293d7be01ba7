"""The encoder judge compares meanings. No model is fitted on it, so it is a check on the lexical one."""

from collections.abc import Sequence
from urllib.parse import unquote

from foreclick.core.cache import LINES, cached
from foreclick.core.changes import is_landmark
from foreclick.core.text import clip, legible
from foreclick.core.tree import Node, Tree
from foreclick.core.types import Observation, Verdict
from foreclick.judges.lexical import cap_prediction, pick_best
from foreclick.llm.encoder import SentenceEncoder

_LINE_CHARS = 80
_GIST_CHARS = 400


class EncoderJudge:
    def __init__(self) -> None:
        self._embed = cached(LINES)(SentenceEncoder().embed)

    async def choose(self, prediction: str, states: Sequence[Observation]) -> Verdict:
        if not (text := legible(cap_prediction(prediction))):
            return pick_best(prediction, [0.0] * len(states))
        meaning = self._embed(text)
        gists = _gists([state.parsed for state in states])
        return pick_best(prediction, [float(meaning @ self._embed(gist)) for gist in gists])


def _gists(trees: Sequence[Tree]) -> list[str]:
    """Each state cut to its title, its address and the first lines that not all of the states have."""
    landmarks_first = (sorted(tree.nodes[1:], key=is_landmark, reverse=True) for tree in trees)
    lines = [dict.fromkeys(map(_line, nodes)) for nodes in landmarks_first]
    shared = set(lines[0]).intersection(*lines[1:])
    gists = []
    for tree, own in zip(trees, lines, strict=True):
        headline = f"{clip(tree.title, _LINE_CHARS)} {clip(unquote(tree.address), _LINE_CHARS)}"
        differences = (line for line in own if line and line not in shared)
        gists.append(clip(". ".join([legible(headline), *differences]), _GIST_CHARS))
    return gists


@cached(LINES)
def _line(node: Node) -> str:
    parts = (clip(node.name, _LINE_CHARS), clip(node.value, _LINE_CHARS), *node.states)
    return " ".join(filter(None, parts))
