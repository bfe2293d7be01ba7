"""Sampling and scoring sequences that begin alike, with each shared token passed through the model once.

The completions of one prompt repeat that prompt, and on a CPU the repeats are most of a GRPO step. Here the
sequences form a tree, laid out as one row in which each token attends to its ancestors alone.
"""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from transformers import DynamicCache

_ROOT = -1


class _Forest:
    """Tokens in the order they were added. A node is a place in that order."""

    def __init__(self, capacity: int) -> None:
        self._nodes: dict[tuple[int, int], int] = {}
        self._tokens: list[int] = []
        self._sees = torch.zeros(capacity, capacity, dtype=torch.bool)

    def __len__(self) -> int:
        return len(self._tokens)

    def child(self, parent: int, token: int) -> int:
        node = self._nodes.setdefault((parent, token), len(self))
        if node == len(self):
            self._tokens.append(token)
            if parent != _ROOT:
                self._sees[node] = self._sees[parent]
            self._sees[node, node] = True
        return node

    def path(self, tokens: Sequence[int]) -> list[int]:
        nodes = [_ROOT]
        for token in tokens:
            nodes.append(self.child(nodes[-1], token))
        return nodes[1:]

    def logits(self, model: Any, wanted: Sequence[int], cache: DynamicCache | None = None) -> torch.Tensor:
        """What follows each wanted node. Only the nodes that the cache lacks are computed."""
        start = 0 if cache is None else cache.get_seq_length()
        sees = self._sees[start : len(self), : len(self)].to(model.device)
        distinct, places = torch.unique(torch.tensor(wanted, device=model.device), return_inverse=True)
        output = model(
            input_ids=torch.tensor([self._tokens[start:]], device=model.device),
            position_ids=sees.sum(1)[None] - 1,
            attention_mask=torch.where(sees, 0.0, -torch.inf).to(model.dtype)[None, None],
            cache=cache,
            use_cache=cache is not None,
            logits_to_keep=distinct - start,
        )
        return output.logits[0].float()[places]  # type: ignore[no-any-return]


@torch.no_grad()
def sample(
    model: Any, prompts: Sequence[Sequence[int]], max_tokens: int, temperature: float, ends: Collection[int]
) -> list[list[int]]:
    """One completion for each prompt, with its end token if it reached one."""
    forest = _Forest(sum(map(len, set(map(tuple, prompts)))) + len(prompts) * max_tokens)
    tips = {row: forest.path(prompt)[-1] for row, prompt in enumerate(prompts)}
    completions: list[list[int]] = [[] for _ in prompts]
    cache = DynamicCache()
    while tips:
        drawn = dict(
            zip(tips, _draw(forest.logits(model, list(tips.values()), cache) / temperature), strict=True)
        )
        for row, token in drawn.items():
            completions[row].append(token)
        tips = {
            row: forest.child(tips[row], token)
            for row, token in drawn.items()
            if token not in ends and len(completions[row]) < max_tokens
        }
    return completions


def log_probabilities(
    model: Any, prompt: Sequence[int], completions: Sequence[Sequence[int]], temperature: float
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """For each completion, the log-probability of each token and the entropy where it was drawn."""
    forest = _Forest(len(prompt) + sum(map(len, completions)))
    before = [
        node for tokens in completions for node in forest.path([*prompt, *tokens[:-1]])[len(prompt) - 1 :]
    ]
    distinct, places = torch.unique(torch.tensor(before, device=model.device), return_inverse=True)
    everything = (forest.logits(model, distinct.tolist()) / temperature).log_softmax(-1)
    chosen = everything[places, [token for tokens in completions for token in tokens]]
    entropy = -(everything.detach().exp() * everything.detach()).sum(-1)[places]
    lengths = list(map(len, completions))
    return list(zip(chosen.split(lengths), entropy.split(lengths), strict=True))  # type: ignore[no-untyped-call]


def _draw(logits: torch.Tensor) -> list[int]:
    """As `torch.multinomial`, with one random number for each row instead of one for each word."""
    cumulative = logits.softmax(-1).cumsum(-1)
    spots = torch.rand_like(cumulative[:, -1:]) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, spots)[:, 0].tolist()
