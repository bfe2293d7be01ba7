import base64
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx
from content import AREAS, JOBS, LABELS, NOTES, ORGANIZATION, OWNER, PASSWORD, PEOPLE, replies
from packages import conda, run
from seeding import running, save_login, submit

COLORS = ["#d73a4a", "#fbca04", "#0e8a16", "#1d76db", "#5319e7"]


def install(folder: Path) -> None:
    conda(folder / "app", "gitea=1.25.5", dependencies=False)
    state = folder / "state"
    gitea = (folder / "app/bin/gitea", "--work-path", state, "--config", state / "app.ini")
    with running(folder) as client:
        for person in PEOPLE:
            account = ("--username", person.login, "--fullname", person.name, "--email", person.email)
            options = ("--password", PASSWORD, "--must-change-password=false", f"--admin={person == OWNER}")
            run(*gitea, "admin", "user", "create", *account, *options)
        options = ("--username", OWNER.login, "--token-name", "seeding", "--scopes", "all", "--raw")
        token = run(*gitea, "admin", "user", "generate-access-token", *options).split()[-1]
        _seed(client, token)
        client.delete(f"/api/v1/users/{OWNER.login}/tokens/seeding", auth=(OWNER.login, PASSWORD))
        client.cookies.clear()
        submit(client, "/user/login", {"user_name": OWNER.login, "password": PASSWORD})
        save_login(client, folder, "/user/logout")
    # These hold the state's own path. Gitea writes them again when it starts.
    (state / "app.ini").unlink()
    for hooks in state.glob("data/gitea-repositories/*/*/hooks"):
        shutil.rmtree(hooks)
    with closing(sqlite3.connect(state / "data/gitea.db")) as database:
        database.executescript("DELETE FROM app_state; VACUUM;")


def _seed(client: httpx.Client, token: str) -> None:
    def api(path: str, method: str = "POST", by: str = OWNER.login, **body: Any) -> Any:
        headers = {"Authorization": f"token {token}", "Sudo": by}
        answer = client.request(method, f"/api/v1{path}", json=body, headers=headers).raise_for_status()
        return answer.json() if answer.content else None

    api("/orgs", username="fernhill", full_name=ORGANIZATION)
    rights = {"permission": "write", "units": ["repo.code", "repo.issues", "repo.pulls"]}
    team = api("/orgs/fernhill/teams", name="Volunteers", includes_all_repositories=True, **rights)
    for person in PEOPLE[1:]:
        api(f"/teams/{team['id']}/members/{person.login}", "PUT")
    for area in AREAS:
        about = f"Guides and open jobs: {area.lower()}"
        api("/orgs/fernhill/repos", name=area.lower(), description=about, auto_init=True, readme="Default")
        repo = f"/repos/fernhill/{area.lower()}"
        *guides, draft = [_file(note.title, note.text) for note in NOTES if note.area == area]
        api(f"{repo}/contents", files=guides, message="Add the first guides")
        api(f"{repo}/contents", files=[draft], message="Add a guide", new_branch="new-guide")
        labels = [
            api(f"{repo}/labels", name=name, color=color)["id"]
            for name, color in zip(LABELS, COLORS, strict=True)
        ]
        milestones = [api(f"{repo}/milestones", title=name)["id"] for name in ("Spring open day", "Autumn")]
        for turn, job in enumerate(job for job in JOBS if job.area == area):
            number = JOBS.index(job)
            fields = {"title": job.title, "body": job.text, "closed": turn == 2}
            fields |= {"labels": [labels[number % 5]], "milestone": milestones[turn % 2]}
            issue = api(f"{repo}/issues", by=job.author.login, assignees=[PEOPLE[turn].login], **fields)
            for person, text in replies(number):
                api(f"{repo}/issues/{issue['number']}/comments", by=person.login, body=text)
        api(f"{repo}/pulls", head="new-guide", base="main", title=f"Add {draft['path']}")
        api(f"{repo}/releases", tag_name="v1.0", target_commitish="main", name="First printed edition")


def _file(title: str, text: str) -> dict[str, str]:
    content = base64.b64encode(f"# {title}\n\n{text}\n".encode()).decode()
    return {"operation": "create", "path": f"{title.lower().replace(' ', '-')}.md", "content": content}
