"""What a customer does in the shop."""

from foreclick.arena.shop import account, browsing, buying
from foreclick.arena.templates import Template

TEMPLATES: tuple[Template, ...] = (*browsing.TEMPLATES, *buying.TEMPLATES, *account.TEMPLATES)
