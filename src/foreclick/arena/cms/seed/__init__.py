"""Fills the magazine from the tables in `content`."""

import csv
from collections.abc import Sequence
from datetime import date, timedelta
from io import BytesIO
from itertools import cycle, product
from pathlib import Path
from random import Random
from typing import Any

import time_machine
from django.contrib.auth.models import Group, Permission, User
from django.core.files.images import ImageFile
from django.core.management import call_command
from django.db import connection
from django.utils.text import slugify
from wagtail.contrib.redirects.models import Redirect
from wagtail.images.models import Image
from wagtail.models import Collection, GroupCollectionPermission, GroupPagePermission, Locale, Page, Site
from wagtail.signal_handlers import disable_reference_index_auto_update
from wagtail.users.models import UserProfile

from foreclick.arena import company
from foreclick.arena.catalogue import EPOCH
from foreclick.arena.cms.app import models
from foreclick.arena.cms.seed import pictures, readers

_RENDITIONS = ("max-165x165", "max-800x600", "original", "fill-480x270", "fill-960x360")
_GROUPS = ["Moderators"] * 5 + ["Editors"] * 4 + ["Writers"] * 7
_ROLES = {"Moderators": "Section editor", "Editors": "Staff writer", "Writers": "Contributor"}
_FIRST_EVENT = date(2025, 6, 14)
PARAGRAPH_BREAK = "\r\n\r\n"  # As a browser sends it, so that saving a form changes nothing by itself.
_ENTRIES, _FULL_TEXT = "wagtailsearch_indexentry", "wagtailsearch_indexentry_fts"
_ADD = f"""INSERT INTO {_FULL_TEXT} (rowid, autocomplete, body, title)
    VALUES (new.id, new.autocomplete, new.body, new.title);"""
_REMOVE = f"DELETE FROM {_FULL_TEXT} WHERE rowid = old.id;"
_STATEMENTS = f"""
DROP TABLE {_FULL_TEXT};
CREATE VIRTUAL TABLE {_FULL_TEXT} USING fts5(autocomplete, body, title);
CREATE TRIGGER entry_added AFTER INSERT ON {_ENTRIES} BEGIN {_ADD} END;
CREATE TRIGGER entry_changed AFTER UPDATE ON {_ENTRIES} BEGIN {_REMOVE} {_ADD} END;
CREATE TRIGGER entry_removed AFTER DELETE ON {_ENTRIES} BEGIN {_REMOVE} END;
-- A draft's text is part of a state, but the random key of a new page is not.
ALTER TABLE wagtailcore_revision ADD repeatable_content AS (json_remove(content, '$.translation_key'));
"""
_PAGE_RIGHTS = {
    "Writers": ("add",),
    "Editors": ("add", "change"),
    "Moderators": ("add", "change", "publish", "lock", "unlock"),
}


def seed() -> None:
    with disable_reference_index_auto_update():
        _migrate()
        magazine = _Magazine()
        magazine.write_articles()
        magazine.write_trail_guides()
        magazine.announce_events()
        magazine.redirect_the_old_blog()
        readers.add_readers()
    call_command("update_index", verbosity=0)
    call_command("rebuild_references_index", verbosity=0)


class _Magazine:
    def __init__(self) -> None:
        self._chance = Random(0)
        chief = _user(company.USER, "Moderators", is_superuser=True)
        self._writers = [_writer(*each) for each in zip(company.STAFF, _GROUPS, strict=True)]
        self._images = cycle([_image(scene, light, chief) for scene, light in _each_picture(self._chance)])
        self._newsroom = _Newsroom(
            list(User.objects.filter(groups__name="Moderators").order_by("id")), self._chance
        )
        self._sections = self._open_sections()

    def write_articles(self) -> None:
        rows = _table("articles")
        self._chance.shuffle(rows)
        rows.sort(key=lambda row: row["status"] == "draft")  # So that everyone has been published.
        for row, writer in zip(rows, cycle(self._writers)):
            article = self._story(models.Article, row, **writer)
            article.tags.set(row["tags"].split(","))
            self._newsroom.run_story(self._sections[row["section"]], article, publish=row["status"] == "live")

    def write_trail_guides(self) -> None:
        for row in _table("trails"):
            facts = {"length": float(row["length"]), "ascent": int(row["ascent"])}
            labels = {"region": row["region"], "difficulty": row["difficulty"]}
            guide = self._story(
                models.TrailGuide, row, **facts, **labels, **self._chance.choice(self._writers)
            )
            self._newsroom.run_story(self._sections["Trails"], guide, publish=row["status"] == "live")

    def announce_events(self) -> None:
        venues = [models.Venue.objects.create(**row) for row in _table("venues")]
        for row in _table("events"):
            for city in row["cities"].split(","):
                event = self._story(
                    models.Event,
                    row | {"title": f"{row['title']} in {city}"},
                    owner=self._chance.choice(self._writers)["owner"],
                    date=_FIRST_EVENT + timedelta(days=self._chance.randrange(120)),
                    venue=self._chance.choice([venue for venue in venues if venue.city == city]),
                    places=self._chance.randrange(8, 42, 2),
                    price=int(row["price"]),
                )
                self._newsroom.run_story(self._sections["Events"], event, publish=True, at_most_days_ago=90)

    def redirect_the_old_blog(self) -> None:
        for article in models.Article.objects.live().order_by("first_published_at")[:12]:
            Redirect.add_redirect(f"/blog/{article.slug}", article)

    def _open_sections(self) -> dict[str, Any]:
        home, *sections = (
            getattr(models, row["type"])(title=row["title"], summary=row["summary"])
            for row in _table("sections")
        )
        self._newsroom.open_section(Page.get_first_root_node(), home)
        Site.objects.create(hostname="localhost", site_name=home.title, root_page=home, is_default_site=True)
        for section in sections:
            section.show_in_menus = True
            self._newsroom.open_section(home, section)
        return {section.title: section for section in sections}

    def _story(self, model: Any, row: dict[str, str], **fields: object) -> Any:
        return model(
            title=row["title"],
            slug=slugify(row["title"]),
            summary=row["summary"],
            body=row["body"].replace(" ¶ ", PARAGRAPH_BREAK),
            image=next(self._images),
            **fields,
        )


def _table(name: str) -> list[dict[str, str]]:
    lines = (Path(__file__).parent / "content" / f"{name}.psv").read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="|"))


def _user(person: company.Person, group: str, *, is_superuser: bool = False) -> User:
    user = User.objects.create(
        username=person.username,
        first_name=person.first,
        last_name=person.last,
        email=person.email,
        is_superuser=is_superuser,
        date_joined=EPOCH - timedelta(days=700),
    )
    user.groups.add(Group.objects.get(name=group))
    UserProfile.objects.create(user=user)  # Or a look at the account page would make one.
    return user


def _writer(person: company.Person, group: str) -> dict[str, Any]:
    return {
        "owner": _user(person, group),
        "author": models.Author.objects.create(name=person.name, role=_ROLES[group]),
    }


def _each_picture(chance: Random) -> list[tuple[str, str]]:
    pairs = list(product(pictures.SCENES, pictures.LIGHTS))
    return chance.sample(pairs, len(pairs))


def _image(scene: str, light: str, uploader: User) -> Image:
    title = f"{scene} at {light}"
    file = ImageFile(BytesIO(pictures.landscape(scene, light)), f"{slugify(title)}.jpg")
    image = Image.objects.create(title=title, file=file, uploaded_by_user=uploader)
    image.tags.add(scene.lower(), light)
    Image.objects.filter(pk=image.pk).update(created_at=EPOCH - timedelta(days=620 - image.pk))
    image.get_file_size()  # Wagtail saves these two when it is first asked.
    image.get_file_hash()
    for rendition in _RENDITIONS:
        image.get_rendition(rendition)
    return image


class _Newsroom:
    """Drafts, edits and publishes each page, which leaves its revisions and history."""

    def __init__(self, moderators: Sequence[Any], chance: Random) -> None:
        self._moderators, self._chance = moderators, chance
        self._now = EPOCH

    def open_section(self, parent: Any, page: Any) -> Any:
        self._now = EPOCH - timedelta(days=600)
        page.owner = self._moderators[0]
        self._create(parent, page)
        self._save(page, page.owner, publish=True)
        return page

    def run_story(self, section: Any, page: Any, *, publish: bool, at_most_days_ago: int = 500) -> None:
        self._now = EPOCH - timedelta(days=self._chance.randrange(16, at_most_days_ago if publish else 40))
        first, second = self._chance.sample(self._moderators, 2)
        body, page.body = page.body, page.body.partition(PARAGRAPH_BREAK)[0]
        self._create(section, page)
        self._save(page, page.owner)
        self._save(page, first, publish=publish, body=body)
        if publish and self._chance.random() < 0.35:
            self._save(page, second, publish=True, search_description=page.summary)
        if publish and self._chance.random() < 0.1:
            self._save(page, page.owner, seo_title=f"{page.title} | Northlight Journal")

    def _create(self, parent: Any, page: Any) -> None:
        page.live = False
        with time_machine.travel(self._now, tick=False):
            parent.add_child(instance=page)

    def _save(self, page: Any, user: Any, *, publish: bool = False, **edits: str) -> None:
        self._now += timedelta(days=self._chance.randint(1, 3), minutes=self._chance.randint(0, 120))
        for field, value in edits.items():
            setattr(page, field, value)
        with time_machine.travel(self._now, tick=False):
            revision = page.save_revision(user, log_action=True, clean=False)
            if publish:
                revision.publish(user, skip_permission_checks=True)
                page.refresh_from_db()


def _migrate() -> None:
    """Make what Wagtail's migrations would have, since its tables come straight from the models."""
    connection.connection.executescript(_STATEMENTS)
    Locale.objects.create(language_code="en")
    root = Page.add_root(title="Root", slug="root")
    collection = Collection.add_root(name="Root")
    for name, rights in _PAGE_RIGHTS.items():
        group = Group.objects.create(name=name)
        group.permissions.add(_permission("access_admin"))
        for right in rights:
            GroupPagePermission.objects.create(
                group=group, page=root, permission=_permission(f"{right}_page")
            )
        for right in ("add_image", "choose_image"):
            GroupCollectionPermission.objects.create(
                group=group, collection=collection, permission=_permission(right)
            )


def _permission(codename: str) -> Permission:
    return Permission.objects.get(codename=codename)
