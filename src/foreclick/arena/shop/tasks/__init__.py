"""What a customer does in the shop, and what the staff do on its dashboard."""

from foreclick.arena.shop.tasks import (
    account,
    admin_orders,
    admin_products,
    admin_revisions,
    basket,
    catalogue,
    revisions,
)

_MODULES = (account, catalogue, basket, admin_orders, admin_products)
TEMPLATES = tuple(each for module in _MODULES for each in module.TEMPLATES)
REVISED_TEMPLATES = (*revisions.TEMPLATES, *admin_revisions.TEMPLATES)
