"""`guard`."""
