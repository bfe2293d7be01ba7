import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from content import AREAS, JOBS, LABELS, ORGANIZATION, OWNER, PASSWORD, PEOPLE, replies
from packages import pip, run
from seeding import environment, running, save_login, submit

SETTINGS = {
    "tracker_name": ORGANIZATION,
    "tracker_web": "http://127.0.0.1/workshop/",
    "mail_domain": "fernhill.example",
    "mail_host": "localhost",
}
YEAR_2100 = 4_102_444_800


def install(folder: Path) -> None:
    pip(folder / "app", "roundup==2.6.0")
    state = folder / "state"
    admin = (folder / "app/bin/roundup-admin", "-i", state)
    run(*admin, "install", "classic", "sqlite", ",".join(f"{key}={value}" for key, value in SETTINGS.items()))
    shutil.copy(folder / "address.py", state / "extensions")
    env = environment(folder)
    run(*admin, "initialise", PASSWORD, env=env)
    run(*admin, input="\n".join([*_records(), "commit", "exit"]), env=env)
    with running(folder) as client:
        submit(client, "/workshop/", {"__login_name": OWNER.login, "__login_password": PASSWORD})
        save_login(client, folder, "Your Details")
    # Roundup drops a session that was last used more than a week ago.
    with closing(sqlite3.connect(state / "db/db-session")) as sessions, sessions:
        sessions.execute("UPDATE sessions SET session_time = ?", [YEAR_2100])
    for name in ("mail.log", "TEMPLATE-INFO.txt"):
        (state / name).unlink(missing_ok=True)


def _records() -> list[str]:
    lines = [f"create keyword name={name}" for name in AREAS + LABELS]
    for person in PEOPLE:
        fields = f'realname="{person.name}" address={person.email} password={PASSWORD}'
        roles = "User,Admin" if person == OWNER else "User"
        lines.append(f"create user username={person.login} {fields} roles={roles}")
    messages = 0
    for number, job in enumerate(JOBS):
        thread = [(job.author, job.text), *replies(number)]
        lines += [f'create msg author={person.login} content="{text}" date=.' for person, text in thread]
        fields = {
            "messages": ",".join(str(messages := messages + 1) for _ in thread),
            "keyword": f"{job.area},{LABELS[number % 5]}",
            "assignedto": PEOPLE[number % 6].login,
            "priority": number % 4 + 2,
            "status": number * 3 % 8 + 1,
        }
        lines.append(
            f'create issue title="{job.title}" ' + " ".join(f"{key}={fields[key]}" for key in fields)
        )
    return lines
