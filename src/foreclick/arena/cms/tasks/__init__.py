"""Tasks in the magazine's Wagtail admin."""

from foreclick.arena.cms.tasks import edits, questions, revisions, settings

TEMPLATES = (*edits.TEMPLATES, *questions.TEMPLATES, *settings.TEMPLATES)
REVISED_TEMPLATES = revisions.TEMPLATES
