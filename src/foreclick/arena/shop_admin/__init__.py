"""Tasks on the shop's dashboard."""

from foreclick.arena.shop_admin import customers, orders, products, vouchers

TEMPLATES = (*orders.TEMPLATES, *customers.TEMPLATES, *products.TEMPLATES, *vouchers.TEMPLATES)
