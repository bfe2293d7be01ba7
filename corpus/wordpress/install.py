import json
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from content import JOBS, LABELS, NOTES, ORGANIZATION, OWNER, PASSWORD, PEOPLE, Job, Note, Person, replies
from packages import debian, run
from seeding import environment, running, save_login, submit

PACKAGES = "wordpress=6.1.* wordpress-theme-twentytwentyone=6.1.* libjs-cropper libjs-underscore php-getid3"
CONFIG = "<?php\nrequire __DIR__ . '/../../../../wp-config.php';\nrequire ABSPATH . 'wp-settings.php';\n"
ROLES = ["administrator", "editor", "author", "author", "author", "contributor"]


def install(folder: Path) -> None:
    debian(folder / "app", *PACKAGES.split())
    (folder / "app/usr/share/wordpress/wp-config.php").write_text(CONFIG)
    (folder / "state/uploads").mkdir()
    users = [_user(person, role) for person, role in zip(PEOPLE, ROLES, strict=True)]
    posts = [_post(number, job) for number, job in enumerate(JOBS)] + [_page(note) for note in NOTES[:6]]
    seed = json.dumps({"title": ORGANIZATION, "users": users, "posts": posts})
    run("php", folder / "seed.php", input=seed, env=environment(folder) | {"HOME_URL": "http://127.0.0.1"})
    with running(folder) as client:
        submit(client, "/wp-login.php", {"log": OWNER.login, "pwd": PASSWORD})
        save_login(client, folder, "Howdy")


def _user(person: Person, role: str) -> dict[str, str]:
    account = {"user_login": person.login, "user_email": person.email, "user_pass": PASSWORD}
    return account | {"display_name": person.name, "role": role}


def _page(note: Note | Job) -> dict[str, Any]:
    return {
        "post_type": "page",
        "post_status": "publish",
        "post_title": note.title,
        "post_content": f"<!-- wp:paragraph --><p>{note.text}</p><!-- /wp:paragraph -->",
        "author": OWNER.login,
        "category": note.area,
        "comments": [],
    }


def _post(number: int, job: Job) -> dict[str, Any]:
    comments = [
        {
            "comment_author": person.name,
            "comment_author_email": person.email,
            "comment_content": text,
            "comment_approved": int(turn < 2),
        }
        for turn, (person, text) in enumerate(replies(number))
    ]
    return _page(job) | {
        "post_type": "post",
        "post_status": "draft" if number % 9 == 4 else "publish",
        "post_date": f"{date(2025, 1, 10) + timedelta(days=number * 9)} 10:00:00",
        "tags_input": [LABELS[number % 5]],
        "author": job.author.login,
        "comments": comments,
    }
