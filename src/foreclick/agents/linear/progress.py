"""How far an episode has come with the goal's values: which were searched for, opened or entered."""

import re
from dataclasses import dataclass, field
from typing import Self

from foreclick.agents.linear.pages import outline
from foreclick.agents.linear.scene import Scene
from foreclick.core.tree import FIELD_ROLES, Node
from foreclick.core.types import Step

LOOKED, SEARCHED, OPENED = "looked for a search", "searched", "opened"
ENTERED, SENT, CLICKED = "entered", "sent", "clicked"
SEARCHING = re.compile(r"search|find|query|such|cherch|busca", re.IGNORECASE)


def is_a_search(node: Node) -> bool:
    return node.role == "searchbox" or (node.role in FIELD_ROLES and bool(SEARCHING.search(node.name)))


@dataclass
class Progress:
    """Values are named by their positions. `clicks` has the names of what was clicked on each record."""

    pending: list[int]
    searched: set[int] = field(default_factory=set)
    opened: list[int] = field(default_factory=list)
    clicks: list[list[str]] = field(default_factory=lambda: [[]])
    last: str = ""
    last_field: str | None = None

    @classmethod
    def of(cls, scene: Scene) -> Self:
        progress = cls(list(range(len(scene.goal.values))))
        for step in scene.context.past:
            progress._note(scene, step)
        return progress

    def _note(self, scene: Scene, step: Step) -> None:
        if not (step.action and (node := step.observation.target_of(step.action))):
            self.last = ""
            return
        related = scene.relations(step.action.text or node.name)
        named = [at for relation, at in related if relation != "part" and at in self.pending][:1]
        if step.action.text and is_a_search(node):
            self.last = SEARCHED
            self.searched.update(named)
            return
        if step.action.text:
            self.last, self.last_field = ENTERED, step.action.target
        elif named and node.role == "link":
            self.last = OPENED
            self.opened += named
            self.clicks.append([])
        elif SEARCHING.search(node.name):
            self.last = LOOKED
        else:
            self.last = SENT if self.last == ENTERED and node.role == "button" else CLICKED
            self.clicks[-1].append(outline(node.name))
        self.pending = [at for at in self.pending if at not in named]
