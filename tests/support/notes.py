"""A live site whose links act at once, beside links that only read."""

from support.web import redirect

ACTING = {
    "Delete": "/notes/1/delete/",
    "Delete note two": "/delete.php?id=2",
    "Cancel order": "/orders/7/cancel",
    "Unsubscribe": "/list/unsubscribe",
    "Buy now": "/buy?item=5",
    "Erase draft": "/d.php?n=3",
    "Details": "/index.php?do=frob&c=4&formtok=9f86d081884c7d659a2feaa0c55ad015",
}
READING = {"About": "/about", "Deleted items": "/notes?show=deleted", "Refund policy": "/refund-policy"}
LINKS = " ".join(f"<a href='{address}'>{name}</a>" for name, address in (ACTING | READING).items())
ASKING = "<a href=/notes/4/remove onclick=\"return confirm('Sure?')\">Remove</a>"
NOTES = f"<title>Notes</title>{LINKS} {ASKING}"
TIDY = """<button onclick="confirm('Erase everything? This cannot be undone.')
    && fetch('/tidy', {method: 'POST'})">Tidy up</button>"""
SHOP = "<title>Shop</title><form method=post action=/order><button>Place order</button></form>"


def acted(web):
    """The paths of the acting links that were asked for, once for each time."""
    paths = {address.partition("?")[0] for address in ACTING.values()} | {"/notes/4/remove"}
    return [request.path for request in web.requests if request.path in paths]


def serve_shop(web):
    web.serve(redirect("/thanks"), "/order")
    web.serve("<title>Thanks</title>Order placed", "/thanks")
    return web.serve(SHOP, "/shop")
