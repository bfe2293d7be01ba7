"""Tasks on the customers' community."""

from foreclick.arena.forum.tasks import account, posts, questions, revisions

TEMPLATES = (*account.TEMPLATES, *questions.TEMPLATES, *posts.TEMPLATES)
REVISED_TEMPLATES = revisions.TEMPLATES
