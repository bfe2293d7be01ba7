"""All templates with revisions, and the split of each of their tasks."""

from functools import cache

from foreclick.arena.revisions import atlas, buying, cms, forum, shop_admin, tracker
from foreclick.arena.revisions.scripts import SCRIPTS_OF_A_TEMPLATE
from foreclick.arena.suite import template_of
from foreclick.core.tasks import Task

TEMPLATES = {
    template.name: template
    for site in (buying, shop_admin, forum, cms, tracker, atlas)
    for template in site.TEMPLATES
}
_TESTED = 2  # Of a template's tasks. A condition holds for one of them.


def splits() -> dict[str, str]:
    return {
        f"{name}.{number}": "test" if number < _TESTED else "train"
        for name in TEMPLATES
        for number in range(SCRIPTS_OF_A_TEMPLATE)
    }


def revised_task(identifier: str) -> Task:
    return _tasks(template_of(identifier))[identifier].model_copy(update={"split": splits()[identifier]})


@cache
def _tasks(template: str) -> dict[str, Task]:
    return {task.id: task for task in TEMPLATES[template].tasks()}
