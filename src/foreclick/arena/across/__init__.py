"""Tasks that span sites: a fact is read on one, and used on another."""

from foreclick.arena.across import events, trade
from foreclick.arena.templates import Template

TEMPLATES: tuple[Template, ...] = (*events.TEMPLATES, *trade.TEMPLATES)
