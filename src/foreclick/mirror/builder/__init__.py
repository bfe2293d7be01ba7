"""Deriving a site from the evidence alone."""
