"""All templates, and the split of each of their tasks. Only the sites of the tasks asked for are built."""

from functools import cache
from typing import Literal

from foreclick.arena import across, atlas, cms, forum, shop, tracker
from foreclick.arena.templates import CASES_OF_A_TEMPLATE
from foreclick.core.tasks import Task
from foreclick.core.text import digest

TaskSplit = Literal["train", "validation", "unseen-instances", "unseen-templates"]
TEMPLATES = {
    template.name: template
    for site in (shop, forum, cms, tracker, atlas, across)
    for template in site.TEMPLATES
}
_UNSEEN, _VALIDATION = 200, 100


@cache
def splits() -> dict[str, TaskSplit]:
    """By task id. Templates take turns, so each has its share of every split that it is in."""
    seen, held_out = (
        [
            f"{name}.{number}"
            for number in reversed(range(CASES_OF_A_TEMPLATE))
            for name in sorted(TEMPLATES, key=digest)
            if TEMPLATES[name].held_out == wanted
        ]
        for wanted in (False, True)
    )
    parts: dict[TaskSplit, list[str]] = {
        "unseen-instances": seen[:_UNSEEN],
        "validation": seen[_UNSEEN : _UNSEEN + _VALIDATION],
        "train": seen[_UNSEEN + _VALIDATION :],
        "unseen-templates": held_out[:_UNSEEN],
    }
    return {identifier: split for split, identifiers in parts.items() for identifier in identifiers}


def template_of(identifier: str) -> str:
    return identifier.rpartition(".")[0]


def arena_task(identifier: str) -> Task:
    return _tasks(template_of(identifier))[identifier].model_copy(update={"split": splits()[identifier]})


@cache
def _tasks(template: str) -> dict[str, Task]:
    return {task.id: task for task in TEMPLATES[template].tasks()}
