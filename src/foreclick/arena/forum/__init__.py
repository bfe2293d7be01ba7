"""Tasks on the customers' community."""

from foreclick.arena.forum import account, reacting, reading, writing

TEMPLATES = (*reading.TEMPLATES, *writing.TEMPLATES, *reacting.TEMPLATES, *account.TEMPLATES)
