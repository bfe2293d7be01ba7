"""DynaRev's tasks. A model judges their milestones and constraints, on the live web."""

from pydantic import BaseModel, Field, field_validator

from foreclick.core.revisions import Branch, Condition, Constraint, Milestone, Revision, RevisionType
from foreclick.core.tasks import Task

_FIRST_ROUND = "i0"


class _Runtime(BaseModel):
    start_url: str
    max_steps: int = Field(30, ge=1)


class _Instruction(BaseModel):
    content: str = Field(min_length=1)


class _Revision(_Instruction):
    revision_id: str
    type: RevisionType


class _Timeline(BaseModel):
    i0: _Instruction
    revisions: list[_Revision] = []


class _Milestone(BaseModel):
    inject_revision_id: str
    semantic_concept: str = Field(min_length=1)


class _BranchPolicy(BaseModel):
    condition_text: str = Field(min_length=1)
    default_constraint_ids: list[int | str] = []
    alternative_constraint_ids: list[int | str] = []

    def branch_of(self, constraint: int | str) -> Branch | None:
        if (is_default := constraint in self.default_constraint_ids) == (
            constraint in self.alternative_constraint_ids
        ):
            return None
        return "default" if is_default else "alternative"


class _Constraint(BaseModel):
    id: int | str
    description: str = Field(min_length=1)
    source_revision: str


class _Row(BaseModel):
    instance_id: str
    runtime: _Runtime
    instruction_timeline: _Timeline
    milestones: list[_Milestone] = []
    branch_policy: _BranchPolicy | None = None
    constraints: list[_Constraint] = Field(min_length=1)

    @field_validator("branch_policy", mode="before")
    @classmethod
    def _absent(cls, given: object) -> object:
        return given or None


def dynarev_task(fields: object) -> Task:
    """Its id ends in its type, since each of DynaRev's three files uses the same ids."""
    row = _Row.model_validate(fields)
    timeline, policy = row.instruction_timeline, row.branch_policy
    rounds = {_FIRST_ROUND: 0} | {
        each.revision_id.lower(): at for at, each in enumerate(timeline.revisions, 1)
    }
    milestones = {each.inject_revision_id: each.semantic_concept for each in row.milestones}
    if unplaced := [each.revision_id for each in timeline.revisions if each.revision_id not in milestones]:
        raise ValueError(f"no milestone has the `inject_revision_id` {unplaced[0]!r}. Add one.")
    if unknown := [each for each in row.constraints if each.source_revision.lower() not in rounds]:
        raise ValueError(
            f"the `source_revision` of constraint {unknown[0].id} must be one of {', '.join(rounds)}."
        )
    task = Task(
        id=row.instance_id,
        goal=timeline.i0.content,
        start=(row.runtime.start_url,),
        max_steps=row.runtime.max_steps,
        allow=("*",),
        template=row.instance_id,
        revisions=tuple(
            Revision(type=each.type, text=each.content, when=Milestone(says=milestones[each.revision_id]))
            for each in timeline.revisions
        ),
        constraints=tuple(
            Constraint(
                text=each.description,
                round=rounds[each.source_revision.lower()],
                branch=policy and policy.branch_of(each.id),
            )
            for each in row.constraints
        ),
        condition=policy and Condition(text=policy.condition_text),
    )
    return task.model_copy(update={"id": f"{task.id}.{task.revision_type or 'static'}"})
