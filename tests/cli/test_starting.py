"""What happens before any command runs."""

import os
import subprocess
import sys
from pathlib import Path

FORECLICK = Path(sys.executable).with_name("foreclick")
LIGHT = {"foreclick", "typer", "click", "annotated_doc", "shellingham", "tqdm", "typing_extensions"}
LIST_IMPORTS = """
import sys
before = set(sys.modules)
from foreclick.cli import app
app(["--help"], standalone_mode=False)
print(*(set(sys.modules) - before), file=sys.stderr)
"""


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-c", LIST_IMPORTS], capture_output=True, text=True, check=True)
    packages = {name.partition(".")[0] for name in done.stderr.split() if not name.startswith("_")}
    assert "Commands:" in done.stdout
    assert packages - sys.stdlib_module_names - LIGHT == set()
    assert "asyncio" not in packages


def test_the_shell_completes_a_command():
    asking = {"_FORECLICK_COMPLETE": "complete_bash", "COMP_WORDS": "foreclick train wo", "COMP_CWORD": "2"}
    done = subprocess.run([FORECLICK], env=os.environ | asking, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["world"]
