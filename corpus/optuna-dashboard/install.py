from pathlib import Path

from packages import pip, run


def install(folder: Path) -> None:
    pip(folder / "app", "optuna-dashboard==0.21.0", "optuna==5.1.0")
    run(folder / "app/bin/python", folder / "studies.py", cwd=folder / "state")
