"""DynaRev's tasks. A model judges their milestones and constraints, on the live web."""

from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field

from foreclick.core.revisions import Branch, Condition, Constraint, Milestone, Revision, RevisionType
from foreclick.core.tasks import Task

_FIRST_ROUND = "i0"
_Id = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(str.lower)]


class _Runtime(BaseModel):
    start_url: str
    max_steps: int = Field(30, ge=1)


class _Instruction(BaseModel):
    content: str = Field(min_length=1)


class _Revision(_Instruction):
    revision_id: _Id
    type: RevisionType


class _Timeline(BaseModel):
    i0: _Instruction
    revisions: list[_Revision] = []


class _Milestone(BaseModel):
    inject_revision_id: _Id
    semantic_concept: str = Field(min_length=1)


class _BranchPolicy(BaseModel):
    condition_text: str = Field(min_length=1)
    default: list[_Id] | _Id = Field(
        [], validation_alias=AliasChoices("default_constraint_ids", "default_constraint_id")
    )
    alternative: list[_Id] | _Id = Field(
        [], validation_alias=AliasChoices("alternative_constraint_ids", "alternative_constraint_id")
    )

    @property
    def branches(self) -> dict[str, Branch | None]:
        """By a constraint's id. One that both branches want has none."""
        default, alternative = (
            {e} if isinstance(e, str) else set(e) for e in (self.default, self.alternative)
        )
        return {
            each: "alternative" if each not in default else None if each in alternative else "default"
            for each in sorted(default | alternative)
        }


class _Constraint(BaseModel):
    id: _Id
    description: str = Field(min_length=1)
    source_revision: _Id


class _DynaRevRow(BaseModel):
    instance_id: str = Field(coerce_numbers_to_str=True)
    runtime: _Runtime
    instruction_timeline: _Timeline
    milestones: list[_Milestone] = []
    branch_policy: Annotated[_BranchPolicy | None, BeforeValidator(lambda given: given or None)] = None
    constraints: list[_Constraint] = Field(min_length=1)

    @property
    def rounds(self) -> dict[str, int]:
        ids = [_FIRST_ROUND, *(each.revision_id for each in self.instruction_timeline.revisions)]
        return {each: round for round, each in enumerate(ids)}

    @property
    def branches(self) -> dict[str, Branch | None]:
        return self.branch_policy.branches if self.branch_policy else {}

    def check_references(self) -> None:
        revisions, rounds = self.instruction_timeline.revisions, self.rounds
        if len(rounds) <= len(revisions):
            raise ValueError("a `revision_id` is used twice. Give each revision its own.")
        if unplaced := {e.revision_id for e in revisions} - {e.inject_revision_id for e in self.milestones}:
            raise ValueError(f"no milestone has the `inject_revision_id` {min(unplaced)!r}. Add one.")
        if unknown := [each.id for each in self.constraints if each.source_revision not in rounds]:
            raise ValueError(
                f"the `source_revision` of constraint {unknown[0]} must be one of {', '.join(rounds)}."
            )
        if strangers := self.branches.keys() - {each.id for each in self.constraints}:
            raise ValueError(f"`branch_policy` names {min(strangers)!r}, which is no constraint's `id`.")
        if any(each.type == "conditional_override" for each in revisions) != any(self.branches.values()):
            raise ValueError(
                "a conditional_override needs a `branch_policy` with ids, and any other task has [] there."
            )


def dynarev_task(fields: object) -> Task:
    """Its id ends in its type, since each of DynaRev's three files uses the same ids."""
    row = _DynaRevRow.model_validate(fields)
    row.check_references()
    timeline, policy, rounds, branches = row.instruction_timeline, row.branch_policy, row.rounds, row.branches
    milestones = {each.inject_revision_id: each.semantic_concept for each in row.milestones}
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
            Constraint(text=e.description, round=rounds[e.source_revision], branch=branches.get(e.id))
            for e in row.constraints
        ),
        condition=policy and Condition(text=policy.condition_text),
    )
    return task.model_copy(update={"id": f"{task.id}.{task.revision_type or 'static'}"})
