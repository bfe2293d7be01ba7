import pytest

from foreclick.core.tasks import Evidence, Task
from foreclick.core.types import Trajectory
from foreclick.graders.grade import Graders
from foreclick.llm.roles import RoleModel, Roles


@pytest.fixture
def failures():
    async def grade(*checks, goal="Find it.", mode="strict", model=None, steps=(), **evidence):
        task = Task(id="1", goal=goal, start=("shop",), checks=checks)
        roles = Roles(_opened={"grader": RoleModel(model, None)} if model else {})
        graded = await Graders(roles, mode).grade(task, Evidence(**evidence), Trajectory("", "", goal, steps))
        return graded.failures

    return grade
