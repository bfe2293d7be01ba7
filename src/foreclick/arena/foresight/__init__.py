"""Tasks in which several actions look right, and only what they do tells the right one.

Each solution calls `Screen.choose` at its deciding step, so that a control can take another way there.
"""

from foreclick.arena.foresight import cms, forum, map, shop, shop_admin, tracker

TEMPLATES = tuple(each for site in (shop, shop_admin, forum, cms, tracker, map) for each in site.TEMPLATES)
