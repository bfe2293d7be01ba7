"""Tasks in Trac: its tickets, its source and its wiki."""

from foreclick.arena.tracker import planning, questions, wiki_questions

TEMPLATES = (*planning.TEMPLATES, *questions.TEMPLATES, *wiki_questions.TEMPLATES)
