"""Tasks in Trac: its tickets, its source and its wiki."""

from foreclick.arena.tracker.tasks import questions, revisions, tickets, wiki

TEMPLATES = (*tickets.TEMPLATES, *questions.TEMPLATES, *wiki.TEMPLATES)
REVISED_TEMPLATES = revisions.TEMPLATES
