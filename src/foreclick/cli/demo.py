"""`demo` and `doctor`: try Foreclick, and check its installation."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from foreclick.cli.options import AsJson
from foreclick.cli.output import print_json, say
from foreclick.core.text import clip, legible

_LINE_CHARS = 200


def demo(
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Go-Browse trajectories, to use in place of the arena.")
    ] = None,
    out: Annotated[Path, Option(help="Gets the store, the model and the report.")] = Path("foreclick-demo"),
    budget: Annotated[int, Option(min=1, help="Actions to explore on each site.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Explore the arena with forks, train a `memory` world model, and measure it."""
    from foreclick.demo import MODEL, REPORT, STORE, run_demo
    from foreclick.evaluation.matching.explanations import is_unclear
    from foreclick.evaluation.matching.tables import print_match

    result = run_demo(data, out, budget=budget)
    if as_json:
        print_json(result)
    else:
        print_match(result, brief=True, just_trained=True)
        print("\nOne prediction for each kind of outcome, beside what really happened")
        for example in result.examples:
            print(f"\n{legible(example.site)}: {clip(legible(example.action), _LINE_CHARS)}")
            print(f"  predicted  {clip(legible(example.predicted), _LINE_CHARS)}")
            print(f"  real       {clip(legible(example.real), _LINE_CHARS)}")
    if is_unclear(result) and not data:
        say(f"A larger sample tells more. `--budget {2 * budget}` goes on from what is explored here.")
    say(f"Charts and the worst misses are in {out / REPORT}")
    program = "foreclick" if shutil.which("foreclick") else str(Path(sys.executable).with_name("foreclick"))
    command = shlex.join([program, "view", str(out / STORE), "--world-model", str(out / MODEL)])
    say(f"See every prediction in the viewer: {command}")


def doctor(as_json: AsJson = False) -> None:
    """Say what is installed, what is missing, and how to get it."""
    from foreclick.diagnostics import doctor

    report = doctor()
    if as_json:
        print_json(report)
    else:
        for check in report.checks:
            status = "ok" if check.present else "MISSING" if check.essential else "optional"
            print(f"{status:9}{check.name}, for {check.needed_for}: {check.detail}")
            if check.fix:
                print(f"{'':9}{check.fix}")
    if not report.ready:
        raise Exit(1)
