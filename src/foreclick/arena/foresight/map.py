"""To be written."""

from foreclick.arena.templates import Template

TEMPLATES: tuple[Template, ...] = ()
