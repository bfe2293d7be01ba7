"""django-helpdesk from PyPI, in a small project of our own, on SQLite, served by Waitress."""

import re
from pathlib import Path

from content import OWNER, PASSWORD
from packages import pip, run
from seeding import environment, running, save_login, submit

CORPUS = Path(__file__).parents[1]


def install(folder: Path) -> None:
    pip(folder / "app", "django-helpdesk==2.6.1", "django==5.2.*", "waitress==3.0.2", "whitenoise==6.12.0")
    # These pages fetch a script for dragging rows from other hosts, whatever the settings say.
    for page in folder.glob("app/lib/*/site-packages/helpdesk/templates/helpdesk/checklist_*.html"):
        page.write_text(re.sub(r'<script src="https://.*</script>', "", page.read_text()))
    env = environment(folder) | {"PYTHONPATH": str(CORPUS)}
    run(folder / "app/bin/python", folder / "seed.py", env=env)
    with running(folder) as client:
        submit(client, "/login/", {"username": OWNER.login, "password": PASSWORD})
        save_login(client, folder, "Logout")
