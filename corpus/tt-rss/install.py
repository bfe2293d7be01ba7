import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from content import AREAS, JOBS, LABELS, NOTES, OWNER, PASSWORD, PEOPLE
from databases import sql
from packages import debian
from seeding import running, save_login, settings, submit

PACKAGES = """tt-rss=21~git20210204.* libjs-dojo-core libjs-dojo-dijit libjs-scriptaculous libjs-prototype
php-php-gettext php-psr-log phpqrcode fonts-material-design-icons-iconfont"""
KINDS = {"news": JOBS, "guides": NOTES}


def install(folder: Path) -> None:
    debian(folder / "app", *PACKAGES.split())
    _configure(folder)
    for name in ("lock", "feed-icons", "cache/images", "cache/upload", "cache/export", "cache/feeds"):
        (folder / "state" / name).mkdir(parents=True)
    database = settings(folder)["database"]
    sql(database, (folder / "app/usr/share/tt-rss/schema/ttrss_schema_pgsql.sql").read_text())
    sql(database, ";\n".join(_records()))
    with running(folder) as client:
        submit(client, "/", {"login": OWNER.login, "password": PASSWORD, "remember_me": "on"})
        save_login(client, folder, "feeds-holder")
    # The first page lists the articles of the last so many hours.
    sql(database, "UPDATE ttrss_user_prefs SET value = '200000' WHERE pref_name = 'FRESH_ARTICLE_MAX_AGE'")


def _configure(folder: Path) -> None:
    """Our settings come first, and Debian's give the rest."""
    config = folder / "app/etc/tt-rss/config.php"
    ours = "|".join(re.findall(r"define\('\w+'", (folder / "config.php").read_text())).replace("(", r"\(")
    defaults = [
        line for line in config.read_text().splitlines() if not re.search(f"{ours}|include_once", line)
    ]
    config.with_name("defaults.php").write_text("\n".join(defaults))
    config.write_text("<?php\nrequire_once __DIR__ . '/../../../config.php';\n")


def _records() -> Iterator[str]:
    hashed = f"SHA1:{hashlib.sha1(PASSWORD.encode()).hexdigest()}"
    yield "DELETE FROM ttrss_users; ALTER SEQUENCE ttrss_users_id_seq RESTART"
    for person in PEOPLE:
        names = {"login": person.login, "full_name": person.name, "email": person.email}
        yield _insert("users", pwd_hash=hashed, access_level=10 * (person == OWNER), created="now", **names)
    for label in LABELS:
        yield _insert("labels2", owner_uid=1, caption=label)
    feed = entry = 0
    for category, area in enumerate(AREAS, 1):
        yield _insert("feed_categories", owner_uid=1, title=area)
        for kind, items in KINDS.items():
            feed, url = feed + 1, f"https://fernhill.example/{area.lower()}/{kind}"
            names = {"title": f"{area} {kind}", "feed_url": url}
            yield _insert("feeds", owner_uid=1, cat_id=category, last_updated="now", **names)
            for item in (item for item in items if item.area == area):
                entry += 1
                dates = dict.fromkeys(
                    ("updated", "date_entered", "date_updated"), f"2026-03-{entry % 28 + 1}"
                )
                text = {"title": item.title, "content": item.text, "author": PEOPLE[entry % 6].name}
                yield _insert("entries", guid=entry, link=f"{url}/{entry}", content_hash="", **dates, **text)
                marks = {
                    "unread": entry % 4 > 0,
                    "marked": entry % 7 == 0,
                    "tag_cache": area.lower(),
                    "label_cache": "",
                }
                yield _insert("user_entries", ref_id=entry, uuid="", feed_id=feed, owner_uid=1, **marks)
                yield _insert("tags", tag_name=area.lower(), owner_uid=1, post_int_id=entry)
                yield _insert("user_labels2", label_id=entry % 5 + 1, article_id=entry)
    yield "UPDATE ttrss_entries SET tsvector_combined = to_tsvector('english', title || ' ' || content)"


def _insert(table: str, **row: object) -> str:
    values = ", ".join("'" + str(value).replace("'", "''") + "'" for value in row.values())
    return f"INSERT INTO ttrss_{table} ({', '.join(row)}) VALUES ({values})"
