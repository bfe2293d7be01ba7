"""What an endpoint has been asked and what that cost, since its model was opened."""

from dataclasses import dataclass

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Model
from foreclick.models.settings import ModelSettings


class SpendingCapReached(ForeclickError):
    """Not `Unscored`: the run must stop, not carry on without results."""


@dataclass
class Usage:
    """`requests` counts the replies that were paid for. Those from the cache count only in `cached`."""

    requests: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    dollars: float = 0.0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def charge(self, prompt_tokens: int, completion_tokens: int, settings: ModelSettings) -> float:
        self.requests += 1
        self.prompt_tokens += prompt_tokens
        self.completion_tokens += completion_tokens
        dollars = (prompt_tokens * settings.input_price + completion_tokens * settings.output_price) / 1e6
        self.dollars += dollars
        return dollars

    def check_caps(self, settings: ModelSettings) -> None:
        caps = (("dollars", self.dollars, settings.cap_dollars), ("tokens", self.tokens, settings.cap_tokens))
        for unit, spent, cap in caps:
            if cap is not None and spent >= cap:
                raise SpendingCapReached(
                    f"{settings.model} has used {spent:,.10g} {unit}, and its cap is {cap:,.10g}. "
                    f"Raise cap_{unit} and run again; cached replies cost nothing"
                )


def usage_of(model: Model) -> Usage | None:
    """None for a model that keeps no count, such as a local one."""
    usage = getattr(model, "usage", None)
    return usage if isinstance(usage, Usage) else None
