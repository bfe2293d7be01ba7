"""What a customer does in the shop, and what the staff do on its dashboard."""

from foreclick.arena.shop import account, browsing, buying
from foreclick.arena.shop_admin import orders, products

TEMPLATES = (
    *account.TEMPLATES,
    *browsing.TEMPLATES,
    *buying.TEMPLATES,
    *orders.TEMPLATES,
    *products.TEMPLATES,
)
