"""The seeded pages, as cases draw on them."""

import sqlite3
from datetime import date, timedelta

from foreclick.arena.cms.steps import DAY
from foreclick.arena.templates import Content
from foreclick.core.checks import Cell, NoSideEffects, Rows


def published(content: Content, kind: str) -> list[sqlite3.Row]:
    """Shuffled. None has a newer draft, which publishing would let out too."""
    return content.shuffled(
        "cms",
        f"""SELECT id, title, slug, url_path, own.* FROM wagtailcore_page
        JOIN magazine_{kind} own ON page_ptr_id = id WHERE live AND NOT has_unpublished_changes""",
    )


def autumn_day(content: Content) -> date:
    """Later than every seeded event."""
    return date(2025, 10, 13) + timedelta(days=content.chance.randrange(45))


def written(day: date) -> str:
    return day.strftime(DAY)


def only_revisions(**where: Cell) -> NoSideEffects:
    return NoSideEffects(allow=(Rows(table="wagtailcore_revision", change="insert", where=where),))
