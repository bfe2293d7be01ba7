"""What happens before any command runs."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

FORECLICK = Path(sys.executable).with_name("foreclick")
LIGHT = {"foreclick", "typer", "click", "annotated_doc", "shellingham", "tqdm", "typing_extensions"}
LIST_IMPORTS = """
import sys
before = set(sys.modules)
from foreclick.cli import main
try:
    main()
except SystemExit as leaving:
    assert not leaving.code
print(*(set(sys.modules) - before), file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("flag", "printed"), [("--help", "Commands:"), ("--version", f"foreclick {version('foreclick')}\n")]
)
def test_help_and_version_import_nothing_heavy(flag, printed):
    command = [sys.executable, "-c", LIST_IMPORTS, flag]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    packages = {name.partition(".")[0] for name in done.stderr.split() if not name.startswith("_")}
    assert printed in done.stdout
    assert packages - sys.stdlib_module_names - LIGHT == set()
    assert "asyncio" not in packages


def test_the_public_names_load_no_pyarrow():
    code = "import sys, foreclick.api; assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_shell_completes_a_command():
    asking = {"_FORECLICK_COMPLETE": "complete_bash", "COMP_WORDS": "foreclick train wo", "COMP_CWORD": "2"}
    done = subprocess.run([FORECLICK], env=os.environ | asking, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["world"]
