"""Fitting the general model's network, and the word vectors that it reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sklearn.decomposition import PCA

from foreclick.core.progress import progress
from foreclick.llm.encoder import SentenceEncoder
from foreclick.world_models.general.network import (
    KINDS_OF_OUTCOME,
    Embedding,
    Network,
    Numbers,
    Reading,
    hashes_of,
)

DIMENSIONS, HIDDEN, EPOCHS, BATCH, DROPOUT = 64, 96, 8, 256, 0.3
LEAST_SOURCES = 2  # A token that only one site has would teach that site.


class Lesson(NamedTuple):
    source: str
    reading: Reading
    labels: Numbers  # NaN where unknown.
    weight: float


def word_meanings(more: Iterable[str], cache: Path) -> Embedding:
    """MiniLM's vector for each word of its vocabulary and for `more`, cut down and rounded to bytes."""
    known, encoder = (
        dict(np.load(cache)) if cache.exists() else {"words": [], "vectors": []},
        SentenceEncoder(),
    )
    vectors = dict(zip(known["words"], known["vectors"], strict=True))
    words = sorted({word for word in (*encoder.vocabulary(), *more) if word.isalpha()})
    if missing := [word for word in words if word not in vectors]:
        vectors |= {word: encoder.embed(word) for word in progress(missing, "Embedding words")}
        np.savez(cache, words=list(vectors), vectors=list(vectors.values()))
    small = PCA(DIMENSIONS, whiten=True, random_state=0).fit_transform(np.array([vectors[e] for e in words]))
    small /= np.linalg.norm(small, axis=1, keepdims=True)
    hashes, rows = np.unique(np.array(hashes_of(words), np.uint32), return_index=True)
    return Embedding(hashes, (small[rows] * 127).round().astype(np.int8))


def fit_network(lessons: Sequence[Lesson], meanings: Embedding) -> Network:
    torch.manual_seed(0)
    sources = Counter(
        token for _, token in {(e.source, token) for e in lessons for token in e.reading.tokens}
    )
    hashes = np.array(sorted(token for token, count in sources.items() if count >= LEAST_SOURCES), np.uint32)
    table = Embedding(hashes, np.zeros(0))
    rows = [torch.from_numpy(table.rows_of(each.reading.tokens) + 1) for each in lessons]
    tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    numbers = torch.from_numpy(np.array([each.reading.numbers for each in lessons]))
    labels = torch.from_numpy(np.array([each.labels for each in lessons]))
    weights = torch.tensor([[each.weight] for each in lessons]) * ~labels.isnan()

    bag = torch.nn.EmbeddingBag(len(hashes) + 1, HIDDEN, mode="sum", padding_idx=0)
    hidden, output = torch.nn.Linear(numbers.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, labels.shape[1])
    torch.nn.init.zeros_(bag.weight)
    groups = [
        {"params": bag.parameters(), "lr": 3e-3},
        {"params": [*hidden.parameters(), *output.parameters()]},
    ]
    optimizer = torch.optim.AdamW(groups, lr=8e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, EPOCHS)
    # The many usual words would otherwise drown the few kinds of outcome.
    weights *= torch.tensor([1.0 if at < KINDS_OF_OUTCOME else 0.2 for at in range(labels.shape[1])])
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(lessons)).split(BATCH):
            kept = tokens[batch] * (torch.rand(tokens[batch].shape) > DROPOUT)
            sums = bag(kept) / (1 - DROPOUT) + hidden(
                torch.nn.functional.dropout(numbers[batch], DROPOUT / 3)
            )
            odds = output(torch.nn.functional.dropout(sums.relu(), DROPOUT))
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                odds, labels[batch].nan_to_num(), weights[batch]
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        schedule.step()
    matrices = (torch.cat([each.weight.T, each.bias[None]]).detach().numpy() for each in (hidden, output))
    return Network(meanings, Embedding(hashes, bag.weight[1:].detach().numpy().astype(np.float16)), *matrices)
