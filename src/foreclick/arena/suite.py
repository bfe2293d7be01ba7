"""All templates, and the split of each of their tasks. Only the sites of the tasks asked for are built."""

from functools import cache
from typing import Literal

from foreclick.arena import cross_site, foresight, hard
from foreclick.arena.cms import tasks as cms_tasks
from foreclick.arena.forum import tasks as forum_tasks
from foreclick.arena.map import tasks as map_tasks
from foreclick.arena.revisions import SCRIPTS_OF_A_TEMPLATE, RevisedTemplate
from foreclick.arena.shop import tasks as shop_tasks
from foreclick.arena.templates import CASES_OF_A_TEMPLATE, Template
from foreclick.arena.tracker import tasks as tracker_tasks
from foreclick.core.tasks import Task
from foreclick.core.text import digest

TaskSplit = Literal["train", "validation", "unseen-instances", "unseen-templates", "foresight", "hard"]
_APPS = (shop_tasks, forum_tasks, cms_tasks, tracker_tasks, map_tasks)
_EVERYDAY = {e.name: e for app in (*_APPS, cross_site) for e in app.TEMPLATES}
TEMPLATES: dict[str, Template] = _EVERYDAY | {e.name: e for e in (*foresight.TEMPLATES, *hard.TEMPLATES)}
REVISED_TEMPLATES: dict[str, RevisedTemplate] = {e.name: e for app in _APPS for e in app.REVISED_TEMPLATES}
ALL_TEMPLATES: dict[str, Template | RevisedTemplate] = {**TEMPLATES, **REVISED_TEMPLATES}
_UNSEEN, _VALIDATION = 200, 100
_TESTED = 2  # Of a revised template's tasks. A condition holds for one of them.


@cache
def splits() -> dict[str, TaskSplit]:
    """Return each task's split, by its id. Templates take turns, so each has its share of a split."""
    seen, held_out = (
        [
            f"{name}.{number}"
            for number in reversed(range(CASES_OF_A_TEMPLATE))
            for name in sorted(_EVERYDAY, key=digest)
            if _EVERYDAY[name].held_out == wanted
        ]
        for wanted in (False, True)
    )
    parts: dict[TaskSplit, list[str]] = {
        "unseen-instances": seen[:_UNSEEN],
        "validation": seen[_UNSEEN : _UNSEEN + _VALIDATION],
        "train": seen[_UNSEEN + _VALIDATION :],
        "unseen-templates": held_out[:_UNSEEN],
        "foresight": [f"{e.name}.{number}" for e in foresight.TEMPLATES for number in range(e.count)],
        "hard": [f"{e.name}.{number}" for e in hard.TEMPLATES for number in range(e.count)],
    }
    return {identifier: split for split, identifiers in parts.items() for identifier in identifiers}


@cache
def revised_splits() -> dict[str, str]:
    """Return the split of each task with revisions, by its id."""
    return {
        f"{name}.{number}": "test" if number < _TESTED else "train"
        for name in REVISED_TEMPLATES
        for number in range(SCRIPTS_OF_A_TEMPLATE)
    }


def template_of(identifier: str) -> str:
    return identifier.rpartition(".")[0]


def arena_task(identifier: str) -> Task:
    split = splits().get(identifier) or revised_splits()[identifier]
    return _tasks(template_of(identifier))[identifier].model_copy(update={"split": split})


@cache
def _tasks(template: str) -> dict[str, Task]:
    return {task.id: task for task in ALL_TEMPLATES[template].tasks()}
