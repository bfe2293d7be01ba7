"""What the judges that score by similarity share: a cap on the prediction, and how a tie is called."""

from collections.abc import Sequence

from foreclick.core.types import Verdict

# About 128 tokens. Without a cap, a prediction that lists everything would match anything.
MAX_PREDICTION_CHARS = 600


def capped(prediction: str) -> str:
    return prediction[:MAX_PREDICTION_CHARS]


def verdict(prediction: str, scores: Sequence[float]) -> Verdict:
    top = max(scores)
    best = tuple(position for position, score in enumerate(scores) if top - score < 1e-9)
    return Verdict(best, cut=len(prediction) > MAX_PREDICTION_CHARS)
