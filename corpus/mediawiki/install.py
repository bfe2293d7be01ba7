"""MediaWiki from Debian, on SQLite, served by PHP."""

import tempfile
from collections import defaultdict
from pathlib import Path

from content import AREAS, JOBS, NOTES, ORGANIZATION, OWNER, PASSWORD, PEOPLE, REPLIES, Person
from packages import debian, run
from seeding import environment, running, save_login, submit


def install(folder: Path) -> None:
    debian(folder / "app", "mediawiki=1:1.39.*", "mediawiki-classes=1:1.39.*")
    scripts, env = folder / "app/usr/share/mediawiki/maintenance", environment(folder)
    with tempfile.TemporaryDirectory() as unused:
        database = ("--dbtype=sqlite", "--dbname=wiki", f"--dbpath={folder / 'state'}")
        account = (f"--pass={PASSWORD}", ORGANIZATION, "Admin")
        run("php", scripts / "install.php", *database, f"--confpath={unused}", *account)
    for person in PEOPLE:
        run("php", scripts / "createAndPromote.php", person.login, PASSWORD, env=env)
    with running(folder) as client:
        edits = _edits()
        for person in reversed(PEOPLE):  # The owner comes last, and stays signed in.
            client.cookies.clear()
            account = {"wpName": person.login, "wpPassword": PASSWORD, "wpRemember": "1"}
            submit(client, "/index.php?title=Special:UserLogin", account)
            tokens = client.get("/api.php?action=query&meta=tokens&format=json").json()["query"]["tokens"]
            for edit in edits[person]:
                request = {"action": "edit", "format": "json", "assert": "user", "token": tokens["csrftoken"]}
                if "error" in (answer := client.post("/api.php", data=request | edit).json()):
                    raise RuntimeError(f"{edit['title']} was refused: {answer['error']}")
        for name in ("UseDC", "UseCDNCache"):  # These last ten seconds after an edit.
            client.cookies.delete(name)
        save_login(client, folder, "Log out")
    run("php", scripts / "runJobs.php", env=env)


def _edits() -> dict[Person, list[dict[str, str]]]:
    """Each person's edits. Those who come later in `PEOPLE` make theirs earlier."""
    edits = defaultdict(list)

    def edit(person: Person, title: str, summary: str, **change: str) -> None:
        edits[person].append({"title": title, "summary": summary, **change})

    for number, note in enumerate(NOTES):
        text = f"{note.text}\n\n== Who to ask ==\nAsk {PEOPLE[number % 6].name} in the [[{note.area}]].\n"
        edit(PEOPLE[3 + number % 3], note.title, "Start the guide", text=text)
        edit(PEOPLE[1 + number % 2], note.title, "File under guides", appendtext="\n[[Category:Guides]]")
    for number, area in enumerate(AREAS):
        guides = "".join(f"* [[{note.title}]]\n" for note in NOTES if note.area == area)
        jobs = [job for job in JOBS if job.area == area]
        rows = "".join(f"|-\n| {job.title} || {job.author.name}\n" for job in jobs)
        table = f'{{| class="wikitable sortable"\n! Job !! Reported by\n{rows}|}}'
        text = f"'''{area}''' is open every day.\n\n== Guides ==\n{guides}\n== Jobs ==\n{table}\n"
        edit(PEOPLE[2 + number], area, "Describe the area", text=f"{text}[[Category:Areas]]")
        for job, reply in zip(jobs[:2], REPLIES[number:], strict=False):
            topic = {"section": "new", "sectiontitle": job.title, "text": f"{job.text} {reply} ~~~~"}
            edit(job.author, f"Talk:{area}", job.title, **topic)
    for person in PEOPLE:
        edit(person, f"User:{person.login}", "Say hello", text=f"I am {person.name}, a member since 2019.")
    for category in ("Guides", "Areas"):
        edit(OWNER, f"Category:{category}", "Describe the category", text=f"All our {category.lower()}.")
    areas = "".join(f"* [[{area}]]\n" for area in AREAS)
    welcome = f"Welcome to {ORGANIZATION}. See [[:Category:Guides|all guides]].\n\n== Areas ==\n{areas}"
    edit(OWNER, "Main Page", "Write the front page", text=welcome)
    return edits
