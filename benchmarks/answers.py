"""The share of right answers that fail, and of wrong ones that pass, in a file of labelled answers.

Each line has `goal`, `checks` (as in a task file), `answer`, `right`, and `bare`: the answer as its author
would restate it. `bare` is graded only where an agent would be asked to restate. No browser is used.
"""

import argparse
import json
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

from foreclick.core.concurrency import run_sync
from foreclick.core.tasks import Evidence, Task
from foreclick.core.types import Trajectory
from foreclick.graders.bare import is_bare
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles


class Result(NamedTuple):
    line: int
    is_right: bool
    was_asked: bool
    answer: str
    failures: tuple[str, ...]


def grade_file(file: Path) -> list[Result]:
    graders, results = Graders(Roles()), []
    for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1):
        if not line.strip():
            continue
        row = json.loads(line)
        task = Task(id=str(number), goal=row["goal"], start=("shop",), checks=row["checks"])
        is_asked = not is_bare(row["answer"], task.goal)
        answer, first = (row["bare"], row["answer"]) if is_asked else (row["answer"], None)
        evidence = Evidence(answer=answer, first_answer=first)
        grade = run_sync(graders.grade(task, evidence, Trajectory("", "", task.goal, ())))
        results.append(Result(number, row["right"], is_asked, answer, grade.failures))
    return results


def share(hits: list[bool]) -> str:
    """With Wilson's 95% interval. A bootstrap would have no width where there is no hit."""
    if not hits:
        return "0 of 0"
    count, total, z = sum(hits), len(hits), NormalDist().inv_cdf(0.975)
    middle = (count + z**2 / 2) / (total + z**2)
    half = z * (count * (total - count) / total + z**2 / 4) ** 0.5 / (total + z**2)
    return f"{count} of {total}, {count / total:.1%} ({abs(middle - half):.1%} to {middle + half:.1%})"


def main(file: Path) -> None:
    results = grade_file(file)
    for each in results:
        if each.is_right == bool(each.failures):
            print(f"Line {each.line}: {' '.join(each.failures) or f'The answer {each.answer!r} passes.'}")
    print("Right answers that fail:", share([bool(e.failures) for e in results if e.is_right]))
    print("Wrong answers that pass:", share([not e.failures for e in results if not e.is_right]))
    print("Asked to restate:", share([e.was_asked for e in results]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", type=Path, nargs="?", default=Path(__file__).parents[1] / "tests/graders/answers.jsonl"
    )
    main(parser.parse_args().file)
