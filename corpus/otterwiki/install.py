from pathlib import Path

from content import AREAS, JOBS, NOTES, ORGANIZATION, OWNER, PASSWORD, PEOPLE, Person
from packages import pip, run
from seeding import running, save_login, submit


def install(folder: Path) -> None:
    pip(folder / "app", "otterwiki==2.26.1")
    _write_pages(folder / "state/pages")
    with running(folder) as client:
        for person in PEOPLE:  # The first becomes the administrator.
            account = {"email": person.email, "name": person.name}
            submit(client, "/-/register", account | {"password1": PASSWORD, "password2": PASSWORD})
        submit(client, "/-/login", {"email": OWNER.email, "password": PASSWORD})
        save_login(client, folder, "/-/logout")


def _write_pages(pages: Path) -> None:
    run("git", "init", "--initial-branch=main", "--template=", pages)
    for name, value in {
        "user.name": OWNER.name,
        "user.email": OWNER.email,
        "commit.gpgsign": "false",
    }.items():
        run("git", "config", name, value, cwd=pages)

    def add(name: str, text: str, author: Person, message: str) -> None:
        path = pages / name.lower()
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)
        run("git", "add", ".", cwd=pages)
        run("git", "commit", f"--author={author.name} <{author.email}>", "--message", message, cwd=pages)

    areas = "".join(f"- [[{area}]]\n" for area in AREAS)
    add(
        "home.md",
        f"# {ORGANIZATION}\n\nGuides and open jobs for each area:\n\n{areas}",
        OWNER,
        "Start the wiki",
    )
    for area in AREAS:
        guides = "".join(f"- [[{note.title}|{area}/{note.title}]]\n" for note in NOTES if note.area == area)
        add(f"{area}.md", f"# {area}\n\n## Guides\n\n{guides}\n## Open jobs\n\n", OWNER, f"Add {area}")
        add(f"{area}/rota.csv", "day,name\nMonday,Tomas\nSaturday,Priya\n", OWNER, "Attach the rota")
    for number, note in enumerate(NOTES):
        text = f"# {note.title}\n\n{note.text}\n\nBack to [[{note.area}]].\n"
        add(f"{note.area}/{note.title}.md", text, PEOPLE[number % 6], f"Write up {note.title.lower()}")
    for job in JOBS:
        add(f"{job.area}.md", f"- [ ] **{job.title}.** {job.text}\n", job.author, job.title)
