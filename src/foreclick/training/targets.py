"""What supervised training teaches a model to write: a short description, or the next tree itself."""

from foreclick.core.changes import describe, effect_of, new_phrases, within
from foreclick.core.excerpts import MIN_CHARS, from_top
from foreclick.core.text import words
from foreclick.core.types import Transition

_MOST_CHARS_IN_A_TOKEN = 8


def short_description(transition: Transition, described_chars: int) -> str:
    """The true change. What repeats the action's own words comes first: a small model can learn that."""
    before, after = transition.before.parsed, transition.after.parsed
    target = transition.before.target_of(transition.action)
    cues = set(words(f"{target.name if target else ''} {transition.action.text}"))
    phrases = sorted(new_phrases(before, after), key=lambda each: cues.isdisjoint(words(each)))
    fitting = [each for each in phrases if len(each) + 2 <= described_chars]
    return describe(effect_of(before, after), after.title, after.address, within(fitting, described_chars))


def next_tree(transition: Transition, max_tokens: int) -> str:
    """From the top, and at least as much of it as `max_tokens` can hold."""
    return from_top(transition.after, max(max_tokens * _MOST_CHARS_IN_A_TOKEN, MIN_CHARS))
