"""Tasks on the map."""

from foreclick.arena.atlas import finding, routing, saving
from foreclick.arena.templates import Template

TEMPLATES: tuple[Template, ...] = (*finding.TEMPLATES, *routing.TEMPLATES, *saving.TEMPLATES)
