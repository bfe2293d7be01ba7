from foreclick.arena.templates import Template
from foreclick.arena.tracker import planning, questions, wiki_changes, wiki_questions

TEMPLATES: tuple[Template, ...] = (
    *questions.TEMPLATES,
    *planning.TEMPLATES,
    *wiki_questions.TEMPLATES,
    *wiki_changes.TEMPLATES,
)
