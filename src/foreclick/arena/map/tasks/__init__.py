"""Tasks on the map."""

from foreclick.arena.map.tasks import lists, places, revisions

TEMPLATES = (*places.TEMPLATES, *lists.TEMPLATES)
REVISED_TEMPLATES = revisions.TEMPLATES
