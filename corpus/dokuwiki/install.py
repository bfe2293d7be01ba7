import shutil
from collections.abc import Iterator
from pathlib import Path

from content import AREAS, JOBS, NOTES, ORGANIZATION, OWNER, PASSWORD, PEOPLE
from packages import debian, run
from seeding import environment, running, save_login, submit

LIBRARIES = "libjs-jquery libjs-jquery-cookie libjs-jquery-ui libphp-simplepie php-geshi php-phpseclib"


def install(folder: Path) -> None:
    app, state = folder / "app", folder / "state"
    _unpack(app)
    _configure(folder)
    with running(folder) as client:
        submit(client, "/doku.php?do=login", {"u": OWNER.login, "p": PASSWORD, "r": "1"})
        for page, text, summary in _edits():
            submit(
                client, f"/doku.php?id={page}&do=edit", {"wikitext": text, "summary": summary, "do[save]": ""}
            )
        save_login(client, folder, OWNER.name)
    run("php", "-c", folder / "php.ini", app / "usr/share/dokuwiki/bin/indexer.php", env=environment(folder))
    shutil.rmtree(state / "data/cache")
    (state / "data/cache").mkdir()


def _unpack(app: Path) -> None:
    debian(app, "dokuwiki=0.0.20220731.*")
    (app / "usr/share/php/phpseclib").unlink()  # php-phpseclib has a folder of this name.
    debian(app, *LIBRARIES.split())
    code = app / "usr/share/dokuwiki"
    for path in code.rglob("*.php"):  # Debian's build names its libraries by their installed paths.
        if b"'/usr/share/" in (source := path.read_bytes()):
            path.write_bytes(source.replace(b"'/usr/share/", f"'{app}/usr/share/".encode()))
    (code / "inc/preload.php").write_text("<?php\ndefine('DOKU_CONF', getenv('STATE') . '/conf/');\n")
    for plugin in ("extension", "popularity"):  # Both contact other hosts.
        shutil.rmtree(code / "lib/plugins" / plugin)


def _configure(folder: Path) -> None:
    app, state = folder / "app", folder / "state"
    conf = state / "conf"
    shutil.copytree(app / "var/lib/dokuwiki/data", state / "data")
    shutil.copytree(app / "etc/dokuwiki", conf, ignore=shutil.ignore_patterns("*.auth.php", "*.dist"))
    (state / "sessions").mkdir()
    shutil.copy(folder / "local.protected.php", conf)
    local = {"title": ORGANIZATION, "useacl": 1, "superuser": "@admin", "useheading": 1, "license": ""}
    (conf / "local.php").write_text(
        "<?php\n" + "".join(f"$conf[{key!r}] = {local[key]!r};\n" for key in local)
    )
    (conf / "acl.auth.php").write_text("*\t@ALL\t1\n*\t@user\t8\n")
    hashed = run("php", "-r", "echo password_hash($argv[1], PASSWORD_BCRYPT, ['cost' => 4]);", PASSWORD)
    with (conf / "users.auth.php").open("w") as users:
        for person in PEOPLE:
            groups = "admin,user" if person == OWNER else "user"
            print(person.login, hashed, person.name, person.email, groups, sep=":", file=users)


def _edits() -> Iterator[tuple[str, str, str]]:
    links = "".join(f"  * [[{area}:start]]\n" for area in AREAS)
    yield "start", f"====== {ORGANIZATION} ======\n\nGuides and open jobs:\n\n{links}", "Start the wiki"
    areas = {area: f"====== {area} ======\n\n===== Guides =====\n\n" for area in AREAS}
    for note in NOTES:
        areas[note.area] += f"  * [[{note.area}:{note.title}]]\n"
    yield from ((f"{area}:start", text, "List the guides") for area, text in areas.items())
    for note in NOTES:
        text = f"====== {note.title} ======\n\n{note.text}\n\nBack to [[{note.area}:start]]."
        yield f"{note.area}:{note.title}", text, "First version"
    for area, text in areas.items():
        rows = "".join(
            f"| {job.title} | {job.text} | {job.author.name} |\n" for job in JOBS if job.area == area
        )
        yield (
            f"{area}:start",
            f"{text}\n===== Open jobs =====\n\n^ Job ^ Details ^ From ^\n{rows}",
            "Add the jobs",
        )
