"""Tasks that span sites: a fact is read on one, and used on another."""

from foreclick.arena.cross_site import events, trade
from foreclick.arena.templates import Template

TEMPLATES: tuple[Template, ...] = (*events.TEMPLATES, *trade.TEMPLATES)
