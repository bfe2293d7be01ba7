"""Where a group of rollouts starts: a task, a seed and the actions so far. It is a row of a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, Json, TypeAdapter, ValidationError

from foreclick.browser.page import outages_of
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.arguments import MAX_SEED
from foreclick.core.elements import ElementKey, with_other_ids
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action, recorded_action
from foreclick.core.text import clip
from foreclick.core.tree import Tree
from foreclick.core.urls import origin_of
from foreclick.environment import site_faults
from foreclick.environment.episode import Episode
from foreclick.environment.sites import Arena

_Keys = dict[str, ElementKey]
_KEYS = TypeAdapter(_Keys)


class _RowFields(BaseModel):
    task: str
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 0
    actions: list[str] = []
    elements: list[Json[_Keys]] = []


@dataclass(frozen=True)
class Start:
    """`elements` is empty, or says for each action what its ids stood for, as JSON."""

    task: str
    seed: int = 0
    actions: tuple[str, ...] = ()
    elements: tuple[str, ...] = ()

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """Read our columns of a row. A data set has None where a row lacks one."""
        try:
            read = _RowFields.model_validate({name: each for name, each in row.items() if each is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise ForeclickError(
                f"The row's `{first['loc'][0]}` cannot be used: {first['msg'].lower()}. A row has a task's "
                "id as `task`, and may have a `seed` and a list of `actions`. `make_rows` makes such rows."
            ) from None
        if read.elements and len(read.elements) != len(read.actions):
            raise ForeclickError(
                f"The row of {clip(read.task, 80)} has {len(read.actions)} `actions` and "
                f"{len(read.elements)} `elements`. Give one for each action, or leave `elements` out."
            )
        elements = tuple(_KEYS.dump_json(each).decode() for each in read.elements)
        return cls(read.task, read.seed, tuple(read.actions), elements)

    def after(self, action: Action, tree: Tree) -> Self:
        """Return the start that is one action further on. `tree` is the page that it was taken on."""
        ids = (str(value) for name, value in action.arguments if name.endswith("bid"))
        keys = _KEYS.dump_json({each: key for each in ids if (key := ElementKey.of(tree, each))}).decode()
        return type(self)(self.task, self.seed, (*self.actions, str(action)), (*self.elements, keys))


class Addresses:
    """An episode's addresses as places, such as "shop/basket/", since a site's port differs in each run."""

    def __init__(self, arena: Arena, episode: Episode) -> None:
        self.place = arena.place
        first = episode.trajectory().steps[0].observation
        urls = [tab.url for tab in first.tabs] or [first.url]
        self._origins = {arena.place(url).partition("/")[0]: origin_of(url) for url in urls}

    def with_place(self, action: Action) -> Action:
        return make_action("goto", url=self.place(action.text)) if action.name == "goto" else action

    def with_address(self, action: Action) -> Action:
        site, slash, path = action.text.partition("/")
        is_place = action.name == "goto" and slash and site in self._origins
        return make_action("goto", url=f"{self._origins[site]}/{path}") if is_place else action


async def play_prefix(episode: Episode, start: Start, addresses: Addresses) -> None:
    """Take a start's actions in a new episode. If one fails, no rollout is to blame, so it is `Unscored`."""
    site_faults.check_start(episode.task, episode.page, episode.context.observation.parsed)
    for number, text in enumerate(start.actions, 1):
        keys = _KEYS.validate_json(start.elements[number - 1]) if start.elements else {}
        action = _on_this_visit(recorded_action(text), keys, episode.context.observation.parsed)
        if action is None:
            raise Unscored("row", f"the element of action {number} is no longer on the page.")
        seen = await episode.step(addresses.with_address(action))
        if has_failed(action, seen.error):
            raise Unscored("row", f"action {number} failed. {seen.error}")
        if episode.done:
            raise Unscored("row", f"action {number} ends the episode, so nothing is left to do.")
    if outage := outages_of(episode.page)[0]:
        raise Unscored("site", f"{outage}.")


def has_failed(action: Action, error: str) -> bool:
    """An answer that is turned back still counts: it brings a revision, or is to be restated."""
    return bool(error) and action.name not in ANSWERS


def _on_this_visit(action: Action, keys: _Keys, tree: Tree) -> Action | None:
    return with_other_ids(action, lambda each: keys[each].find(tree) if each in keys else each)
