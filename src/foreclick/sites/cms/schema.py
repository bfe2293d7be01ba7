"""What Wagtail's migrations would have made, since its tables come straight from the models."""

from django.contrib.auth.models import Group, Permission
from django.db import connection
from wagtail.models import Collection, GroupCollectionPermission, GroupPagePermission, Locale, Page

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


def lay_foundations() -> None:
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
