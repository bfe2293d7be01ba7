"""Tasks whose goals change: the suite `arena-revisions`."""
