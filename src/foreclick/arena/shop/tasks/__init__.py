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

TEMPLATES = (
    *account.TEMPLATES,
    *catalogue.TEMPLATES,
    *basket.TEMPLATES,
    *admin_orders.TEMPLATES,
    *admin_products.TEMPLATES,
)
REVISED_TEMPLATES = (*revisions.TEMPLATES, *admin_revisions.TEMPLATES)
