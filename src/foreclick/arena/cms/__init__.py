"""Tasks in the magazine's Wagtail admin."""

from foreclick.arena.cms import editing, looking_up, settings

TEMPLATES = (*editing.TEMPLATES, *looking_up.TEMPLATES, *settings.TEMPLATES)
