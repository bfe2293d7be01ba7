"""Where an agent meets a task: a `Browser` opens an `Episode`, and the loop in `loop.py` plays it.

A new kind of site is a class that follows `SiteKind`, and one entry in `KINDS`. Both are in `sites.py`.
"""
