"""What several templates make their cases from."""

import sqlite3
import tomllib
from pathlib import Path

from foreclick.arena.templates import Content
from foreclick.core.checks import Exact

TEXTS = tomllib.loads(Path(__file__).with_name("texts.toml").read_text("utf-8"))


def names(content: Content) -> dict[str, str]:
    """By user name."""
    rows = content.rows("dev", "SELECT sid, value FROM session_attribute WHERE name = 'name' ORDER BY sid")
    return {row["sid"]: row["value"] for row in rows}


def person(content: Content, username: str) -> Exact:
    return Exact(value=names(content)[username], also=(username,))


def open_tickets(content: Content) -> list[sqlite3.Row]:
    return content.shuffled("dev", "SELECT * FROM ticket WHERE status != 'closed'")


def pages(content: Content) -> dict[str, sqlite3.Row]:
    """The latest version of each wiki page, by name."""
    rows = content.shuffled("wiki", "SELECT name, max(version) AS version, text FROM wiki GROUP BY name")
    return {row["name"]: row for row in rows}
