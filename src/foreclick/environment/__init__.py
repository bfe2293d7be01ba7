"""Where an agent meets a task: a `Browser` opens an `Episode`, and the loop in `loop.py` plays it.

A new kind of site is a class with the methods of `sites.SiteKind`, and one entry in `sites.KINDS`.
"""
