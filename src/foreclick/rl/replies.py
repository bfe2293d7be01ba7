"""What a model is told in one rollout. Every line has a bound, except for the task's own words."""

from collections.abc import Iterable

from foreclick.browser.page import document_of
from foreclick.core.actions import Action
from foreclick.core.text import clip, encodable, legible
from foreclick.core.types import Observation
from foreclick.environment.episode import Episode
from foreclick.environment.replies.lines import ShortTree, short_tree
from foreclick.environment.replies.picture import ClientPicture
from foreclick.rl.starts import Addresses

_FACT_CHARS, _ACTION_CHARS, _TITLE_CHARS = 400, 120, 40
_ACTIONS_SHOWN, _NOTICES_SHOWN = 10, 3


class RolloutReplies:
    """The first reply has the goal and the whole page, and later ones have only what is new."""

    def __init__(self, episode: Episode, addresses: Addresses, max_chars: int) -> None:
        self._episode, self._addresses = episode, addresses
        self._picture, self._goal = ClientPicture(max_chars), ""

    def first(self) -> str:
        """The page is the one that the group's parent saw, so every rollout has the same prompt."""
        context = self._episode.context
        past = [(step.action, step.observation) for step in context.past if step.action]
        left_out = len(past) - _ACTIONS_SHOWN
        lines = [f"… {left_out} earlier"] * (left_out > 0)
        lines += [self._in_words(*each) for each in past[-_ACTIONS_SHOWN:]]
        head = self._new_goal() + _facts([("Answer form", context.answer_form)])
        head += "Actions so far:\n" * bool(lines) + "".join(f"- {line}\n" for line in lines)
        return encodable(head) + self.news(context.observation)

    def news(self, seen: Observation) -> str:
        tree = short_tree(seen)
        page = self._picture.update(tree.lines, document_of(self._episode.page))
        return encodable(self._head(seen, tree, seen.error) + page)

    def page(self, seen: Observation, start: int, find: str) -> str:
        tree = short_tree(seen)
        page = self._picture.show(tree.lines, document_of(self._episode.page), start, find)
        return encodable(self._head(seen, tree, "") + page)

    def _in_words(self, action: Action, seen: Observation) -> str:
        target = seen.target_of(action)
        words = clip(legible(str(self._addresses.with_place(action))), _ACTION_CHARS)
        return f"{words} on {target.role} {clip(target.name, _TITLE_CHARS)!r}" if target else words

    def _new_goal(self) -> str:
        told, self._goal = self._goal, self._episode.goal
        return _facts([("Goal", self._goal)]) if told != self._goal else ""

    def _head(self, seen: Observation, tree: ShortTree, error: str) -> str:
        tabs = [
            f"{at}: {clip(e.title, _TITLE_CHARS)}{' (active)' * e.active}" for at, e in enumerate(seen.tabs)
        ]
        facts = [
            ("Error", error),
            *(("Notice", each) for each in tree.notices[:_NOTICES_SHOWN]),
            ("URL", self._addresses.place(seen.url)),
            ("Tabs", "; ".join(tabs) if len(tabs) > 1 else ""),
        ]
        return self._new_goal() + _facts((name, clip(fact, _FACT_CHARS)) for name, fact in facts) + "\n"


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{name}: {fact}\n" for name, fact in facts if fact)
