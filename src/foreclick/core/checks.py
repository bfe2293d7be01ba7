"""What must hold when a task ends, as data. docs/tasks.md explains each kind."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

Cell = str | int | float | None
ChangeKind = Literal["insert", "update", "delete"]
FILE_CELLS = ("size", "digest", "text")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Exact(Record):
    """The answer is this one value, however it is written. `also` has other names for it."""

    kind: Literal["exact"] = "exact"
    value: str
    also: tuple[str, ...] = ()


class MustInclude(Record):
    """The answer names all of `values`, and none of `wrong`."""

    kind: Literal["must_include"] = "must_include"
    values: tuple[str, ...] = Field(min_length=1)
    wrong: tuple[str, ...] = ()


class Fuzzy(Record):
    """A language model finds that the answer says what `value` does."""

    kind: Literal["fuzzy"] = "fuzzy"
    value: str


class Impossible(Record):
    kind: Literal["impossible"] = "impossible"


class Url(Record):
    """The last page has one of these paths, and at least its query."""

    kind: Literal["url"] = "url"
    any_of: tuple[str, ...] = Field(min_length=1)


class PageContent(Record):
    """The last page's tree has all of `shows` and none of `hides`."""

    kind: Literal["page"] = "page"
    shows: tuple[str, ...] = ()
    hides: tuple[str, ...] = ()


class Visited(Record):
    """An arena site served a `page` of this kind whose subject names `about`. Either may be left empty."""

    kind: Literal["visited"] = "visited"
    page: str = ""
    about: str = ""


class Contains(Record):
    contains: str


class Rows(Record):
    """Changed rows of a `table`, or changed files whose path is or fits the pattern `file`.

    `where` is about the cells afterwards or, after a deletion, before. With `columns`, an update may change
    no others.
    """

    table: str = ""
    change: ChangeKind | None = None
    where: Mapping[str, Cell | Contains] = {}
    columns: tuple[str, ...] | None = None
    file: str = ""

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if bool(self.table) == bool(self.file):
            raise ValueError("give either `table` or `file`")
        if self.file.startswith(("/", "./", "../")):
            raise ValueError("give `file` as a path within the site's `state`, such as pages/start.txt")
        if self.file and (unknown := {*self.where, *(self.columns or ())}.difference(FILE_CELLS)):
            raise ValueError(f"a file has no {min(unknown)!r}. It has: {', '.join(FILE_CELLS)}")
        return self

    @model_serializer(mode="wrap")
    def _without_an_empty_file(self, dump: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Released `improve` folders know their tasks by a digest of checks that had no such field."""
        return {name: value for name, value in dump(self).items() if name != "file" or value}


class Database(Record):
    """Exactly `count` changes fit."""

    kind: Literal["database"] = "database"
    rows: Rows
    count: int = Field(1, ge=0)


class NoSideEffects(Record):
    """Every change fits one of the task's `Database` checks, or one of `allow`."""

    kind: Literal["no_side_effects"] = "no_side_effects"
    allow: tuple[Rows, ...] = ()


class Reward(Record):
    """The page rewarded the agent, as MiniWoB++'s do: the reading `reward` is above zero."""

    kind: Literal["reward"] = "reward"


class WholeTrajectory(Record):
    """A language model finds that the actions, the last pages and the answer fulfil the goal."""

    kind: Literal["trajectory"] = "trajectory"


class WebArenaContents(Record):
    """What a text must say, under WebArena's names. docs/suites.md has their meaning in each mode."""

    exact_match: str | None = None
    must_include: tuple[str, ...] = ()
    fuzzy_match: tuple[str, ...] = ()


class StringMatch(WebArenaContents):
    kind: Literal["string_match"] = "string_match"
    impossible_because: str | None = None


class UrlMatch(Record):
    kind: Literal["url_match"] = "url_match"
    any_of: tuple[str, ...] = Field(min_length=1)


class ProgramHtml(WebArenaContents):
    """`url` is "last", an address or a `func:`. `locator` is empty, JavaScript or a `func:`."""

    kind: Literal["program_html"] = "program_html"
    url: str = "last"
    locator: str = ""
    prep_actions: tuple[str, ...] = ()


class Verified(Record):
    """The package webarena-verified passes the answer and the requests. `sites` has their addresses."""

    kind: Literal["verified"] = "verified"
    task_id: int
    revision: int
    sites: Mapping[str, str]
    needs_cookies: bool = False


AnswerCheck = Exact | MustInclude | Fuzzy | Impossible
StateCheck = Url | PageContent | Visited | Database | NoSideEffects | Reward
WebArenaCheck = StringMatch | UrlMatch | ProgramHtml | Verified
Check = Annotated[AnswerCheck | StateCheck | WholeTrajectory | WebArenaCheck, Field(discriminator="kind")]
