"""Tasks on the map."""

from foreclick.arena.atlas import finding, saving

TEMPLATES = (*finding.TEMPLATES, *saving.TEMPLATES)
