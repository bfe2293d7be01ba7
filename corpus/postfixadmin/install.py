"""PostfixAdmin from Debian, on PostgreSQL, served by PHP. No mail server stands behind it."""

import shutil
from pathlib import Path

from content import AREAS, OWNER, PASSWORD, PEOPLE
from databases import sql
from packages import debian, run
from seeding import environment, running, save_login, submit

DOMAIN = "fernhill.example"
MEMBERS = """Ada Brandt, Bruno Ferrari, Chidi Eze, Dagny Holm, Elif Kaya, Farid Nazari, Greta Novak,
Hugo Marchand, Lena Sorensen, Oona Virta, Rafael Duarte, Sofia Petrov, Wanda Kowalski, Yusuf Demir"""
ALIASES = ("bookings", "classes", "donations", "keys", "press", "treasurer")
SAVE_MAIL = "return (bool) file_put_contents(getenv('POSTFIXADMIN_STATE') . '/mail.log', $data, FILE_APPEND);"


def install(folder: Path) -> None:
    debian(folder / "app", "postfixadmin=3.3.13-*")
    root, settings = folder / "app/usr/share/postfixadmin", folder / "app/etc/postfixadmin"
    shutil.copy(folder / "config.local.php", settings)
    (settings / "dbconfig.inc.php").write_text("<?php $dbtype = $dbuser = $dbpass = $dbname = '';\n")
    # No setting moves the compiled templates into the state, or keeps mail from being sent.
    templates = "dirname(__FILE__) . '/../templates_c'"
    _replace(root / "model/PFASmarty.php", templates, "getenv('POSTFIXADMIN_STATE') . '/templates'")
    _replace(root / "functions.inc.php", "$fh = @fsockopen(", f"{SAVE_MAIL}\n$fh = @fsockopen(")
    for name in ("sessions", "templates"):
        (folder / "state" / name).mkdir()
    env = environment(folder)
    run(
        "php", "-d", f"session.save_path={folder}/state/sessions", "upgrade.php", cwd=root / "public", env=env
    )

    def add(kind: str, name: str, /, **values: object) -> None:
        if kind in ("admin", "mailbox"):
            values |= {"password": PASSWORD, "password2": PASSWORD}
        options = (word for key, value in values.items() for word in (f"--{key}", value))
        run(
            "php",
            root / "scripts/postfixadmin-cli.php",
            kind,
            "add",
            name,
            *options,
            "--active",
            "1",
            env=env,
        )

    # A super admin is an admin of this domain, which a new PostgreSQL database lacks.
    sql(env["DATABASE_URL"], "INSERT INTO domain (domain) VALUES ('ALL')")
    add("admin", OWNER.email, superadmin=1)
    add("domain", DOMAIN, description="Members and officers", aliases=100, mailboxes=100)
    for name in [*(person.name for person in PEOPLE), *map(str.strip, MEMBERS.split(","))]:
        add("mailbox", f"{name.split()[0].lower()}@{DOMAIN}", name=name)
    for alias, person in zip(ALIASES, PEOPLE, strict=True):
        add("alias", f"{alias}@{DOMAIN}", goto=person.email)
    for area, leader in zip(AREAS, PEOPLE[1:], strict=False):
        domain = f"{area.lower()}.example"
        add("domain", domain, description=f"{area} group", aliases=20, mailboxes=20)
        add("admin", leader.email, domains=domain)
        add("mailbox", f"leader@{domain}", name=leader.name)
        add("mailbox", f"orders@{domain}", name=f"{area} orders")
        add("alias", f"hello@{domain}", goto=f"leader@{domain}")
    with running(folder) as client:
        submit(client, "/login.php", {"fUsername": OWNER.email, "fPassword": PASSWORD})
        save_login(client, folder, "Logout")


def _replace(file: Path, old: str, new: str) -> None:
    if old not in (text := file.read_text()):
        raise RuntimeError(f"{file} no longer has {old!r}.")
    file.write_text(text.replace(old, new))
