"""Tasks on the customers' community."""

from foreclick.arena.forum import reacting, reading, writing

TEMPLATES = (*reacting.TEMPLATES, *reading.TEMPLATES, *writing.TEMPLATES)
