"""`doctor`."""

from typer import Exit

from foreclick.cli.options import AsJson
from foreclick.cli.output import print_json


def doctor(as_json: AsJson = False) -> None:
    """Say what is installed, what is missing, and how to get it."""
    from foreclick.diagnosis import doctor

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
