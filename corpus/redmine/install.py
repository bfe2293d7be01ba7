"""Redmine from Debian, on SQLite, served by Puma. Its Ruby libraries are the system's."""

import json
from pathlib import Path

from content import AREAS, JOBS, NOTES, ORGANIZATION, OWNER, PASSWORD, PEOPLE, replies
from packages import debian, run
from seeding import environment, running, save_login, submit

PACKAGE = "redmine=5.0.4-*"
DATABASE = """production:
  adapter: sqlite3
  database: <%= ENV["REDMINE_STATE"] %>/redmine.sqlite3
  timeout: 20000
"""


def install(folder: Path) -> None:
    _require_libraries()
    debian(folder / "app", PACKAGE)
    root = folder / "app/usr/share/redmine"
    for scripts in ("javascript", "ruby-jquery-rails"):
        (root.parent / scripts).symlink_to(Path("/usr/share", scripts))
    files = {
        "Gemfile.local": 'gem "sqlite3"\ngem "puma"\n',
        "config/database.yml": DATABASE,
        "config/additional_environment.rb": (folder / "additional_environment.rb").read_text(),
        # Redmine's own robots.txt forbids its lists of issues and its search.
        "public/robots.txt": "User-agent: *\nDisallow:\n",
    }
    for name in ("Gemfile.lock", "instances", "config/database.yml"):
        (root / name).unlink()
    for name, text in files.items():
        (root / name).write_text(text)
    options = {"cwd": root, "env": environment(folder)}
    run("bundle", "install", "--local", **options)
    run("ruby", "bin/rake", "db:migrate", **options)
    run("ruby", "bin/rails", "runner", folder / "seed.rb", input=json.dumps(_content()), **options)
    with running(folder) as client:
        submit(client, "/login", {"username": OWNER.login, "password": PASSWORD})
        save_login(client, folder, "Sign out")


def _require_libraries() -> None:
    depends = run("apt-cache", "depends", "--important", PACKAGE).split()
    wanted = {name for name in depends if name.startswith(("ruby-", "libjs-"))} | {"ruby-sqlite3", "puma"}
    if missing := wanted - set(run("dpkg-query", "--show", "--showformat=${Package} ").split()):
        raise RuntimeError(f"First run: apt-get install --no-install-recommends {' '.join(sorted(missing))}")


def _content() -> dict[str, object]:
    notices = [(note.area, f"Reprint the notice: {note.title}", note.text, OWNER) for note in NOTES]
    issues = [
        (area, title, text, author.login, [(person.login, reply) for person, reply in replies(number)])
        for number, (area, title, text, author) in enumerate([*JOBS, *notices])
    ]
    names = {"organization": ORGANIZATION, "password": PASSWORD, "people": PEOPLE, "areas": AREAS}
    return names | {"issues": issues, "notes": NOTES}
