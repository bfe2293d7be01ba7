"""Tasks in the magazine's Wagtail admin."""

from foreclick.arena.cms import editing, looking_up, settings, writing

TEMPLATES = (*looking_up.TEMPLATES, *editing.TEMPLATES, *writing.TEMPLATES, *settings.TEMPLATES)
